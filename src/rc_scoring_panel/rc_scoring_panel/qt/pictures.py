"""Shows pictures on the screen. A view that has none says why."""

import math

from qtpy.QtCore import QPoint, QRect, QSize, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPaintEvent, QResizeEvent
from qtpy.QtWidgets import QWidget

from rc_core.backend import Frame

_GAP = 4
_USUAL_SHAPE = QSize(4, 3)


def to_picture(frame: Frame) -> QImage:
    height, width, _ = frame.shape
    pixels = frame.tobytes()
    borrowed = QImage(pixels, width, height, width * 3, QImage.Format.Format_RGB888)
    # The conversion owns its pixels, and is the format that Qt scales fastest.
    return borrowed.convertToFormat(QImage.Format.Format_RGB32)


class PictureView(QWidget):
    """Paints one picture, or the reason why there is none."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setObjectName(name)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.picture: QImage | None = None
        self.problem = self.tag = ''
        self._overlay: QImage | None = None
        self._opacity = 0.0

    def show_picture(self, picture: QImage | None, problem: str = '') -> None:
        if picture is not self.picture or problem != self.problem:
            self.picture, self.problem = picture, problem
            self.update()

    def annotate(self, tag: str, overlay: QImage | None = None, opacity: float = 0.0) -> None:
        if overlay is not self._overlay or (tag, opacity) != (self.tag, self._opacity):
            self.tag, self._overlay, self._opacity = tag, overlay, opacity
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
                if self._overlay is not None:
                    painter.setOpacity(self._opacity)
                    painter.drawImage(target, self._overlay)
                    painter.setOpacity(1)
            tag = QRect(QPoint(), painter.fontMetrics().size(0, self.tag)).adjusted(0, 0, 12, 6)
            painter.fillRect(tag, QColor('#202020'))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, self.tag)


class Tiles(QWidget):
    """Arranges views in the number of columns that shows them largest."""

    def __init__(self) -> None:
        super().__init__()
        self.views: list[PictureView] = []
        self.setMinimumSize(240, 100)

    def set_views(self, views: list[PictureView]) -> None:
        for view in self.views:
            view.hide()
            view.deleteLater()
        self.views = views
        for view in views:
            view.setParent(self)
            view.show()
        self._arrange()

    def resizeEvent(self, _: QResizeEvent) -> None:  # noqa: N802
        self._arrange()

    def _arrange(self) -> None:
        def shown_width(columns: int) -> int:
            fitted = _USUAL_SHAPE.scaled(self._cell(columns), Qt.AspectRatioMode.KeepAspectRatio)
            return fitted.width()

        for index, view in enumerate(self.views):
            columns = max(range(len(self.views), 0, -1), key=shown_width)
            cell = self._cell(columns)
            down, across = divmod(index, columns)
            view.move(across * (cell.width() + _GAP), down * (cell.height() + _GAP))
            view.resize(cell)

    def _cell(self, columns: int) -> QSize:
        rows = math.ceil(len(self.views) / columns)
        return QSize((self.width() + _GAP) // columns - _GAP, (self.height() + _GAP) // rows - _GAP)
