"""Lists the signals that ask for an orderly exit."""

import signal


def exit_signals() -> list[signal.Signals]:
    """A closed terminal is one, since a robot may need parking. Under `nohup` it is not."""
    nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, *([] if nohup else [signal.SIGHUP])]
