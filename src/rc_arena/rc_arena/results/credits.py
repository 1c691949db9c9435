"""Counts a shared arena's credits: earned by evaluating, spent on one's own comparisons."""

import itertools
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Annotated

from pydantic import Field

from rc_arena.errors import ConflictError, NotFoundError
from rc_arena.ledger.store import Ledger
from rc_arena.members.accounts import require_shared
from rc_arena.records import PolicyKey
from rc_arena.results.pairs import excluded_ids
from rc_core.errors import UserError
from rc_core.models import Identifier, Line, Model, parse, unknown
from rc_core.wire import policy_label

MAX_AMOUNT = 10_000
WEEK = timedelta(weeks=1)


@dataclass(frozen=True)
class Balance:
    """Holds one organisation's credits."""

    earned: int
    sponsored: int
    spent: int
    outstanding: dict[PolicyKey, int]  # comparisons that are paid for and not yet drawn

    @property
    def left(self) -> int:
        return self.earned + self.sponsored - self.spent


class Order(Model):
    """Asks for paid comparisons of one policy."""

    embodiment: Identifier
    policy: Line
    comparisons: Annotated[int, Field(ge=1, le=MAX_AMOUNT)]


class _Sponsorship(Model):
    organisation: Identifier
    weekly: Annotated[int, Field(ge=0, le=MAX_AMOUNT)]
    reason: Line


def read_balance(ledger: Ledger, organisation: str, now: datetime | None = None) -> Balance:
    completed = ledger.db.execute(
        """select id from states where organisation = ? and state = 'complete'
        and not (practice or simulated or scripted)""",
        [organisation],
    )
    orders = ledger.rows('orders', organisation=organisation)
    own = {(order['embodiment'], order['policy']) for order in orders}
    return Balance(
        earned=len({pair_id for (pair_id,) in completed} - excluded_ids(ledger.db)),
        sponsored=_allowance(ledger, organisation, now or datetime.now(timezone.utc)),
        spent=sum(order['comparisons'] for order in orders),
        outstanding={key: count for key, count in read_outstanding(ledger).items() if key in own},
    )


def read_outstanding(ledger: Ledger) -> dict[PolicyKey, int]:
    """A pair that is dropped does not use up an order."""
    rows = ledger.db.execute("""
        select embodiment, policy, sum(comparisons) - (
            select count(*) from states where ordered_for = policy
            and states.embodiment = orders.embodiment and state in ('open', 'complete'))
        from orders group by embodiment, policy""")
    return {(embodiment, policy): count for embodiment, policy, count in rows if count > 0}


def spend(ledger: Ledger, organisation: str, order: Order) -> Balance:
    own = ledger.rows('policies', organisation=organisation, embodiment=order.embodiment)
    if order.policy not in {
        policy_label(p['name'], p['revision']) for p in own if not p['tuned_on']
    }:
        raise NotFoundError(
            f'your organisation has no such open-track policy for {order.embodiment}'
        )
    if (left := read_balance(ledger, organisation).left) < order.comparisons:
        raise ConflictError(f'that takes {order.comparisons} credits, and you have {left}')
    ledger.append('orders', order.model_dump() | {'organisation': organisation})
    return read_balance(ledger, organisation)


def set_allowance(ledger: Ledger, organisation: str, weekly: int, reason: str) -> None:
    """Pay so many credits now and each week from now, in place of any earlier allowance."""
    if organisation not in (names := require_shared(ledger)):
        raise UserError(unknown('organisation', organisation, names))
    fields = {'organisation': organisation, 'weekly': weekly, 'reason': reason}
    ledger.append('sponsorships', parse(_Sponsorship, fields).model_dump())


def _allowance(ledger: Ledger, organisation: str, now: datetime) -> int:
    rows = ledger.rows('sponsorships', organisation=organisation)
    times = [*(datetime.fromisoformat(row['recorded_at']) for row in rows), now]
    return sum(
        row['weekly'] * (max(end - start, timedelta()) // WEEK + 1)
        for row, (start, end) in zip(rows, itertools.pairwise(times), strict=True)
    )
