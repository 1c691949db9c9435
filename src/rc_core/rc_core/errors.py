"""Mistakes that the user can mend."""


class UserError(Exception):
    """Shown as its message alone, without a traceback."""


# A process that exits with this status is misconfigured: restarting it would not help.
EXIT_USER_ERROR = 2
