"""Keeps track of which parts of a robot have died during its launch."""

from collections.abc import Iterable

from rc_core.errors import UserError


class RobotParts:
    """Tracks which parts of a robot are still running.

    Each part has its own controller manager, and outlives the others: it may hold a load.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._running = set(names)
        self._dead: list[str] = []

    def note_exit(self, name: str, *, asked: bool) -> None:
        """Note that a part has ended. Raises UserError at the last one, if any ended unasked.

        Its exit code says nothing: franka_bringup's launch exits with 0 when its manager dies.
        """
        self._running.remove(name)
        if not asked:
            self._dead.append(name)
        if self._dead and not self._running:
            dead = ' and the '.join(self._dead)
            raise UserError(f'ros2_control of the {dead} died; the cause is given above')
