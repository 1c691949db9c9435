from setuptools import find_packages, setup

setup(
    name='rc_embodiment_drivers',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_embodiment_drivers': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_embodiment_drivers']),
        ('share/rc_embodiment_drivers', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={
        'console_scripts': [
            'camera = rc_embodiment_drivers.camera:main',
            'driver = rc_embodiment_drivers.driver:main',
            'probe = rc_embodiment_drivers.probe:main',
        ],
        'robocolosseum.backends': [
            'feetech = rc_embodiment_drivers.backends.feetech:FeetechBackend',
            'i2rt = rc_embodiment_drivers.backends.i2rt:I2rtBackend',
            'unitree = rc_embodiment_drivers.backends.unitree:UnitreeBackend',
            'ros2_control = rc_embodiment_drivers.backends.ros2_control:Ros2ControlBackend',
        ],
    },
)
