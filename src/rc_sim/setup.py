from setuptools import find_packages, setup

setup(
    name='rc_sim',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_sim': ['py.typed', '*/*.xml']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_sim']),
        ('share/rc_sim', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={
        'console_scripts': [
            'campaign_progress = rc_sim.campaign_progress:main',
            'demo_progress = rc_sim.demo_progress:main',
            'scripted_operator = rc_sim.scripted_operator:main',
            'scripted_policy = rc_sim.scripted_policy:main',
        ],
        'robocolosseum.backends': ['sim = rc_sim.backend:SimBackend'],
    },
)
