"""Follows the arena's leaderboard, and ends the demo when enough trials are on it."""

from rclpy.node import Node

from rc_msgs.msg import Leaderboard
from rc_runtime import qos, topics
from rc_runtime.parameters import declare
from rc_runtime.process import run_node


class DemoProgress:
    """Prints each new trial on the leaderboard, and exits after the last."""

    def __init__(self, node: Node) -> None:
        self._trials = declare(node, 'trials', 1, 'How many new trials end the demo.')
        self._noun = declare(node, 'noun', 'Trial', 'What to call one of them.')
        self._earlier = declare(node, 'earlier_trials', 0, 'How many the ledger held before.')
        self._shown = 0
        node.create_subscription(Leaderboard, topics.LEADERBOARD, self._on_leaderboard, qos.STATE)

    def close(self) -> None:
        pass

    def _on_leaderboard(self, leaderboard: Leaderboard) -> None:
        ranked = sum(board.pairs for board in leaderboard.boards) - self._earlier
        if ranked > self._shown:
            self._shown = ranked
            print(f'{self._noun} {ranked} of {self._trials} is on the leaderboard.')
        if ranked >= self._trials:
            raise SystemExit(0)


def main() -> None:
    run_node('demo_progress', DemoProgress)


if __name__ == '__main__':
    main()
