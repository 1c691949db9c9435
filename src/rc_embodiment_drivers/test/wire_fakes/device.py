from rc_core.backend import Connection, backend_options, find_backend
from rc_core.embodiment import load_embodiment


class Device:
    """What a backend is tested against.

    The contract runs more of its tests on one that also has `pose()`, `place(pose)`, `unplug()`,
    `plug()`, `changes` (how many messages changed it) and `largest_jump` (the furthest that it
    was ever told to go at once).
    """

    node = None

    def __init__(self, backend, embodiment, options):
        self.backend = backend
        self.embodiment = load_embodiment(embodiment)
        self.options = options
        self._connected = []

    def connect(self, read_only=False, **changes):
        options = backend_options(self.backend, self.options | changes)
        connection = Connection(self.embodiment, options, self.node, read_only)
        self._connected.append(find_backend(self.backend)(connection))
        return self._connected[-1]

    def disconnect(self):
        while self._connected:
            self._connected.pop().close()

    def spin(self):
        """Called on the backend's thread between two of its calls."""
