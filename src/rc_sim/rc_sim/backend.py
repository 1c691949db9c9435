"""Offers the simulator as a driver backend: a world that keeps up with the clock, with cameras."""

import atexit
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import closing

from rc_core.backend import Connection, Frame, Reading
from rc_core.clock import now
from rc_core.embodiment import Vector, load_embodiment
from rc_core.models import Model
from rc_core.records import Task
from rc_sim.cameras import Cameras, SensorNoise
from rc_sim.roster import POLICIES
from rc_sim.task import timed_task
from rc_sim.world import World

FRAME_PERIOD = 0.1
# After a longer stall the world skips the rest, so that catching up causes no second stall.
MAX_CATCH_UP = 0.2

Publish = Callable[[Mapping[str, Frame]], None]


class SimBackend:
    """Runs the physics inside the caller's own calls, so that it needs no thread and no lock."""

    embodiments = tuple(POLICIES)

    class Options(Model):
        """Takes no options."""

    def __init__(self, connection: Connection, clock: Callable[[], float] = now) -> None:
        embodiment = connection.embodiment
        self._world = World(embodiment)
        nominal = load_embodiment(embodiment.name)  # a site's tighter limits change no travel
        self._travel = nominal.vector('lower'), nominal.vector('upper')
        self._camera_names = embodiment.cameras
        self._snapshot = self._world.snapshot()
        self._clock = clock
        self._caught_up_at = clock()
        self._closed = False
        self._wake_cameras = threading.Event()
        self._camera_thread: threading.Thread | None = None

    @property
    def task(self) -> Task:
        return timed_task(self._world.rig)

    def calibrated_range(self) -> tuple[Vector, Vector]:
        return self._travel

    def read(self) -> Reading:
        self._catch_up()
        return self._world.read()

    def command(self, positions: Vector) -> None:
        self._catch_up()
        self._world.command(positions)

    def hold(self, positions: Vector) -> None:
        self.command(positions)

    def reset_scene(self, seed: int) -> None:
        self._world.reset_scene(seed)
        self._snapshot = self._world.snapshot()
        # A rollout may start at once, and must not be shown the scene before.
        self._wake_cameras.set()

    def conditions_met(self) -> tuple[bool, ...]:
        return self._world.conditions_met()

    def stream_cameras(self, publish: Publish) -> None:
        """Raises a UserError if rendering cannot start."""
        started: Future[None] = Future()
        self._camera_thread = threading.Thread(
            target=self._film, args=(publish, started), name='cameras', daemon=True
        )
        self._camera_thread.start()
        started.result()
        # MuJoCo shuts OpenGL down at exit, which crashes a thread that is still rendering.
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._closed = True
        self._wake_cameras.set()
        if self._camera_thread:
            self._camera_thread.join()

    def _catch_up(self) -> None:
        time = self._clock()
        self._world.advance(min(time - self._caught_up_at, MAX_CATCH_UP))
        self._caught_up_at = time
        self._snapshot = self._world.snapshot()

    def _film(self, publish: Publish, started: Future[None]) -> None:
        try:
            cameras = Cameras(self._world.model, self._camera_names)
        except Exception as error:  # noqa: BLE001 - the caller waits for it, and raises it
            started.set_exception(error)
            return
        started.set_result(None)
        noise = SensorNoise()
        with closing(cameras):
            while not self._closed:
                due = now() + FRAME_PERIOD
                frames = cameras.render(self._snapshot)
                publish({name: noise.add(frame) for name, frame in frames.items()})
                self._wake_cameras.wait(due - now())
                self._wake_cameras.clear()
