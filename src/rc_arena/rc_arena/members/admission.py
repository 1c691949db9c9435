"""Admits a new policy to a shared arena's ranking: the format check, then supervised pairs."""

from enum import Enum
from typing import NamedTuple

from rc_arena.ledger.store import Ledger
from rc_arena.records import Draw, PolicyKey
from rc_core.errors import UserError
from rc_core.models import Line, Model, parse, unknown
from rc_core.records import Verdict
from rc_core.wire import policy_label


class Stage(str, Enum):
    """Says how far a policy has come in its admission."""

    CHECKED = 'checked'  # it runs supervised pairs, and the campaigns that name it
    SIMULATED = 'simulated'  # admitted to simulated sites; still new to real ones
    ADMITTED = 'admitted'
    HELD = 'held'  # not drawn at all, until an organiser admits it


class _Admission(Model):
    embodiment: str
    policy: str
    stage: Stage
    reason: Line


class _UnsafeRun(NamedTuple):
    pair: str
    open: bool
    ending: str


def read_stages(ledger: Ledger) -> dict[PolicyKey, Stage]:
    rows = ledger.db.execute('select embodiment, policy, stage from admissions order by seq')
    return {(embodiment, policy): Stage(stage) for embodiment, policy, stage in rows}


def is_admitted(stage: Stage | None, simulated: bool) -> bool:
    return stage is Stage.ADMITTED or (simulated and stage is Stage.SIMULATED)


def set_stage(ledger: Ledger, policy: PolicyKey, stage: Stage, reason: str) -> None:
    fields = {'embodiment': policy[0], 'policy': policy[1], 'stage': stage, 'reason': reason}
    ledger.append('admissions', parse(_Admission, fields).model_dump(mode='json'))


def pass_check(ledger: Ledger, policy: PolicyKey, reason: str) -> None:
    if policy not in read_stages(ledger):
        set_stage(ledger, policy, Stage.CHECKED, reason)


def find_policy(ledger: Ledger, label: str, embodiment: str | None) -> PolicyKey:
    rows = ledger.db.execute('select embodiment, name, revision from policies')
    known = [(robot, policy_label(*name)) for robot, *name in rows if embodiment in (None, robot)]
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
    if not draw.assignment.supervised or _is_open(ledger, draw):
        return
    stages, simulated = read_stages(ledger), draw.site.simulated
    for side in draw.assignment.sides:
        policy = draw.site.embodiment, draw.policy(side)
        stage, unsafe = stages.get(policy), _unsafe_runs(ledger, policy)
        waits = stage is not Stage.HELD and not is_admitted(stage, simulated)
        for run in unsafe:
            # This pair counts even if other pairs admitted the policy before its news came.
            if run.pair == draw.assignment.id or (waits and not run.open):
                _hold_once(ledger, policy, run)
        ran = draw.assignment.standing(side)
        if ran and waits and not unsafe and _clean_runs(ledger, policy, simulated) >= needed:
            stage = Stage.SIMULATED if simulated else Stage.ADMITTED
            set_stage(ledger, policy, stage, f'it ran {needed} supervised pairs without a fault')


def _is_open(ledger: Ledger, draw: Draw) -> bool:
    (state,) = ledger.db.execute(
        'select state from states where id = ?', [draw.assignment.id]
    ).fetchone()
    return bool(state == 'open')


def _unsafe_runs(ledger: Ledger, policy: PolicyKey) -> list[_UnsafeRun]:
    """Return the policy's unsafe runs in the supervised pairs for which it was drawn while new."""
    rows = ledger.db.execute(
        f"""select pair.id, state, ending, simulated, (
            select stage from admissions
            where (embodiment, policy) = (:embodiment, :policy) and recorded_at <= pair.recorded_at
            order by seq desc limit 1)
        from states pair cross join counted_attempts run on run.assignment_id = pair.id
        where supervised = 1 and embodiment = :embodiment
            and iif(side = 'A', policy_a, policy_b) = :policy and ending in {Verdict.ZERO.endings}
        order by run.seq""",
        {'embodiment': policy[0], 'policy': policy[1]},
    )
    return [
        _UnsafeRun(pair, state == 'open', ending)
        for pair, state, ending, simulated, stage in rows
        if not is_admitted(Stage(stage) if stage else None, bool(simulated))
    ]


def _hold_once(ledger: Ledger, policy: PolicyKey, run: _UnsafeRun) -> None:
    """Hold once for each pair, so that a late closure or a replay never undoes an `admit`."""
    where = f' in the supervised pair {run.pair[:12]}'
    holds = ledger.rows('admissions', embodiment=policy[0], policy=policy[1], stage='held')
    if not any(hold['reason'].endswith(where) for hold in holds):
        set_stage(ledger, policy, Stage.HELD, run.ending + where)


def _clean_runs(ledger: Ledger, policy: PolicyKey, simulated: bool) -> int:
    """Count in closed pairs only, since a run in an open one may yet be marked unsafe."""
    (count,) = ledger.db.execute(
        f"""select count(*) from assignments
        cross join closures on closures.assignment_id = assignments.id
        cross join counted_attempts run on run.assignment_id = assignments.id
        where supervised and (embodiment, iif(side = 'A', policy_a, policy_b)) = (?, ?)
            and simulated = ? and ending in {Verdict.SCORED.endings}
            and not exists (select 1 from counted_attempts other
                where (other.assignment_id, other.side) = (run.assignment_id, run.side)
                and other.ending in {Verdict.ZERO.endings})""",
        [*policy, simulated],
    ).fetchone()
    return int(count)
