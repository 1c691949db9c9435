from setuptools import find_packages, setup

setup(
    name='rc_arena',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_arena': ['py.typed', 'web/static/*', 'web/templates/*']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_arena']),
        ('share/rc_arena', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['pages = rc_arena.web.__main__:main']},
)
