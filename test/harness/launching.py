from ament_index_python.packages import get_package_share_path
from launch.actions import IncludeLaunchDescription


def include(name, **arguments):
    path = get_package_share_path('rc_bringup') / 'launch' / name
    pairs = [(key, str(value)) for key, value in arguments.items()]
    return IncludeLaunchDescription(str(path), launch_arguments=pairs)
