"""A lab's ledger with scored rollouts, whose recordings tell each step and each rollout apart."""

import numpy as np

from harness.recorded import record_rollout
from harness.single_lab import SingleLab
from rc_arena.ledger.recordings import StoredFile, add_file
from rc_arena.ledger.store import writing
from rc_core.embodiment import load_embodiment
from rc_core.files import sha256
from rc_core.recordings import BLURRED
from rc_core.records import Score, Task

STEPS = 14
CONDITIONS = 'The cube is lifted', 'The cube is in the bowl'
BOWL = Task(instruction='put the cube in the bowl', difficulty=3, timeout=10, conditions=CONDITIONS)
WIPE = Task(instruction='wipe the "table", née desk', difficulty=3, timeout=10)


def positions(number, embodiment='so101'):
    """Return what was measured, asked and sent in the rollout that ran as this number."""
    home = load_embodiment(embodiment).vector('home').clip(-1, 0.5)
    measured = home + 0.01 * number + np.outer(np.arange(STEPS), np.linspace(0.01, 0.02, len(home)))
    return measured, measured + 0.05, measured + 0.03


def colour(number, camera, step):
    return np.array([20 + 16 * step, 20 + 16 * number, 200 if camera == 'wrist' else 60], np.uint8)


def record(folder, rollout, number, embodiment='so101', size=(48, 64)):
    measured, asked, sent = positions(number, embodiment)
    return record_rollout(
        folder,
        rollout,
        sent,
        asked=asked,
        measured=measured,
        waits={5: 0.4},
        embodiment=embodiment,
        picture=lambda camera, step: np.tile(colour(number, camera, step), (*size, 1)),
    )


class RecordedLab(SingleLab):
    """Its policies are `new` and `old`. `numbers` gives each rollout's place in their order."""

    def __init__(self, folder):
        super().__init__(folder, ['new', 'old'])
        self.recordings, self.numbers = folder / 'arena-recordings', {}

    def run_pair(self, task, new, old):
        """Run and record a trial in which the policies make this progress, and return its id."""
        for side, policy in sorted(self.claim(task).items()):
            rollout = self.finish(side, steps=STEPS).id
            self.numbers[rollout] = len(self.numbers)
            progress = {'new': new, 'old': old}[policy]
            met = [progress >= 0.5, progress == 1] if task.conditions else []
            score = {'progress': progress, 'success': progress == 1, 'conditions_met': met}
            self.report(Score(assignment_id=self.trial.id, side=side, **score))
            file = record(self.recordings, rollout, self.numbers[rollout]) / BLURRED
            with writing(self.ledger) as ledger:
                add_file(ledger, rollout, BLURRED, StoredFile(file.stat().st_size, sha256(file)))
        self.submit()
        return self.trial.id
