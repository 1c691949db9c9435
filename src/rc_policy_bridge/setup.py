from setuptools import find_packages, setup

setup(
    name='rc_policy_bridge',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_policy_bridge': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_policy_bridge']),
        ('share/rc_policy_bridge', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['policy_bridge = rc_policy_bridge.policy_bridge:main']},
)
