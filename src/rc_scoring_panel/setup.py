from setuptools import find_packages, setup

setup(
    name='rc_scoring_panel',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_scoring_panel': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_scoring_panel']),
        ('share/rc_scoring_panel', ['package.xml', 'plugin.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['scoring_panel = rc_scoring_panel.scoring_panel:main']},
)
