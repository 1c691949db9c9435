from setuptools import find_packages, setup

setup(
    name='rc_policy_sdk',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_policy_sdk': ['py.typed', 'profiles/*.yaml']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_policy_sdk']),
        ('share/rc_policy_sdk', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['colosseum-policy = rc_policy_sdk.cli:main']},
)
