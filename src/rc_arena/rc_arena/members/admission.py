"""Admits a new policy to a shared arena's ranking: the format check, then supervised pairs."""

from rc_arena.ledger import admissions
from rc_arena.ledger.admissions import Admission, Stage, UnsafeRollout, read_stages
from rc_arena.ledger.policies import read_policies
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.trials import read_state
from rc_arena.records import Draw, PolicyKey, checked_reason
from rc_core.errors import UserError
from rc_core.models import unknown


def is_admitted(stage: Stage | None, simulated: bool) -> bool:
    return stage is Stage.ADMITTED or (simulated and stage is Stage.SIMULATED)


def set_stage(ledger: Ledger, policy: PolicyKey, stage: Stage, reason: str) -> None:
    embodiment, label = policy
    admissions.add_admission(ledger, Admission(label, embodiment, stage, checked_reason(reason)))


def pass_check(ledger: Ledger, policy: PolicyKey, reason: str) -> None:
    if policy not in read_stages(ledger):
        set_stage(ledger, policy, Stage.CHECKED, reason)


def find_policy(ledger: Ledger, label: str, embodiment: str | None) -> PolicyKey:
    known = [key for key in read_policies(ledger) if embodiment in (None, key[0])]
    found = [key for key in known if key[1] == label]
    if not found:
        labels = sorted({key[1] for key in known})
        raise UserError(unknown('policy', label, labels) if known else 'no such policy has joined')
    if len(found) > 1:
        raise UserError(f'{label} has joined for several robots: name one with --embodiment')
    return found[0]


def judge(ledger: Ledger, draw: Draw, needed: int) -> None:
    """Hold or admit the policies of a supervised pair that is closed or has expired.

    An unsafe run in an open pair only keeps its policy from being admitted, since a hold would
    show who is in that pair.
    """
    if not draw.assignment.supervised or read_state(ledger, draw.assignment.id) == 'open':
        return
    stages, simulated = read_stages(ledger), draw.site.simulated
    for side in draw.assignment.sides:
        policy = draw.site.embodiment, draw.policy(side)
        stage, unsafe = stages.get(policy), _unsafe_runs(ledger, policy)
        waits = stage is not Stage.HELD and not is_admitted(stage, simulated)
        for run in unsafe:
            # This pair counts even if other pairs admitted the policy before its news came.
            if run.trial == draw.assignment.id or (waits and not run.open):
                _hold_once(ledger, policy, run)
        ran = draw.assignment.standing(side)
        due = ran and waits and not unsafe
        if due and admissions.count_clean_rollouts(ledger, policy, simulated) >= needed:
            stage = Stage.SIMULATED if simulated else Stage.ADMITTED
            set_stage(ledger, policy, stage, f'it ran {needed} supervised pairs without a fault')


def _unsafe_runs(ledger: Ledger, policy: PolicyKey) -> list[UnsafeRollout]:
    """Return the policy's unsafe runs in the supervised pairs for which it was drawn while new."""
    runs = admissions.read_unsafe_rollouts(ledger, policy)
    return [run for run in runs if not is_admitted(run.stage, run.simulated)]


def _hold_once(ledger: Ledger, policy: PolicyKey, run: UnsafeRollout) -> None:
    """Hold once for each pair, so that a late closure or a replay never undoes an `admit`."""
    where = f' in the supervised pair {run.trial[:12]}'
    holds = [
        each.reason
        for each in admissions.read_admissions(ledger)
        if (each.embodiment, each.policy) == policy and each.stage is Stage.HELD
    ]
    if not any(reason.endswith(where) for reason in holds):
        set_stage(ledger, policy, Stage.HELD, run.ending + where)
