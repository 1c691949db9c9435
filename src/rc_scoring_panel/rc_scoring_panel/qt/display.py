"""Starts Qt, or says why it cannot open a window."""

import ctypes
import os
import sys
from pathlib import Path

from qtpy.QtCore import QLibraryInfo, QtMsgType, qInstallMessageHandler
from qtpy.QtWidgets import QApplication

from rc_core.errors import EXIT_USER_ERROR


def open_application() -> QApplication:
    """Without a usable display, the process ends as for a UserError."""
    previous = qInstallMessageHandler(_exit_if_fatal)
    application = QApplication(sys.argv[:1])
    qInstallMessageHandler(previous)
    return application


def _exit_if_fatal(kind: QtMsgType, _: object, message: str) -> None:
    # Qt aborts as soon as this returns, and no exception can pass through it.
    if kind == QtMsgType.QtFatalMsg:
        print(f'The scoring panel cannot open: {_cause()}', file=sys.stderr, flush=True)
        os._exit(EXIT_USER_ERROR)


def _cause() -> str:
    """Find the real cause: Qt's own message blames libxcb-cursor0, whatever went wrong."""
    platform = os.environ.get('QT_QPA_PLATFORM')
    if platform and platform != 'xcb':
        return f'Qt cannot start the platform {platform!r}, which QT_QPA_PLATFORM names.'
    display = os.environ.get('DISPLAY')
    if not display:
        return 'there is no display (DISPLAY is not set). Run it on a desktop.'
    plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
    try:
        ctypes.CDLL(str(plugins / 'platforms' / 'libqxcb.so'))
    except OSError as error:
        return (
            f"Qt's xcb plugin lacks a system library ({error}). Install it: on Debian and Ubuntu, "
            'libxcb-cursor.so.0 is in the package libxcb-cursor0, and the others are named alike.'
        )
    return f'the display {display!r}, which DISPLAY names, does not answer or refuses this user.'
