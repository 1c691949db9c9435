"""Operates a simulated site through the panel's own interfaces, and scores from its true state."""

from copy import copy
from typing import Any

from rclpy.node import Node

from rc_core import clock
from rc_core.errors import UserError
from rc_msgs.msg import FinishedSide, SafetyState, SceneState, SideScore, Task, TrialState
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
# For the arena to weigh a question's last trial. One that was dropped may change nothing.
WEIGHING = 30.0
MOST_DROPPED_IN_A_ROW = 3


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
    verdict = next(each.verdict for each in trial.finished if each.side == trial.side)
    return SideScore(
        side=trial.side,
        progress=sum(met) / len(met),
        success=all(met) and verdict == FinishedSide.SCORED,
        conditions_met=met if trial.task.conditions else [],
    )


def _serves_question(trial: TrialState) -> bool:
    return bool(trial.question.asked and not trial.question.stop)


def _can_claim(trial: TrialState, pairs_needed: int) -> bool:
    if _serves_question(trial):
        return not (trial.question.waiting or trial.request.waiting)
    return bool(trial.request.pairs >= pairs_needed)


def _next_task(trial: TrialState, scene: SceneState) -> Task:
    """Return the question's due task, or else the simulator's own."""
    due = trial.question.due
    if not (_serves_question(trial) and due.instruction):
        return copy(scene.task)
    if due.conditions and list(due.conditions) != list(scene.task.conditions):
        raise UserError(
            f"a script cannot judge the conditions of the question's task {due.instruction!r}: "
            f"give it none, or the simulator's, which are: {'; '.join(scene.task.conditions)}"
        )
    return copy(due)


def _missing(trial: TrialState | None, pairs_needed: int) -> str:
    """Name the first thing that a new trial needs and does not have."""
    if trial is None:
        return 'the site is not running: start it with `colosseum site run CONFIG --no-panel`'
    if trial.phase != TrialState.IDLE:
        return ''
    if not trial.arena_online:
        why = f' ({trial.notice})' if trial.notice else ''
        return f'the site cannot reach its arena{why}: a single lab runs `colosseum arena run`'
    if _serves_question(trial) and trial.question.waiting:
        return f'the question cannot be served: {trial.question.waiting}'
    if not _can_claim(trial, pairs_needed):
        too_few = (
            f'too few policies for {trial.embodiment} are online: a trial needs two, '
            'which `colosseum-policy serve` offers'
        )
        return str(trial.request.waiting or '. '.join(filter(None, [too_few, trial.left_out])))
    return ''


def _check_may_take_over(trial: TrialState, scene: SceneState, last_claimed: str) -> None:
    """Only a script's own trial is marked as scripted, and can be scored from the scene."""
    task = trial.task
    if task.conditions:
        own = list(task.conditions) == list(scene.task.conditions)
    else:  # only a question gives a script such a task
        own = task.instruction == last_claimed or (_serves_question(trial) and not task.practice)
    if trial.assignment_id and (trial.operator_name or not own):
        raise UserError('the site has an open trial that a person set: close it in the panel first')


class ScriptedOperator:
    """Takes each step that is due, and ends with an error if a trial is stuck."""

    def __init__(self, node: Node) -> None:
        self._trials = declare(node, 'trials', 1, 'How many trials to complete, at most.')
        self._needs_question = declare(
            node, 'needs_question', False, "Whether to run only while the arena's question is open."
        )
        self._sides = declare(node, 'sides', 0, "The most sides of a trial. 0: the site's most.")
        self._await_pairs = declare(
            node, 'await_pairs', 1, 'Start once this many pairs of policies can be served.'
        )
        self._cards = declare(node, 'cards', False, "Whether to run the campaigns' trials too.")
        self._timeout = declare(node, 'timeout', 0.0, "The task's, in seconds. 0: the scene's own.")
        self._wait = declare(
            node, 'wait', PATIENCE, 'Seconds to wait for the site, the arena or policies.'
        )
        self._exits = declare(node, 'exits', False, 'Whether to exit once the ledger has them all.')
        self._node = node
        self._console = Console(node)
        self._earlier: int | None = None  # trials that the site had completed before
        self._completed = self._announced = self._dropped = 0
        self._started = self._question_was_open = False
        self._weighed: int | None = None  # the question's trials, while the last one was open
        self._next_at = 0.0
        self._refusal = ''
        self._last_claimed = ''  # its instruction
        self._stage: tuple[object, ...] = ()
        self._stage_since = clock.now()
        every(node, 0.05, self._act)
        every(node, topics.HEARTBEAT_PERIOD, self._beat)
        publish_diagnostics(node, lambda: Health(OK, f'{self._completed} trials submitted'))

    def close(self) -> None:
        """Do nothing: the safety monitor notices the missing heartbeat."""

    def _beat(self) -> None:
        # Beside a real robot, this would stand in for a person who is not there.
        if (trial := self._console.trial.get()) and trial.simulated:
            self._console.beat()

    def _act(self) -> None:
        console = self._console
        trial, safety, scene = console.trial.get(), console.safety.get(), console.scene.get()
        if trial and not trial.simulated:
            raise UserError('a scripted operator works on simulated sites only')
        if trial:
            self._count(trial)
            self._follow_question(trial)
        self._check_progress(trial, safety)
        if clock.now() < self._next_at or not (trial and safety and scene and console.ready):
            return
        if not self._started and self._has_twin():
            self._refusal = 'another script is operating this site'
            return
        _check_may_take_over(trial, scene, self._last_claimed)
        if step := self._next_step(trial, safety, scene):
            name, fields = step
            self._started, self._next_at = True, float('inf')
            console.command(name, lambda reply: self._on_reply(name, fields, reply), **fields)

    def _has_twin(self) -> bool:
        own = self._node.get_name(), self._node.get_namespace()
        return bool(self._node.get_node_names_and_namespaces().count(own) > 1)

    def _count(self, trial: TrialState) -> None:
        """Go by the site's journal, since the reply to a submit may be lost."""
        if self._earlier is None:
            self._earlier = trial.trials_completed
        if (completed := trial.trials_completed - self._earlier) > self._completed:
            self._completed, self._dropped = completed, 0
        if self._exits and not trial.uploads_waiting and self._completed > self._announced:
            self._announced = self._completed
            of_all = '' if self._needs_question else f' of {self._trials}'
            print(f'Trial {self._completed}{of_all} is in the ledger.')
            if self._completed >= self._trials:
                raise SystemExit(0)

    def _follow_question(self, trial: TrialState) -> None:
        """End once the question is answered. One that was answered before stops no other work."""
        self._question_was_open |= _serves_question(trial)
        if trial.phase == TrialState.PREPARING and _serves_question(trial):
            self._weighed = trial.question.trials
        if trial.phase != TrialState.IDLE or trial.uploads_waiting or not trial.arena_online:
            return
        ends_with_it = self._needs_question or (self._exits and self._question_was_open)
        if ends_with_it and trial.question.stop:
            print('The question is answered: `colosseum question answer` shows how.')
            raise SystemExit(0)
        if self._needs_question and not trial.question.asked:
            raise UserError(
                'the arena holds no question for this site: give --scenes N, or ask one with '
                '`colosseum question ask`'
            )

    def _check_progress(self, trial: TrialState | None, safety: SafetyState | None) -> None:
        stage: tuple[object, ...] = ()
        if trial and trial.assignment_id:
            stage = trial.assignment_id, trial.side, trial.phase
        elif trial:  # so that claims which keep failing are no progress
            stage = ('idle',) if self._started else ('starting', trial.arena_online)
        # The site has deadlines of its own for these, which may be many minutes.
        busy = trial and trial.phase in (TrialState.LOADING, TrialState.RUNNING)
        if stage != self._stage or busy:
            self._stage, self._stage_since = stage, clock.now()
        patience = max(self._wait, PATIENCE) if self._started else self._wait
        if clock.now() - self._stage_since > patience:
            done = f'{self._completed} trials are complete, but ' if self._completed else ''
            raise UserError(f'{done}after {patience:g} s, {self._obstacle(trial, safety)}')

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
                # It is asked only among sides with the same score, and a script sees no more.
                return 'submit', {'preference': 'tie' if trial.preferences else ''}
        return None

    def _claim(self, trial: TrialState, scene: SceneState) -> Step | None:
        if self._cards and not trial.uploads_waiting:
            for request in trial.cards:
                if request.left and not request.waiting:
                    return 'claim_card', {'version': request.version, 'scripted': True}
        if self._completed >= self._trials or not _can_claim(trial, self._pairs_needed):
            return None
        unweighed = _serves_question(trial) and trial.question.trials == self._weighed
        if unweighed and clock.now() - self._stage_since < WEIGHING:
            return None
        if self._timeout > trial.max_timeout:
            raise UserError(f'the arena allows a timeout of {trial.max_timeout:g} s at most')
        task = _next_task(trial, scene)
        self._last_claimed = task.instruction
        if not (trial.question.due.timeout and _serves_question(trial)):
            task.timeout = self._timeout or scene.task.timeout
            task.timeout_steps = scene.task.timeout_steps
        return 'define_task', {'task': task, 'scripted': True, 'most_sides': self._sides}

    @property
    def _pairs_needed(self) -> int:
        return 1 if self._completed else self._await_pairs

    def _on_reply(self, name: str, fields: dict[str, Any], reply: Any) -> None:
        self._next_at = clock.now() + PAUSE
        self._refusal = reply.message
        if reply.success and name == 'drop_pair':
            self._dropped += 1
            print('  A side was cut short too often, so this trial is dropped.')
            if self._dropped >= MOST_DROPPED_IN_A_ROW:
                raise UserError(
                    f"{self._dropped} trials in a row were dropped: the site's output says why"
                )
        elif reply.success and name == 'score':
            score = fields['score']
            result = 'success' if score.success else 'failure'
            met = score.conditions_met
            made = f'{sum(met)} of {len(met)} conditions' if met else f'{score.progress:.0%}'
            print(f'  side {score.side}: {made}, {result}')

    def _obstacle(self, trial: TrialState | None, safety: SafetyState | None) -> str:
        if missing := _missing(trial, self._pairs_needed):
            return missing
        if trial is None or safety is None:
            return 'only some nodes of the site are running'
        if trial.uploads_waiting and not trial.assignment_id:
            return f'the ledger has not taken the last trial. {trial.notice}'
        reasons = '; '.join(filter(None, [*safety.blockers, self._refusal, trial.notice]))
        return f'the site is still {trial.phase}' + (f': {reasons}' if reasons else '')


def main() -> None:
    run_node('scripted_operator', ScriptedOperator)


if __name__ == '__main__':
    main()
