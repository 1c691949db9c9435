from setuptools import find_packages, setup

setup(
    name='rc_safety_monitor',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_safety_monitor': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_safety_monitor']),
        ('share/rc_safety_monitor', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['safety_monitor = rc_safety_monitor.safety_monitor:main']},
)
