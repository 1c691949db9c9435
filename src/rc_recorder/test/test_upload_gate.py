import pytest

from rc_msgs.msg import TrialState
from rc_recorder.upload_gate import STUCK_AFTER, UploadGate

pytestmark = pytest.mark.quick


def test_a_video_waits_for_scores_and_rollouts_but_not_for_a_refused_record():
    upload_gate = UploadGate()

    def is_free(now, **fields):
        return upload_gate.is_free(
            TrialState(**{'phase': 'idle', 'arena_online': True} | fields), now
        )

    assert is_free(0)
    assert not upload_gate.is_free(None, 1)
    assert not is_free(2, phase='loading')
    assert not is_free(3, phase='running')
    assert not is_free(4, uploads_waiting=9)
    assert not is_free(9000, uploads_waiting=9, arena_online=False)
    assert not is_free(9001, uploads_waiting=9)
    assert not is_free(9002, uploads_waiting=1)
    assert is_free(9003 + STUCK_AFTER, uploads_waiting=1)
