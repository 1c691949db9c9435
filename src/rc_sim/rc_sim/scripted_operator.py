"""An operator for simulated sites, who scores from the simulator's state through the panel's
own interfaces."""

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


class ScriptedOperator:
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
        """Nothing to do: the safety monitor notices the missing heartbeat."""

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
                for request in trial.cards:
                    ready = request.left and not (request.waiting or trial.uploads_waiting)
                    if ready and self._cards:
                        return 'claim_card', {'version': request.version, 'scripted': True}
                wanted = self._submitted < self._pairs
                if wanted and trial.request.pairs >= (1 if self._submitted else self._await_pairs):
                    return 'define_task', {'task': scene.task, 'scripted': True}
            case TrialState.PREPARING | TrialState.READY if not safety.blockers:
                if safety.mode == SafetyState.STOPPED:
                    return 'reset', {}
                if safety.mode == SafetyState.DISARMED and not safety.at_home:
                    return 'home', {}
                if safety.at_home:
                    return 'start' if trial.phase == TrialState.READY else 'confirm_scene', {}
            case TrialState.EXPLAINING:
                return 'explain_stop', {'unsafe_motion': False}
            case TrialState.VOIDING:
                return 'drop_pair', {}
            case TrialState.SCORING if clock.now() - self._stage_since > SETTLING:
                met = list(scene.conditions_met)
                success = all(met) and trial.finished[-1].verdict == FinishedSide.SCORED
                score = SideScore(side=trial.side, conditions_met=met, success=success)
                return 'score', {'score': score}
            case TrialState.COMPARING if trial.task.card.name:
                return 'submit', {}
            case TrialState.COMPARING:
                a, b = ((score.success, score.progress) for score in trial.scores)
                return 'submit', {'preference': 'tie' if a == b else 'A' if a > b else 'B'}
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
