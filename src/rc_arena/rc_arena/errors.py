"""Defines the arena's refusals, and describes an unforeseen error without naming a policy."""

import traceback

from rc_core.errors import UserError


class NotFoundError(UserError):
    """Says that there is no such assignment or ticket."""


class ConflictError(UserError):
    """Says that a request is well formed, but at odds with the ledger or the trial rules."""


class ForbiddenError(UserError):
    """Says that something belongs to another site or organisation than the token does."""


class NameTakenError(UserError):
    """Says that another journal is connected under a site's name."""


def describe(error: BaseException) -> str:
    """An error's kind and place. Its text could name a policy or quote one, so it is left out."""
    frames = traceback.extract_tb(error.__traceback__)
    kind = getattr(error, 'sqlite_errorname', type(error).__name__)
    return f'{kind} at {frames[-1].filename}:{frames[-1].lineno}' if frames else kind
