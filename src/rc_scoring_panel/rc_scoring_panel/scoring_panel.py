"""Opens the panel in its own window, where rqt is absent."""

from contextlib import closing

from qtpy.QtCore import QSize, QTimer

from rc_runtime.process import ExitRequest, ros_node
from rc_scoring_panel.link import NODE_NAME, Link
from rc_scoring_panel.qt.display import open_application
from rc_scoring_panel.qt.panel import Panel

_WINDOW_SIZE = QSize(1280, 680)


def main() -> None:
    exit_request = ExitRequest()
    application = open_application()
    with ros_node(NODE_NAME) as node, closing(Link(node)) as link:
        panel = Panel(link)
        panel.resize(_WINDOW_SIZE)
        panel.show()

        def quit_if_asked() -> None:
            if exit_request.made:
                application.quit()

        watch = QTimer(panel)
        watch.timeout.connect(quit_if_asked)
        watch.start(100)
        application.exec()
        panel.shut_down()


if __name__ == '__main__':
    main()
