"""Enters the stages of policies' admission, and looks up their supervised rollouts."""

from enum import Enum
from typing import NamedTuple

from rc_arena.ledger.store import Ledger
from rc_arena.records import PolicyKey
from rc_core.records import Verdict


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


class UnsafeRollout(NamedTuple):
    trial: str
    open: bool
    ending: str
    simulated: bool
    stage: Stage | None  # the policy's, when the trial was drawn


def add_admission(ledger: Ledger, admission: Admission) -> None:
    ledger.append('admissions', admission._asdict() | {'stage': admission.stage.value})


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


def read_unsafe_rollouts(ledger: Ledger, policy: PolicyKey) -> list[UnsafeRollout]:
    """Return a policy's unsafe rollouts in supervised trials, oldest first."""
    rows = ledger.execute(
        """select trial.id, state = 'open', ending, simulated, (
            select stage from admissions
            where (embodiment, policy) = (:embodiment, :policy) and recorded_at <= trial.recorded_at
            order by seq desc limit 1)
        from states trial cross join sides on sides.assignment_id = trial.id
        cross join counted_attempts run on (run.assignment_id, run.side) = (trial.id, sides.side)
        where supervised = 1 and (embodiment, policy) = (:embodiment, :policy)
            and ending in (select value from json_each(:unsafe))
        order by run.seq""",
        embodiment=policy[0],
        policy=policy[1],
        unsafe=Verdict.ZERO.endings,
    )
    return [
        UnsafeRollout(trial, bool(is_open), ending, bool(simulated), stage and Stage(stage))
        for trial, is_open, ending, simulated, stage in rows
    ]


def count_clean_rollouts(ledger: Ledger, policy: PolicyKey, simulated: bool) -> int:
    """Count a policy's supervised sides that ran to their end, with no unsafe rollout.

    Only closed trials count, since a rollout of an open one may yet be marked unsafe.
    """
    count = ledger.value(
        """select count(*) from assignments trial
        cross join closures on closures.assignment_id = trial.id
        cross join sides on sides.assignment_id = trial.id
        cross join counted_attempts run on (run.assignment_id, run.side) = (trial.id, sides.side)
        where supervised = 1 and (embodiment, policy) = (:embodiment, :policy)
            and simulated = :simulated and ending in (select value from json_each(:scored))
            and not exists (select 1 from counted_attempts other
                where (other.assignment_id, other.side) = (run.assignment_id, run.side)
                and other.ending in (select value from json_each(:unsafe)))""",
        embodiment=policy[0],
        policy=policy[1],
        simulated=simulated,
        scored=Verdict.SCORED.endings,
        unsafe=Verdict.ZERO.endings,
    )
    return int(count)
