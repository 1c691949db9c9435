"""Refusals, and how an unforeseen error is told without naming a policy."""

import traceback

from rc_core.errors import UserError


class NotFoundError(UserError):
    """There is no such assignment or ticket."""


class ConflictError(UserError):
    """Well formed, but at odds with the ledger or the trial rules."""


class ForbiddenError(UserError):
    """It belongs to another site or organisation than the token does."""


class NameTakenError(UserError):
    """Another journal is connected under a site's name."""


def describe(error: BaseException) -> str:
    """An error's kind and place. Its text could name a policy or quote one, so it is left out."""
    frames = traceback.extract_tb(error.__traceback__)
    kind = getattr(error, 'sqlite_errorname', type(error).__name__)
    return f'{kind} at {frames[-1].filename}:{frames[-1].lineno}' if frames else kind
