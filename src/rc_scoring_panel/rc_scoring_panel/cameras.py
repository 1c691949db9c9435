"""Live pictures. A camera without a fresh, readable frame says so instead."""

import math
from typing import Any

from qtpy.QtCore import QPoint, QRect, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPaintEvent
from qtpy.QtWidgets import QGridLayout, QWidget

from rc_runtime.images import to_rgb
from rc_scoring_panel.link import Link

_NO_PICTURE = 'No live picture: the camera is silent.'


class CameraView(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setObjectName(f'camera_{name}')
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.name = name
        self.picture: QImage | None = None
        self.problem = _NO_PICTURE
        self._message: Any = None

    def show_image(self, message: Any) -> None:
        if message is self._message:
            return
        self._message = message
        self.picture, self.problem = None, _NO_PICTURE
        if message is not None:
            try:
                self.picture, self.problem = _to_picture(message), ''
            except ValueError as error:
                self.problem = f'The picture cannot be read: {error}.'
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:  # noqa: N802
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor('#202020'))
            painter.setPen(QColor('white'))
            if self.picture is None:
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(12, 12, -12, -12), flags, self.problem)
            else:
                size = self.picture.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
                target = QRect(QPoint(), size)
                target.moveCenter(self.rect().center())
                painter.drawImage(target, self.picture)
            tag = QRect(QPoint(), painter.fontMetrics().size(0, self.name)).adjusted(0, 0, 12, 6)
            painter.fillRect(tag, QColor('#202020'))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, self.name)


class Cameras(QWidget):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self._views: list[CameraView] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.setMinimumSize(240, 180)

    def watch(self, names: tuple[str, ...]) -> None:
        if names == tuple(view.name for view in self._views):
            return
        self._link.watch_cameras(names)
        for view in self._views:
            self._grid.removeWidget(view)
            view.deleteLater()
        self._views = [CameraView(name) for name in names]
        columns = math.ceil(math.sqrt(len(names)))
        for index, view in enumerate(self._views):
            self._grid.addWidget(view, *divmod(index, columns))

    def refresh(self) -> None:
        for view in self._views:
            view.show_image(self._link.image(view.name))


def _to_picture(message: Any) -> QImage:
    frame = to_rgb(message)
    height, width, _ = frame.shape
    pixels = frame.tobytes()
    borrowed = QImage(pixels, width, height, width * 3, QImage.Format.Format_RGB888)
    # The conversion owns its pixels, and is the format that Qt scales fastest.
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)
