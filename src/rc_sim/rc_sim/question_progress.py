"""Follows a site's question, and prints a progress bar whenever that changes."""

from rclpy.node import Node

from rc_core import clock
from rc_msgs.msg import TrialState
from rc_runtime import qos, topics
from rc_runtime.parameters import declare
from rc_runtime.process import run_node

_WIDTH = 24


def progress_bar(done: int, remaining: int | None, most: int, pace: float | None) -> str:
    """Draw the way to the answer, or to the `most` scenes. `pace` is in seconds for a scene."""
    expected = most if remaining is None else min(most, done + remaining)
    total = max(expected, done, 1)
    bar = ('#' * (_WIDTH * done // total)).ljust(_WIDTH, '-')
    bound = 'about' if total < most else 'at most'
    if done == total:
        return f'[{bar}] {done} of {total} scenes'
    minutes = round((total - done) * pace / 60) if pace else 0
    time = f'{minutes // 60} h {minutes % 60} min' if minutes >= 60 else f'{minutes} min'
    return f'[{bar}] {done} of {bound} {total} scenes' + (f', {time} left' if minutes else '')


class QuestionProgress:
    """Prints a line for each new state of the question. It never exits by itself."""

    def __init__(self, node: Node) -> None:
        self._most = declare(node, 'most', 1, 'The most scenes that the question will get.')
        self._start: tuple[int, float] | None = None  # the count and the time at the first trial
        self._shown: tuple[int, int | None] | None = None
        node.create_subscription(TrialState, topics.TRIAL_STATE, self._on_trial, qos.STATE)

    def close(self) -> None:
        pass

    def _on_trial(self, trial: TrialState) -> None:
        question = trial.question
        if not question.asked or not (self._start or trial.assignment_id):
            return
        done, remaining = question.trials, 0 if question.stop else question.remaining or None
        if self._start is None or not self._shown or done > self._shown[0] + 1:
            # The arena counts a question's earlier trials a moment after it has started.
            self._start = done, clock.now()
        if (done, remaining) != self._shown:
            self._shown = done, remaining
            earlier, since = self._start
            pace = (clock.now() - since) / (done - earlier) if done > earlier else None
            print(progress_bar(done, remaining, self._most, pace))


def main() -> None:
    run_node('question_progress', QuestionProgress)


if __name__ == '__main__':
    main()
