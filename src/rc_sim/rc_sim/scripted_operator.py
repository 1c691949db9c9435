"""Operates a simulated site through the panel's own interfaces, and scores from its true state."""

from collections.abc import Sequence
from typing import Any

from rclpy.node import Node

from rc_core import clock
from rc_core.errors import UserError
from rc_msgs.msg import FinishedSide, SafetyState, SceneState, SideScore, TrialState
from rc_runtime import topics
from rc_runtime.console import Console
from rc_runtime.diagnostics import OK, Health, publish_diagnostics
from rc_runtime.parameters import declare
from rc_runtime.process import run_node
from rc_runtime.scheduling import every

Step = tuple[str, dict[str, object]]

# For the states to show a command's effect, and for a dropped object to come to rest.
PAUSE = 0.15
SETTLING = 0.4
PATIENCE = 120.0


def preference(scores: Sequence[SideScore]) -> str:
    """Return the side with the best score, or a tie. A single side takes no preference."""
    if len(scores) == 1:
        return ''
    ranks = {score.side: (score.success, score.progress) for score in scores}
    best = [side for side, rank in ranks.items() if rank == max(ranks.values())]
    return best[0] if len(best) == 1 else 'tie'


def _toward_start(trial: TrialState, safety: SafetyState) -> Step | None:
    if safety.blockers:
        return None
    if safety.mode == SafetyState.STOPPED:
        return 'reset', {}
    if safety.at_home:
        return ('start', {}) if trial.phase == TrialState.READY else ('confirm_scene', {})
    return ('home', {}) if safety.mode == SafetyState.DISARMED else None


def _score(trial: TrialState, scene: SceneState) -> SideScore:
    met = list(scene.conditions_met)
    success = all(met) and trial.finished[-1].verdict == FinishedSide.SCORED
    return SideScore(side=trial.side, conditions_met=met, success=success)


class ScriptedOperator:
    """Takes each step that is due, and ends with an error if a trial is stuck."""

    def __init__(self, node: Node) -> None:
        self._pairs = declare(node, 'pairs', 1, 'How many pairs to complete.')
        self._await_pairs = declare(
            node, 'await_pairs', 1, 'Start once this many pairs of policies can be served.'
        )
        self._cards = declare(node, 'cards', False, "Whether to run the campaigns' trials too.")
        self._console = Console(node)
        self._submitted = 0
        self._next_at = 0.0
        self._refusal = ''
        self._stage: tuple[str, ...] = ()
        self._stage_since = clock.now()
        every(node, 0.05, self._act)
        every(node, topics.HEARTBEAT_PERIOD, self._beat)
        publish_diagnostics(node, lambda: Health(OK, f'{self._submitted} trials submitted'))

    def close(self) -> None:
        """Do nothing: the safety monitor notices the missing heartbeat."""

    def _beat(self) -> None:
        # Beside a real robot, this would stand in for a person who is not there.
        if (trial := self._console.trial.get()) and trial.simulated:
            self._console.beat()

    def _act(self) -> None:
        console, now = self._console, clock.now()
        trial, safety, scene = console.trial.get(), console.safety.get(), console.scene.get()
        if trial and not trial.simulated:
            raise UserError('a scripted operator works on simulated sites only')
        stage = (trial.assignment_id, trial.side, trial.phase) if trial else ()
        if stage != self._stage:
            self._stage, self._stage_since = stage, now
        elif now - self._stage_since > PATIENCE:
            raise UserError(f'the trial is stuck: {self._obstacle(trial, safety)}')
        if now < self._next_at or not (trial and safety and scene and console.ready):
            return
        if step := self._next_step(trial, safety, scene):
            name, fields = step
            self._next_at = float('inf')
            console.command(name, lambda reply: self._on_reply(name, fields, reply), **fields)

    def _next_step(self, trial: TrialState, safety: SafetyState, scene: SceneState) -> Step | None:
        match trial.phase:
            case TrialState.IDLE:
                return self._claim(trial, scene)
            case TrialState.PREPARING | TrialState.READY:
                return _toward_start(trial, safety)
            case TrialState.EXPLAINING:
                return 'explain_stop', {'unsafe_motion': False}
            case TrialState.VOIDING:
                return 'drop_pair', {}
            case TrialState.SCORING if clock.now() - self._stage_since > SETTLING:
                return 'score', {'score': _score(trial, scene)}
            case TrialState.COMPARING:
                return 'submit', {'preference': preference(trial.scores)}
        return None

    def _claim(self, trial: TrialState, scene: SceneState) -> Step | None:
        if self._cards and not trial.uploads_waiting:
            for request in trial.cards:
                if request.left and not request.waiting:
                    return 'claim_card', {'version': request.version, 'scripted': True}
        pairs_needed = 1 if self._submitted else self._await_pairs
        if self._submitted < self._pairs and trial.request.pairs >= pairs_needed:
            return 'define_task', {'task': scene.task, 'scripted': True}
        return None

    def _on_reply(self, name: str, fields: dict[str, Any], reply: Any) -> None:
        self._next_at = clock.now() + PAUSE
        self._refusal = reply.message
        if reply.success and name == 'submit':
            self._submitted += 1
        elif reply.success and name == 'score':
            score = fields['score']
            result = 'success' if score.success else 'failure'
            met = f'{sum(score.conditions_met)} of {len(score.conditions_met)} conditions'
            print(f'  side {score.side}: {met}, {result}')

    def _obstacle(self, trial: TrialState | None, safety: SafetyState | None) -> str:
        if trial is None or safety is None:
            return 'the site has not started'
        reasons = [*safety.blockers, self._refusal, trial.notice]
        return '; '.join(filter(None, reasons)) or f'it is still {trial.phase}'


def main() -> None:
    run_node('scripted_operator', ScriptedOperator)


if __name__ == '__main__':
    main()
