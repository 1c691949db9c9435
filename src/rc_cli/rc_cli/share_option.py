"""Reads a share from the command line, as 0.05, 5 or 5%."""

from typing import Any

import click


class Share(click.types.FloatParamType):
    """Takes a share from 0 to 1. A number above 1, or with a percent sign, is a percentage."""

    name = 'share'

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip()
        try:
            number = float(text.removesuffix('%'))
        except ValueError:
            self.fail(f'{text!r} is not a number such as 0.05 or 5%.', param, ctx)
        share = number / 100 if text.endswith('%') or number > 1 else number
        if not 0 <= share <= 1:
            self.fail(f'{text} is not from 0 to 100%.', param, ctx)
        return share
