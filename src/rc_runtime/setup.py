from setuptools import find_packages, setup

setup(
    name='rc_runtime',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_runtime': ['py.typed', 'dds_profiles/*.xml']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_runtime']),
        ('share/rc_runtime', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
)
