"""Enters and looks up what organisations have earned, been granted and ordered."""

from datetime import datetime
from typing import Annotated, NamedTuple

from pydantic import Field

from rc_arena.ledger.dating import credible_dates
from rc_arena.ledger.store import Ledger, as_model
from rc_arena.records import PolicyKey
from rc_core.models import Identifier, Line, Model

MAX_AMOUNT = 10_000


class Order(Model):
    """Asks for paid comparisons of one policy."""

    embodiment: Identifier
    policy: Line
    comparisons: Annotated[int, Field(ge=1, le=MAX_AMOUNT)]


class Allowance(NamedTuple):
    """Says how many credits an organisation is granted each week, and from when."""

    start: datetime
    weekly: int


def add_order(ledger: Ledger, organisation: str, order: Order) -> None:
    ledger.append('orders', order.model_dump() | {'organisation': organisation})


def read_orders(ledger: Ledger, organisation: str) -> list[Order]:
    return [as_model(Order, row) for row in ledger.rows('orders', organisation=organisation)]


def read_outstanding(ledger: Ledger) -> dict[PolicyKey, int]:
    """Count the comparisons that are paid for and not drawn.

    A dropped trial uses none up, nor does a scene that was lost before the policy had finished.
    """
    rows = ledger.execute("""
        select embodiment, policy, sum(comparisons) - (
            select count(*) from states trial where ordered_for = orders.policy
            and trial.embodiment = orders.embodiment and (state = 'open' or (
                state = 'complete' and exists (
                    select 1 from sides cross join last_scores using (assignment_id, side)
                    where assignment_id = trial.id and sides.policy = orders.policy))))
        from orders group by embodiment, policy""")
    return {(embodiment, policy): count for embodiment, policy, count in rows if count > 0}


def add_allowance(ledger: Ledger, organisation: str, weekly: int, reason: str) -> None:
    row = {'organisation': organisation, 'weekly': weekly, 'reason': reason}
    ledger.append('sponsorships', row)


def read_allowances(ledger: Ledger, organisation: str) -> list[Allowance]:
    """Return an organisation's allowances, oldest first. Each replaces the one before."""
    rows = ledger.rows('sponsorships', organisation=organisation)
    starts = credible_dates(ledger.db, [row['recorded_at'] for row in rows])
    return [Allowance(start, row['weekly']) for start, row in zip(starts, rows, strict=True)]


def count_earned(ledger: Ledger, organisation: str) -> int:
    """Count the credits for an organisation's real trials that are complete and not excluded.

    Two scored sides earn one, and so does a trial that has a single side.
    """
    halves = ledger.value(
        """select total(max(2, (
            select count(progress) from counted_scores where assignment_id = trial.id)))
        from states trial where organisation = :name and state = 'complete'
        and not (practice or simulated or scripted)
        and id not in (select assignment_id from exclusions)
        and id not in (select assignment_id from repeats)""",
        name=organisation,
    )
    return int(halves) // 2
