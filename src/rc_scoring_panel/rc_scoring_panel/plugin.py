"""Offers the panel as an rqt plugin."""

import os
from typing import Any

import rclpy
from rqt_gui_py.plugin import Plugin

from rc_scoring_panel.link import NODE_NAME, Link

# rqt sets QT_API to 'pyqt', which QtPy refuses. Without it, QtPy takes the binding that rqt loaded.
os.environ.pop('QT_API', None)

from rc_scoring_panel.qt.panel import Panel


class ScoringPanelPlugin(Plugin):  # type: ignore[misc]
    """Puts the panel in rqt's window, with a node of its own."""

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName('ScoringPanelPlugin')
        # rqt's node is shared by all plugins, and spun by a MultiThreadedExecutor: another plugin's
        # callback could hold up the safety state, and entities destroyed under that executor can
        # end its thread. A node of our own is spun on one thread, and takes its entities with it.
        self._node = rclpy.create_node(NODE_NAME, namespace=context.node.get_namespace())
        self._link = Link(self._node)
        self._panel = Panel(self._link)
        # rqt's first window is 600 by 450, which leaves no room to read the safety state.
        self._panel.setMinimumSize(1100, 600)
        context.add_widget(self._panel)

    def shutdown_plugin(self) -> None:
        self._panel.shut_down()
        self._link.close()
        self._node.destroy_node()
