"""Shows live pictures, with earlier ones over them while a scene or a camera is put back."""

from concurrent.futures import Executor, Future
from typing import Any

from qtpy.QtGui import QImage
from qtpy.QtWidgets import QWidget

from rc_runtime.images import to_rgb
from rc_scoring_panel.link import Link
from rc_scoring_panel.model import scenes
from rc_scoring_panel.model.states import Recorder, Trial, resets_scene
from rc_scoring_panel.model.status import capitalised
from rc_scoring_panel.qt.pictures import PictureView, Tiles, to_picture
from rc_scoring_panel.qt.widgets import Button, Label, column, row

_NO_PICTURE = 'No live picture: the camera is silent. Check its cable and its power.'
_OVERLAYS = (
    (0.5, '{} lies over the live picture. Move things until nothing shows double.'),
    (1.0, '{} is shown alone: it is NOT live.'),
    (0.0, 'This is the live picture alone.'),
)


class Cameras(QWidget):
    """Shows one tile for each camera."""

    def __init__(self, link: Link, disk: Executor) -> None:
        super().__init__()
        self._link = link
        self._disk = disk
        self._names: tuple[str, ...] = ()
        self._messages: dict[str, Any] = {}
        self._paths: list[str] = []
        self._reads: list[Future[QImage | None]] = []
        self._overlay = 0
        self._tiles = Tiles()
        self._caption = Label(name='overlay_caption')
        switch = Button('overlay', 'Overlay', 'O')
        switch.clicked.connect(self._next_overlay)
        self._controls = QWidget()
        self._controls.hide()
        row(self._controls, switch, self._caption).setStretch(1, 1)
        column(self, self._tiles, self._controls).setStretch(0, 1)

    def refresh(self, trial: Trial | None, recorder: Recorder | None) -> None:
        """Show the newest pictures. Without a recorder, nothing is laid over them."""
        if trial:
            self._watch(tuple(trial.cameras))
        resetting = recorder if trial and recorder and resets_scene(trial, recorder) else None
        shares = list(resetting.scene_difference) if resetting else []
        what, paths = '', []
        if resetting:
            what, paths = scenes.reference_name(resetting), list(resetting.reference)
        elif trial and recorder and (shifts := scenes.shifts(trial, recorder)):
            what = "the shifted camera's earlier picture"
            paths = [shifts[name].picture if name in shifts else '' for name in self._names]
        frames = self._earlier_frames(paths)
        opacity, caption = _OVERLAYS[self._overlay]
        if any(frame is not None and frame.isNull() for frame in frames):
            caption = '{} cannot be read on this computer. Go by the numbers.'
        self._caption.setText(caption.format(capitalised(what)))
        self._controls.setVisible(bool(paths))
        for index, (name, view) in enumerate(zip(self._names, self._tiles.views, strict=True)):
            self._show_live(name, view)
            tag = f'{name}: {shares[index]:.1%} differs' if index < len(shares) else name
            view.annotate(tag, frames[index] if index < len(frames) else None, opacity)

    def _watch(self, names: tuple[str, ...]) -> None:
        if names != self._names:
            self._names, self._messages = names, {}
            self._link.watch_cameras(names)
            self._tiles.set_views([PictureView(f'camera_{name}') for name in names])

    def _show_live(self, name: str, view: PictureView) -> None:
        message = self._link.image(name)
        if message is None:
            view.show_picture(None, _NO_PICTURE)
        elif message is not self._messages.get(name):
            try:
                view.show_picture(to_picture(to_rgb(message)))
            except ValueError as error:
                problem = f"The picture cannot be read: {error}. Change the camera's settings."
                view.show_picture(None, problem)
        self._messages[name] = message

    def _earlier_frames(self, paths: list[str]) -> list[QImage | None]:
        """Return each camera's earlier picture, or None if it has none or that is being read."""
        if paths != self._paths:
            self._paths, self._overlay = paths, 0
            self._reads = [self._disk.submit(_read, path) for path in paths]
        return [frame.result() if frame.done() else None for frame in self._reads]

    def _next_overlay(self) -> None:
        self._overlay = (self._overlay + 1) % len(_OVERLAYS)


def _read(path: str) -> QImage | None:
    return QImage(path) if path else None
