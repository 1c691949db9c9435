from setuptools import find_packages, setup

setup(
    name='rc_core',
    version='0.1.0',
    packages=find_packages(exclude=['test']),
    package_data={
        'rc_core': [
            'py.typed',
            'embodiments/*.yaml',
            'task_cards/*/*.yaml',
            'proto/v1/*.proto',
            'proto/v1/*.pyi',
        ]
    },
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/rc_core']),
        ('share/rc_core', ['package.xml']),
    ],
    extras_require={'test': ['pytest']},
)
