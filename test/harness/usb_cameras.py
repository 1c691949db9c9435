"""USB cameras as udev and sysfs show them, in a folder."""

from rc_embodiment_drivers.cameras import devices


class UsbCameras:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        monkeypatch.setattr(devices, 'V4L', folder / 'v4l')
        monkeypatch.setattr(devices, 'SYSFS', folder / 'video4linux')

    def plug(self, number, port, serial):
        """Returns its paths by id and by port."""
        node, usb = self.folder / f'video{number}', self.folder / 'usb' / f'1-{port}'
        (usb / 'interface').mkdir(parents=True, exist_ok=True)
        (usb / 'serial').write_text(f'{serial}\n')
        node.touch()
        links = {
            devices.SYSFS / node.name / 'device': usb / 'interface',
            devices.V4L / 'by-id' / f'usb-Cam_{serial}-video-index0': node,
            devices.V4L / 'by-path' / f'pci-0000:00:14.0-usb-0:{port}:1.0-video-index0': node,
        }
        for link, target in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(target)
        return [str(link) for link in links][1:]

    def unplug(self, number):
        node = self.folder / f'video{number}'
        for link in devices.V4L.glob('*/*'):
            if link.resolve() == node:
                link.unlink()
        node.unlink()
