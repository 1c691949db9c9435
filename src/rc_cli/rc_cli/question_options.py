"""Defines the options that state a question, for `compare`, `question ask` and a lab file."""

from collections.abc import Sequence

import click

from rc_cli.share_option import Share
from rc_core.errors import UserError
from rc_ranking import Question, ResultsError
from rc_ranking.comparison.measures import Measure
from rc_ranking.comparison.question import Asks

DEFAULT_MARGIN = 0.1

time_limit_option = click.option(
    '--time-limit', type=float, metavar='SECONDS', help='For --on time: what a failure counts as.'
)
margin_option = click.option(
    '--margin', type=Share(), help='A difference too small to matter, as 0.05 or 5%.'
)
threshold_option = click.option(
    '--threshold', type=Share(), help="Test one policy's mean against this."
)


def what_is_asked(policies: Sequence[str], *, no_worse: bool) -> Asks:
    if len(policies) == 2:
        return 'no-worse' if no_worse else 'better'
    return 'rate' if len(policies) == 1 else 'best'


def state_question(
    policies: tuple[str, ...],
    *,
    no_worse: bool,
    margin: float | None,
    threshold: float | None,
    on: str | None,
    time_limit: float | None,
) -> tuple[Question, Measure]:
    """Fill in the defaults of a question that is asked before its trials."""
    if no_worse and (len(policies) != 2 or not margin):
        raise UserError('"no worse" takes two policies, the new one first, and a margin')
    if margin is None:
        margin = DEFAULT_MARGIN if threshold is None else 0
    if len(policies) == 1 and not margin and threshold is None:
        raise UserError("one policy's rate needs a margin above 0, or a threshold")
    try:
        return (
            Question(what_is_asked(policies, no_worse=no_worse), policies, margin, threshold),
            Measure(on or ('success' if len(policies) == 1 else 'progress'), time_limit),
        )
    except ResultsError as error:
        raise UserError(str(error)) from None
