"""Counts a shared arena's credits: earned by evaluating, spent on one's own comparisons."""

import itertools
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field

from rc_arena import clock
from rc_arena.errors import ConflictError, NotFoundError
from rc_arena.ledger import orders
from rc_arena.ledger.orders import MAX_AMOUNT, Order
from rc_arena.ledger.policies import read_policy
from rc_arena.ledger.store import Ledger
from rc_arena.members.accounts import require_shared
from rc_arena.records import PolicyKey
from rc_core.errors import UserError
from rc_core.models import Line, Model, parse, unknown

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


class _Sponsorship(Model):
    """Validates a weekly grant of credits, and its reason."""

    weekly: Annotated[int, Field(ge=0, le=MAX_AMOUNT)]
    reason: Line


def read_balance(ledger: Ledger, organisation: str, now: datetime | None = None) -> Balance:
    placed = orders.read_orders(ledger, organisation)
    own = {(order.embodiment, order.policy) for order in placed}
    outstanding = orders.read_outstanding(ledger)
    return Balance(
        earned=orders.count_earned(ledger, organisation),
        sponsored=_allowance(ledger, organisation, now or clock.now()),
        spent=sum(order.comparisons for order in placed),
        outstanding={key: count for key, count in outstanding.items() if key in own},
    )


def spend(ledger: Ledger, organisation: str, order: Order) -> Balance:
    entry = read_policy(ledger, (order.embodiment, order.policy))
    if entry is None or entry.organisation != organisation or entry.tuned_on:
        raise NotFoundError(
            f'your organisation has no such open-track policy for {order.embodiment}'
        )
    if (left := read_balance(ledger, organisation).left) < order.comparisons:
        raise ConflictError(f'that takes {order.comparisons} credits, and you have {left}')
    orders.add_order(ledger, organisation, order)
    return read_balance(ledger, organisation)


def set_allowance(ledger: Ledger, organisation: str, weekly: int, reason: str) -> None:
    """Pay so many credits now and each week from now, in place of any earlier allowance."""
    if organisation not in (names := require_shared(ledger)):
        raise UserError(unknown('organisation', organisation, names))
    checked = parse(_Sponsorship, {'weekly': weekly, 'reason': reason})
    orders.add_allowance(ledger, organisation, checked.weekly, checked.reason)


def _allowance(ledger: Ledger, organisation: str, now: datetime) -> int:
    allowances = orders.read_allowances(ledger, organisation)
    periods = itertools.pairwise([*(allowance.start for allowance in allowances), now])
    return sum(
        allowance.weekly * (max(end - start, timedelta()) // WEEK + 1)
        for allowance, (start, end) in zip(allowances, periods, strict=True)
    )
