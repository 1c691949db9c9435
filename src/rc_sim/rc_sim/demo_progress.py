"""Follows the arena's leaderboard, and ends the demo when enough pairs are on it."""

from rclpy.node import Node

from rc_msgs.msg import Leaderboard
from rc_runtime import qos, topics
from rc_runtime.parameters import declare
from rc_runtime.process import run_node


class DemoProgress:
    """Prints each new pair on the leaderboard, and exits after the last."""

    def __init__(self, node: Node) -> None:
        self._pairs = declare(node, 'pairs', 1, 'How many new pairs end the demo.')
        self._earlier = declare(node, 'earlier_pairs', 0, 'How many the ledger held before.')
        self._shown = 0
        node.create_subscription(Leaderboard, topics.LEADERBOARD, self._on_leaderboard, qos.STATE)

    def close(self) -> None:
        pass

    def _on_leaderboard(self, leaderboard: Leaderboard) -> None:
        ranked = sum(board.pairs for board in leaderboard.boards) - self._earlier
        if ranked > self._shown:
            self._shown = ranked
            print(f'Pair {ranked} of {self._pairs} is on the leaderboard.')
        if ranked >= self._pairs:
            raise SystemExit(0)


def main() -> None:
    run_node('demo_progress', DemoProgress)


if __name__ == '__main__':
    main()
