"""Loads results and shows them, for every command that needs to."""

from rc_cli.output.fine_tune_tables import show_finetune
from rc_cli.output.loading import load
from rc_cli.output.tables import show_boards

__all__ = ['load', 'show_boards', 'show_finetune']
