"""Works out which rows of an overlapping policy's last chunk have not run yet."""

from rc_core.poses import PoseLayout
from rc_core.proto.v1.robot_pb2 import Chunk
from rc_core.wire import row_width


class Tail:
    """Remembers the last chunk that was passed on to a site. Each takes the place of the last."""

    def __init__(self, joints: int, layout: PoseLayout) -> None:
        self._joints, self._layout = joints, layout
        self._chunk = Chunk()
        self._first_step = 0

    @property
    def _columns(self) -> int:
        return row_width(self._chunk, self._joints, self._layout)

    def replace(self, chunk: Chunk, first_step: int) -> None:
        if chunk.values:
            self._chunk, self._first_step = chunk, first_step

    def steps_left(self, step: int) -> int:
        return len(self._values(step)) // self._columns

    def at(self, step: int) -> Chunk | None:
        """Return the rows for this step and the later ones, if there are any."""
        values = self._values(step)
        return Chunk(mode=self._chunk.mode, values=values) if values else None

    def _values(self, step: int) -> list[float]:
        return self._chunk.values[(step - self._first_step) * self._columns :]
