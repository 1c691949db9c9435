"""Lists USB cameras by their stable paths, and tells whether a path leads to the same camera."""

from pathlib import Path

V4L = Path('/dev/v4l')
SYSFS = Path('/sys/class/video4linux')


def _links(folder: str, device: Path) -> list[Path]:
    return [link for link in sorted((V4L / folder).glob('*')) if link.resolve() == device.resolve()]


def _model(device: Path) -> str:
    usb = (SYSFS / device.resolve().name / 'device').resolve().parent
    files = [usb / name for name in ('idVendor', 'idProduct', 'serial')]
    return ':'.join(file.read_text(errors='replace').strip() for file in files if file.exists())


def _captures() -> list[Path]:
    # A camera's other nodes carry metadata, not pictures.
    return sorted({link.resolve() for link in V4L.glob('by-*/*-video-index0')})


def stable_path(device: Path) -> Path | None:
    """By the camera's own name, unless it has a twin, which that name could also lead to."""
    twins = sum(_model(other) == _model(device) for other in _captures()) > 1
    links = [*([] if twins else _links('by-id', device)), *_links('by-path', device)]
    return links[0] if links else None


def plugged_in() -> list[Path]:
    return [path for device in _captures() if (path := stable_path(device))]


def binding(device: str) -> str | None:
    """Which camera this is, and in which port; None if there is none.

    Both count, because cheap cameras share a serial number, and ports can be swapped.
    """
    path = Path(device)
    if not path.exists():
        return None
    return ' in '.join([_model(path), *(link.name for link in _links('by-path', path)[:1])])
