"""The environment that keeps DDS on loopback, or on the one interface that a site names."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

from rc_core.errors import UserError
from rc_runtime import topics

PROFILE_VARIABLE = 'FASTRTPS_DEFAULT_PROFILES_FILE'

_BY_UDP = '<unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>'
# rmw_fastrtps looks for a profile named after the topic, and after these words for services.
_COMMON = ('service', 'client', '/rosout', '/diagnostics')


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


def site_environment(namespace: str, path: Path, interface_address: str | None) -> dict[str, str]:
    """The same, with a profile written to `path` that keeps control out of shared memory.

    A sender there takes its receiver's lock, and waits a second for it if that process froze or
    died while holding it. Frames stay there, since they would overflow a UDP socket's buffer.
    """
    plain = environment(interface_address)
    names = [*_COMMON, *(f'{namespace}/{topic}' for topic in topics.SMALL)]
    endpoints = [
        # Where readers send their acknowledgements.
        f'<data_writer profile_name="writer" is_default_profile="true">{_BY_UDP}</data_writer>',
        *(f'<data_reader profile_name={quoteattr(name)}>{_BY_UDP}</data_reader>' for name in names),
    ]
    lines = ''.join(f'  {endpoint}\n' for endpoint in endpoints)
    text = Path(plain[PROFILE_VARIABLE]).read_text().replace('</profiles>', f'{lines}</profiles>')
    try:
        # A running site's nodes read it as they restart, and a full disk must not empty it.
        if not path.exists() or path.read_bytes() != text.encode():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    except OSError as error:
        raise UserError(f'cannot write {path}: {error.strerror}') from None
    return plain | {PROFILE_VARIABLE: str(path.absolute())}
