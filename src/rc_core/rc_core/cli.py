"""What `colosseum` and `colosseum-policy` share."""

from typing import Any

import click

from rc_core.errors import UserError


class Group(click.Group):
    """Shows a UserError as one message, with a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
