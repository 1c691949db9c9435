from setuptools import find_packages, setup

setup(
    name='rc_ranking',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_ranking': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_ranking']),
        ('share/rc_ranking', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
)
