"""Writes the trial as the TrialState that the panel and the recorder read."""

from rc_core.records import (
    MAX_RERUNS,
    OPEN_TRACK,
    Assignment,
    Attempt,
    CardRequest,
    Demand,
    Site,
    Slip,
)
from rc_core.states import Phase
from rc_msgs import msg
from rc_runtime.tasks import card_message, task_message
from rc_trial_manager.last_trial import LastTrial
from rc_trial_manager.notices import what_happened
from rc_trial_manager.trial import Trial
from rc_trial_manager.uplink import Uplink


def trial_state(site: Site, rate: float, trial: Trial, uplink: Uplink) -> msg.TrialState:
    state = msg.TrialState(
        phase=Phase.CLAIMING if uplink.claiming else trial.phase,
        notice=trial.notice,
        side=trial.side or '',
        late_stop=trial.late_stop.id if trial.late_stop else '',
        site=site.name,
        embodiment=site.embodiment,
        cameras=site.cameras,
        control_rate=rate,
        simulated=site.simulated,
        arena_online=uplink.demand is not None,
    )
    if demand := uplink.demand:
        _add_demand(state, site, demand, with_tasks=trial.assignment is None)
    elif trial.assignment is None:
        state.notice = f'{trial.notice} Offline: {uplink.offline_reason}.'.strip()
    if rollout := trial.runner.rollout:
        state.rollout_id, state.steps = rollout.id, rollout.steps
    if assignment := trial.assignment:
        _add_assignment(state, assignment)
        _add_options(state, trial, assignment)
        state.seconds_left = (assignment.task.timeout_steps - state.steps) / rate
    elif not uplink.claiming:
        state.last_trial = _submitted(trial.last)
    return state


def _add_demand(state: msg.TrialState, site: Site, demand: Demand, *, with_tasks: bool) -> None:
    state.request = msg.PairRequest(
        embodiment=site.embodiment,
        track=OPEN_TRACK,
        simulated=site.simulated,
        pairs=demand.pairs,
        waiting=demand.waiting,
        shortage=demand.shortage.value,
    )
    state.cards = [_card_request(request) for request in demand.cards]
    state.max_timeout, state.left_out = demand.max_timeout, demand.left_out
    state.shift_trials = demand.held
    if question := demand.question:
        state.question = msg.Question(asked=True, **question.model_dump(exclude={'due', 'tasks'}))
        if question.due:
            state.question.due = task_message(question.due)
        if with_tasks:
            state.question.tasks = [task_message(task) for task in question.tasks]


def _add_assignment(state: msg.TrialState, assignment: Assignment) -> None:
    state.assignment_id = assignment.id
    state.task = task_message(assignment.task)
    state.sides = assignment.sides
    state.supervised = assignment.supervised
    state.pseudonym = assignment.operator
    state.finished, state.scores = _finished(assignment), _scores(assignment)
    if assignment.surface_height is not None:
        state.surface_fixed, state.surface_height = True, assignment.surface_height


def _add_options(state: msg.TrialState, trial: Trial, assignment: Assignment) -> None:
    """Say what the operator may answer or put right now."""
    state.rollouts = [
        _ended_rollout(trial, assignment, attempt)
        for attempt in assignment.attempts
        if attempt.started
    ]
    state.can_strike = trial.takes_corrections
    state.kept_if_dropped = len(assignment.finished) if assignment.keeps_results else 0
    if trial.side:
        state.reruns_left = max(0, MAX_RERUNS - assignment.reruns(trial.side))
    if trial.phase is Phase.COMPARING and assignment.choices:
        state.preferences = [*assignment.choices, 'tie']


def _ended_rollout(trial: Trial, assignment: Assignment, attempt: Attempt) -> msg.EndedRollout:
    at_rest = trial.takes_corrections
    return msg.EndedRollout(
        rollout_id=attempt.id,
        side=attempt.side,
        ending=attempt.ending.value,
        description=what_happened(attempt),
        unsafe=assignment.is_unsafe(attempt),
        can_mark=at_rest and assignment.can_mark(attempt),
        can_retract=at_rest and assignment.can_retract(attempt, Slip.UNSAFE),
        can_undo_finish=at_rest and assignment.can_retract(attempt, Slip.FINISH),
        undone=Slip.FINISH in assignment.slips(attempt),
    )


def _submitted(last: LastTrial) -> msg.SubmittedTrial:
    if last.submitted is None:
        return msg.SubmittedTrial()
    assignment = last.submitted.assignment
    return msg.SubmittedTrial(
        assignment_id=assignment.id,
        task=task_message(assignment.task),
        sides=assignment.sides,
        finished=_finished(assignment),
        scores=_scores(assignment),
        preference=last.preference,
        preferences=last.corrections,
        can_strike=True,
    )


def _finished(assignment: Assignment) -> list[msg.FinishedSide]:
    return [
        msg.FinishedSide(
            side=attempt.side,
            rollout_id=attempt.id,
            verdict=attempt.ending.verdict.value,
            scene_difference=attempt.scene_difference,
        )
        for attempt in filter(None, map(assignment.standing, assignment.sides))
    ]


def _scores(assignment: Assignment) -> list[msg.SideScore]:
    return [
        msg.SideScore(**score.model_dump(mode='json', exclude={'assignment_id', 'revision'}))
        for score in filter(None, map(assignment.score, assignment.sides))
    ]


def _card_request(request: CardRequest) -> msg.CardRequest:
    return msg.CardRequest(
        version=request.card.version,
        card=card_message(request.card),
        **request.model_dump(exclude={'card'}),
    )
