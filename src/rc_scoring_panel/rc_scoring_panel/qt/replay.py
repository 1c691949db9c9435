"""Plays the finished sides, side by side on one clock."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path

from qtpy.QtGui import QImage
from qtpy.QtWidgets import QWidget

from rc_core import clock
from rc_core.errors import UserError
from rc_runtime.recordings import Recording, recording_path
from rc_scoring_panel.model.states import FinishedSide, Recorder, Trial
from rc_scoring_panel.model.status import clock_words, sentence
from rc_scoring_panel.qt.pictures import PictureView, Tiles, to_picture
from rc_scoring_panel.qt.widgets import Button, Label, column, row

SKIP_SECONDS = 2.0
MOST_SKIPS = 30  # from one end of a long recording to the other
RETRY_SECONDS = 0.5
SPEEDS = (1, 2, 4)


@dataclass(frozen=True)
class _Shot:
    """Holds one frame that was read from a recording."""

    picture: QImage
    length: float  # of the whole recording, in seconds


class _SideRecording:
    """Reads one side's recording.

    Only the disk's thread touches the file; the GUI never waits for it.
    """

    def __init__(self, side: str, path: Path, disk: Executor) -> None:
        self.view = PictureView(f'replay_{side.lower()}')
        self.view.show_picture(None, 'Opening the recording…')
        self.length: float | None = None
        self._side, self._path, self._disk = side, path, disk
        self._recording: Recording | None = None
        self._reading: Future[_Shot] | None = None
        self._asked: tuple[str, float] | None = None
        self._retry_at = 0.0

    def show(self, camera: str, seconds: float) -> None:
        """Ask for one frame at a time, so a slow disk drops frames and builds no queue."""
        if self._reading and self._reading.done():
            self._take(self._reading)
            self._reading = None
        ended = self.length is not None and seconds >= self.length
        wanted = camera, min(seconds, self.length or 0.0)
        if not self._reading and wanted != self._asked and clock.now() >= self._retry_at:
            self._asked, self._reading = wanted, self._disk.submit(self._read, *wanted)
        self.view.annotate(f'{self._side} {"ended" if ended else "replays"}  ·  {camera}')

    def close(self) -> None:
        self._disk.submit(self._close_file)

    def _close_file(self) -> None:
        if self._recording:
            self._recording.close()

    def _take(self, reading: Future[_Shot]) -> None:
        try:
            shot = reading.result()
        except (UserError, OSError) as error:
            advice = 'The panel keeps trying. You can go on without the replay.'
            self.view.show_picture(None, f'{sentence(str(error))}\n{advice}')
            self._asked, self._retry_at = None, clock.now() + RETRY_SECONDS
        else:
            self.view.show_picture(shot.picture)
            self.length = shot.length

    def _read(self, camera: str, seconds: float) -> _Shot:
        recording = self._recording = self._recording or Recording(self._path)
        if camera not in recording.cameras:
            raise UserError(f'the recording has no picture from the {camera} camera')
        return _Shot(to_picture(recording.frame(camera, seconds)), recording.seconds)


class Replay(QWidget):
    """Shows the recordings, with the controls that play them."""

    def __init__(self, disk: Executor) -> None:
        super().__init__()
        self._disk = disk
        self._paths: dict[str, Path] = {}
        self._side_recordings: list[_SideRecording] = []
        self._seconds = self._ticked_at = 0.0
        self._playing = True
        self._camera = self._speed = 0
        self._tiles = Tiles()
        self._time = Label(name='replay_time', scale=1)
        self._play, self._faster = Button('replay_play'), Button('replay_speed')
        self._back, self._on = back, on = Button('replay_back'), Button('replay_on')
        camera = Button('replay_camera', 'Camera', 'C')
        self._play.clicked.connect(self._play_or_pause)
        back.clicked.connect(lambda: self._skip(-self._stride))
        on.clicked.connect(lambda: self._skip(self._stride))
        self._faster.clicked.connect(self._next_speed)
        camera.clicked.connect(self._next_camera)
        controls = QWidget()
        row(controls, self._play, back, on, self._faster, camera, self._time).setStretch(5, 1)
        column(self, self._tiles, controls).setStretch(0, 1)

    @property
    def _length(self) -> float:
        return max(
            (side_recording.length or 0.0 for side_recording in self._side_recordings), default=0.0
        )

    @property
    def _stride(self) -> float:
        return max(SKIP_SECONDS, self._length // MOST_SKIPS)

    def refresh(self, trial: Trial, recorder: Recorder, sides: Sequence[FinishedSide]) -> None:
        folder = Path(recorder.folder)
        self._load({each.side: recording_path(folder, each.rollout_id) for each in sides})
        now = clock.now()
        if self._playing:
            self._skip((now - self._ticked_at) * SPEEDS[self._speed])
        self._ticked_at = now
        for side_recording in self._side_recordings:
            side_recording.show(trial.cameras[self._camera % len(trial.cameras)], self._seconds)
        self._play.offer('Pause' if self._playing and not self._at_end() else 'Play', 'Space')
        self._back.offer(f'-{self._stride:g} s', 'Left')
        self._on.offer(f'+{self._stride:g} s', 'Right')
        self._faster.offer(f'Speed {SPEEDS[self._speed]}x', 'S')
        self._time.setText(f'{clock_words(self._seconds)} of {clock_words(self._length)}')

    def unload(self) -> None:
        self._load({})

    def _load(self, paths: dict[str, Path]) -> None:
        if paths == self._paths:
            return
        for side_recording in self._side_recordings:
            side_recording.close()
        self._paths, self._seconds, self._playing = paths, 0.0, True
        self._side_recordings = [
            _SideRecording(side, path, self._disk) for side, path in paths.items()
        ]
        self._tiles.set_views([side_recording.view for side_recording in self._side_recordings])

    def _at_end(self) -> bool:
        return self._seconds >= self._length

    def _play_or_pause(self) -> None:
        if self._at_end():
            self._seconds, self._playing = 0.0, True
        else:
            self._playing = not self._playing

    def _skip(self, seconds: float) -> None:
        self._seconds = min(max(self._seconds + seconds, 0.0), self._length)

    def _next_speed(self) -> None:
        self._speed = (self._speed + 1) % len(SPEEDS)

    def _next_camera(self) -> None:
        self._camera += 1
