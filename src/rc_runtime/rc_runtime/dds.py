"""Makes the environment that keeps DDS on loopback, or on the one interface that a site names."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from xml.sax.saxutils import quoteattr

from rc_core.errors import UserError

PROFILE_VARIABLE = 'FASTRTPS_DEFAULT_PROFILES_FILE'

_BY_UDP = '<unicastLocatorList><locator><udpv4/></locator></unicastLocatorList>'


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


def site_environment(
    folder: Path, frame_topics: Iterable[str], interface_address: str | None
) -> dict[str, str]:
    """The same, with a profile written into `folder` that keeps shared memory for frames.

    A sender there takes its receiver's lock, and waits a second for it if that process froze or
    died while holding it. Frames stay there, since they would overflow a UDP socket's buffer.
    """
    plain = environment(interface_address)
    # rmw_fastrtps prefers a profile named after the topic. It chooses the graph's port itself.
    shared = dict.fromkeys(['ros_discovery_info', *frame_topics])
    endpoints = [
        f'<data_writer profile_name="writer" is_default_profile="true">{_BY_UDP}</data_writer>',
        f'<data_reader profile_name="reader" is_default_profile="true">{_BY_UDP}</data_reader>',
        *(f'<data_reader profile_name={quoteattr(topic)}/>' for topic in shared),
    ]
    lines = ''.join(f'  {endpoint}\n' for endpoint in endpoints)
    text = Path(plain[PROFILE_VARIABLE]).read_text().replace('</profiles>', f'{lines}</profiles>')
    # Named by its content: a running site's nodes read theirs again whenever they restart.
    path = folder.absolute() / f'{hashlib.sha256(text.encode()).hexdigest()[:16]}.xml'
    try:
        if not path.exists() or path.read_bytes() != text.encode():
            folder.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f'.{os.getpid()}')
            draft.write_bytes(text.encode())
            draft.replace(path)
    except OSError as error:
        raise UserError(f'cannot write in {folder}: {error.strerror}') from None
    return plain | {PROFILE_VARIABLE: str(path)}
