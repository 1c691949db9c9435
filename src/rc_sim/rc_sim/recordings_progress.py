"""Follows a site's recorder after its last trial, and exits when the arena has every recording."""

from rclpy.node import Node

from rc_core import clock
from rc_msgs.msg import RecorderState
from rc_runtime import qos, topics
from rc_runtime.parameters import declare
from rc_runtime.process import run_node
from rc_runtime.scheduling import every


class RecordingsProgress:
    """Prints how many recordings are left, and gives up if that stops changing."""

    def __init__(self, node: Node) -> None:
        self._patience = declare(node, 'patience', 600.0, 'Seconds to wait for each recording.')
        self._counts = 0, 0
        self._since = clock.now()
        node.create_subscription(RecorderState, topics.RECORDER_STATE, self._on_state, qos.STATE)
        every(node, 1.0, self._check_progress)

    def close(self) -> None:
        pass

    def _on_state(self, state: RecorderState) -> None:
        counts = state.to_blur, state.to_upload
        if not any(counts):
            raise SystemExit(0)
        if sum(counts) != sum(self._counts):
            print(f'Recordings still on their way to the arena: {sum(counts)}. Ctrl-C skips them.')
        if counts != self._counts:
            self._counts, self._since = counts, clock.now()

    def _check_progress(self) -> None:
        if clock.now() - self._since > self._patience:
            print(f'No recording has moved for {self._patience:g} s, so the rest stay at the site.')
            raise SystemExit(0)


def main() -> None:
    run_node('recordings_progress', RecordingsProgress)


if __name__ == '__main__':
    main()
