from setuptools import find_packages, setup

setup(
    name='rc_cli',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_cli': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_cli']),
        ('share/rc_cli', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['colosseum = rc_cli.main:main']},
)
