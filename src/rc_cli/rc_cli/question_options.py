"""Defines the options that state a question, for `compare` and `question ask`."""

from collections.abc import Sequence

import click

from rc_cli.share_option import Share
from rc_ranking.comparison.question import Asks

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
