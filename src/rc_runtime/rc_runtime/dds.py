"""The environment that keeps DDS on loopback, or on the one interface that a site names."""

from pathlib import Path

PROFILE_VARIABLE = 'FASTRTPS_DEFAULT_PROFILES_FILE'


def environment(interface_address: str | None = None) -> dict[str, str]:
    """ROS's own LOCALHOST range still listens on every interface, so a profile does the job."""
    profile = 'interface.xml' if interface_address else 'loopback.xml'
    return {
        'RMW_IMPLEMENTATION': 'rmw_fastrtps_cpp',
        'ROS_AUTOMATIC_DISCOVERY_RANGE': 'SYSTEM_DEFAULT',
        PROFILE_VARIABLE: str(Path(__file__).with_name('dds_profiles') / profile),
        # Fast DDS puts this into interface.xml.
        'COLOSSEUM_DDS_ADDRESS': interface_address or '127.0.0.1',
    }
