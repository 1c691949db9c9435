from setuptools import find_packages, setup

setup(
    name='rc_guard',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_guard': ['py.typed', 'shapes/*']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_guard']),
        ('share/rc_guard', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
)
