"""Makes recording/rollout.mcap: 45 steps on the simulated SO-101, by release 0.1.0.

Copy this into that release's `test` folder, and run `pytest test/make_recording.py` there. The
puppet policy swings the first joint to 0.5 sin((step + 1) / 15), in chunks of ten rows.
"""

import shutil

from harness import wait_for
from rc_msgs.msg import Task


def test_make_recording(lab, site):
    operator = site.operator
    operator.trial(lambda state: state.request.pairs)
    task = Task(instruction='swing', difficulty=3, timeout_steps=45)
    operator.do('define_task', task=task, scripted=True)
    operator.phase('preparing')
    operator.run_side(0.5)
    recordings = site.folder.glob
    (made,) = wait_for(lambda: list(recordings('*/recordings/*/rollout.mcap')), 'the recording')
    shutil.copy(made, 'rollout.mcap')
