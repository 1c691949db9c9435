"""Loading results and showing boards, for every command that needs to."""

from rc_cli.results.loading import load
from rc_cli.results.tables import show_boards

__all__ = ['load', 'show_boards']
