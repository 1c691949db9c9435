from setuptools import find_packages, setup

setup(
    name='rc_trial_manager',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_trial_manager': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_trial_manager']),
        ('share/rc_trial_manager', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['trial_manager = rc_trial_manager.trial_manager:main']},
)
