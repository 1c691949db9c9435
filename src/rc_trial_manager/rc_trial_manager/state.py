"""Writes the trial as the TrialState that the panel and the recorder read."""

from rc_core.records import OPEN_TRACK, Assignment, CardRequest, Site
from rc_core.states import Phase
from rc_msgs import msg
from rc_runtime.tasks import card_message, task_message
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
        state.request = msg.PairRequest(
            embodiment=site.embodiment,
            track=OPEN_TRACK,
            simulated=site.simulated,
            pairs=demand.pairs,
            waiting=demand.waiting,
        )
        state.cards = [_card_request(request) for request in demand.cards]
        state.max_timeout, state.left_out = demand.max_timeout, demand.left_out
    elif trial.assignment is None:
        state.notice = f'{trial.notice} Offline: {uplink.offline_reason}.'.strip()
    if rollout := trial.runner.rollout:
        state.rollout_id, state.steps = rollout.id, rollout.steps
    if assignment := trial.assignment:
        _add_assignment(state, assignment)
        state.seconds_left = (assignment.task.timeout_steps - state.steps) / rate
    return state


def _add_assignment(state: msg.TrialState, assignment: Assignment) -> None:
    state.assignment_id = assignment.id
    state.task = task_message(assignment.task)
    state.sides = assignment.sides
    state.supervised = assignment.supervised
    state.pseudonym = assignment.operator
    state.finished = [
        msg.FinishedSide(
            side=attempt.side,
            rollout_id=attempt.id,
            verdict=attempt.ending.verdict.value,
            scene_difference=attempt.scene_difference,
        )
        for attempt in filter(None, map(assignment.standing, assignment.sides))
    ]
    state.rollouts = [
        msg.EndedRollout(
            rollout_id=attempt.id,
            side=attempt.side,
            ending=attempt.ending.value,
            description=what_happened(attempt),
            unsafe=assignment.is_unsafe(attempt),
        )
        for attempt in assignment.attempts
        if attempt.started
    ]
    if assignment.surface_height is not None:
        state.surface_fixed, state.surface_height = True, assignment.surface_height
    state.scores = [
        msg.SideScore(**score.model_dump(mode='json', exclude={'assignment_id', 'revision'}))
        for score in filter(None, map(assignment.score, assignment.sides))
    ]


def _card_request(request: CardRequest) -> msg.CardRequest:
    return msg.CardRequest(
        version=request.card.version,
        card=card_message(request.card),
        **request.model_dump(exclude={'card'}),
    )
