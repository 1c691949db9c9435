from setuptools import find_packages, setup

setup(
    name='rc_recorder',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_recorder': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_recorder']),
        ('share/rc_recorder', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['recorder = rc_recorder.recorder:main']},
)
