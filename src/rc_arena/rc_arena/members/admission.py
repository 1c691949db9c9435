"""Admits a new policy to a shared arena's ranking: the format check, then supervised pairs."""

from rc_arena.ledger import admissions
from rc_arena.ledger.admissions import Admission, Stage, SupervisedSide, is_admitted, read_stages
from rc_arena.ledger.policies import read_policies
from rc_arena.ledger.store import Ledger
from rc_arena.ledger.trials import read_state
from rc_arena.records import Draw, PolicyKey, checked_reason
from rc_core.errors import UserError
from rc_core.models import unknown
from rc_core.records import Outcome

# So many supervised pairs in which a new policy fails, or does not move, hold it.
WASTED_PAIRS = 3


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
    stages = read_stages(ledger)
    for label in draw.policies:
        policy = draw.site.embodiment, label
        stage, sides = stages.get(policy), admissions.read_supervised_sides(ledger, policy)
        waits = stage is not Stage.HELD and not is_admitted(stage, draw.site.simulated)
        unsafe = [side for side in sides if side.unsafe]
        for side in unsafe:
            # This pair counts even if other pairs admitted the policy before its news came.
            if side.trial == draw.assignment.id or (waits and side.state != 'open'):
                _hold_once(ledger, policy, side)
        if waits and not unsafe:
            _decide(ledger, policy, sides, draw.site.simulated, needed)


def _decide(
    ledger: Ledger, policy: PolicyKey, sides: list[SupervisedSide], simulated: bool, needed: int
) -> None:
    """Hold or admit a policy with no unsafe run, if its pairs on this kind of site are enough."""
    ended = [side for side in sides if side.state != 'open' and side.simulated == simulated]
    completed = [side for side in ended if side.state == Outcome.COMPLETE and not side.failed]
    failed = sum(side.failed for side in ended)
    stood_still = sum(side.moved is False for side in completed)
    clean = sum(side.finished and bool(side.moved) for side in completed)
    if failed + stood_still >= WASTED_PAIRS:
        reason = f'it failed in {failed} supervised pairs, and did not move in {stood_still}'
        set_stage(ledger, policy, Stage.HELD, reason)
    elif clean >= needed:
        stage = Stage.SIMULATED if simulated else Stage.ADMITTED
        set_stage(ledger, policy, stage, f'it ran {needed} supervised pairs without a fault')


def _hold_once(ledger: Ledger, policy: PolicyKey, side: SupervisedSide) -> None:
    """Hold once for each pair, so that a late closure or a replay never undoes an `admit`."""
    (embodiment, label), pair = policy, side.trial[:12]
    if not admissions.was_held_for(ledger, policy, pair):
        reason = f'{side.unsafe} in the supervised pair {pair}'
        admissions.add_admission(ledger, Admission(label, embodiment, Stage.HELD, reason), pair)
