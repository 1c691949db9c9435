"""Enters the stages of policies' admission, and looks up their supervised rollouts."""

from enum import Enum
from typing import NamedTuple

from rc_arena.ledger.store import Ledger
from rc_arena.records import POLICY_FAULTS, PolicyKey
from rc_core.records import Verdict

_TAKEN_BACK = 'unsafe_motion, which the operator took back,'


class Stage(str, Enum):
    """Says how far a policy has come in its admission."""

    CHECKED = 'checked'  # it runs supervised pairs, and the campaigns that name it
    SIMULATED = 'simulated'  # admitted to simulated sites; still new to real ones
    ADMITTED = 'admitted'
    HELD = 'held'  # not drawn at all, until an organiser admits it


class Admission(NamedTuple):
    """Holds one change of a policy's stage."""

    policy: str
    embodiment: str
    stage: Stage
    reason: str


class SupervisedSide(NamedTuple):
    """Holds how a new policy fared in one supervised trial."""

    trial: str
    state: str
    simulated: bool
    unsafe: str | None  # the ending of its first unsafe rollout, even if that was taken back
    failed: bool  # in its warm-up or its trial, by the relay's record or the site's word
    finished: bool  # with steps that the robot ran
    moved: bool | None  # by the relay's record, if it has one of a rollout that asked the policy


def is_admitted(stage: Stage | None, simulated: bool) -> bool:
    return stage is Stage.ADMITTED or (simulated and stage is Stage.SIMULATED)


def add_admission(ledger: Ledger, admission: Admission, unsafe_in: str | None = None) -> None:
    """Enter a change of stage. A hold for unsafe motion has the start of its pair's id."""
    row = admission._asdict() | {'stage': admission.stage.value, 'unsafe_in': unsafe_in}
    ledger.append('admissions', row)


def was_held_for(ledger: Ledger, policy: PolicyKey, unsafe_in: str) -> bool:
    embodiment, label = policy
    return bool(ledger.rows('admissions', embodiment=embodiment, policy=label, unsafe_in=unsafe_in))


def read_admissions(ledger: Ledger) -> list[Admission]:
    """Return every change of stage, oldest first."""
    rows = ledger.execute('select policy, embodiment, stage, reason from admissions order by seq')
    return [Admission(policy, robot, Stage(stage), reason) for policy, robot, stage, reason in rows]


def read_standing_admissions(ledger: Ledger) -> dict[PolicyKey, Admission]:
    """Return each policy's newest change of stage, in the order of those changes."""
    newest: dict[PolicyKey, Admission] = {}
    for admission in read_admissions(ledger):
        key = admission.embodiment, admission.policy
        newest.pop(key, None)
        newest[key] = admission
    return newest


def read_stages(ledger: Ledger) -> dict[PolicyKey, Stage]:
    return {key: admission.stage for key, admission in read_standing_admissions(ledger).items()}


def read_supervised_sides(ledger: Ledger, policy: PolicyKey) -> list[SupervisedSide]:
    """Return the sides for which a policy was drawn while it was new, oldest first."""
    reported = 'counted_attempts run where (run.assignment_id, run.side) = (trial.id, sides.side)'
    relayed = 'rollouts run where (run.assignment_id, run.side) = (trial.id, sides.side)'
    rows = ledger.execute(
        f"""select trial.id, state, simulated,
            (select iif(unsafe_taken_back, :taken_back, ending) from {reported}
                and (unsafe_taken_back or ending in (select value from json_each(:unsafe)))
                order by seq),
            exists (select 1 from {reported} and ending = 'policy_fault')
                or exists (select 1 from {relayed}
                    and (ending = 'policy_fault'
                        or cause in (select value from json_each(:faults)))),
            exists (select 1 from {reported} and steps
                and ending in (select value from json_each(:scored))),
            (select max(moved) from {relayed} and calls),
            newcomer,
            -- A v1 ledger did not note who was new, so the stage at the time of the draw tells.
            (select stage from admissions where (embodiment, policy) = (:embodiment, :policy)
                and recorded_at <= trial.recorded_at order by seq desc)
        from states trial cross join sides on sides.assignment_id = trial.id
        where supervised = 1 and (embodiment, policy) = (:embodiment, :policy)
            and newcomer is not 0
        order by trial.seq""",
        embodiment=policy[0],
        policy=policy[1],
        taken_back=_TAKEN_BACK,
        unsafe=Verdict.ZERO.endings,
        scored=Verdict.SCORED.endings,
        faults=list(POLICY_FAULTS),
    )
    sides = []
    for trial, state, simulated, unsafe, failed, finished, moved, newcomer, stage in rows:
        if newcomer or not is_admitted(stage and Stage(stage), bool(simulated)):
            fared = bool(failed), bool(finished), None if moved is None else bool(moved)
            sides.append(SupervisedSide(trial, state, bool(simulated), unsafe, *fared))
    return sides
