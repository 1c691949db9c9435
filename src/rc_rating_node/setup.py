from setuptools import find_packages, setup

setup(
    name='rc_rating_node',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={'rc_rating_node': ['py.typed']},
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_rating_node']),
        ('share/rc_rating_node', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
    entry_points={'console_scripts': ['rating_node = rc_rating_node.rating_node:main']},
)
