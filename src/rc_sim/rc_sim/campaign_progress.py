"""Follows a site's campaign, and ends the demo when the ledger has all of its trials."""

from rclpy.node import Node

from rc_msgs.msg import TrialState
from rc_runtime import qos, topics
from rc_runtime.process import run_node


class CampaignProgress:
    """Prints how many trials are left, and exits when there are none."""

    def __init__(self, node: Node) -> None:
        self._left: int | None = None
        node.create_subscription(TrialState, topics.TRIAL_STATE, self._on_trial, qos.STATE)

    def close(self) -> None:
        pass

    def _on_trial(self, trial: TrialState) -> None:
        if not trial.cards:
            return
        left = sum(request.left for request in trial.cards)
        if self._left is not None and left < self._left:
            print(f'The trial is in the ledger, and {left} {"is" if left == 1 else "are"} left.')
        self._left = left
        if not left:
            raise SystemExit(0)


def main() -> None:
    run_node('campaign_progress', CampaignProgress)


if __name__ == '__main__':
    main()
