"""Defines the error for mistakes that the user can mend."""


class UserError(Exception):
    """Reports a user's mistake. It is shown as its message alone, without a traceback."""


# A process that exits with this status is misconfigured: restarting it would not help.
EXIT_USER_ERROR = 2
