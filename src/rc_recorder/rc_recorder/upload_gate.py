"""Decides when a video may use the site's connection."""

from rc_msgs.msg import TrialState

# Records that wait this long with the arena online were refused, and hold up no video.
STUCK_AFTER = 60.0


class UploadGate:
    """Holds uploads back during a rollout, and while scores wait to be sent."""

    def __init__(self) -> None:
        self._waiting, self._since = 0, 0.0

    def is_free(self, trial: TrialState | None, now: float) -> bool:
        """Scores go first, and a policy's calls never share the line with a video."""
        if trial is None or not trial.arena_online:
            self._since = now
            return False
        if trial.uploads_waiting != self._waiting:
            self._waiting, self._since = trial.uploads_waiting, now
        in_rollout = trial.phase in (TrialState.LOADING, TrialState.RUNNING)
        return not in_rollout and (not self._waiting or now - self._since > STUCK_AFTER)
