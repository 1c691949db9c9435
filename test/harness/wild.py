"""Runs wild rollouts and homing through the monitor and the driver's gate, on a simulated robot."""

from dataclasses import dataclass, replace

import numpy as np

from harness.contacts import WatchedWorld
from harness.offline_loop import OfflineLoop
from rc_core.embodiment import load_embodiment
from rc_core.errors import UserError
from rc_core.workspace import Box, Workspace

# For each robot: a post, and a shelf one centimetre thick. Both are within its reach.
BOXES = {
    'so101': [((0.12, 0.14, 0), (0.16, 0.18, 0.3)), ((0.05, -0.35, 0.2), (0.3, -0.12, 0.21))],
    'droid': [((0.3, 0.3, 0), (0.36, 0.36, 0.8)), ((0.1, -0.8, 0.5), (0.7, -0.3, 0.51))],
    'yam': [((0.38, -0.03, 0), (0.44, 0.03, 0.6)), ((-0.2, 0.48, 0.3), (0.4, 0.8, 0.31))],
    'g1': [((0.38, -0.03, -0.03), (0.44, 0.03, 0.5)), ((-0.3, 0.42, 0.3), (0.1, 0.7, 0.31))],
}


def keep_out(name):
    corners = zip(('post', 'shelf'), BOXES[name], strict=True)
    return {label: Box(lower=lower, upper=upper) for label, (lower, upper) in corners}


def _no_lags(robot, seed):
    return np.zeros(len(robot.joints))


def one_slow_joint(robot, seed, seconds=0.15):
    """The second or the third joint lags."""
    lags = _no_lags(robot, seed)
    lags[1 + seed % 2] = seconds
    return lags


def uneven_joints(robot, seed, seconds=0.3):
    """Each arm joint has a lag of its own, up to this."""
    random = np.random.default_rng([seed, 1])
    return robot.mask('arm') * random.uniform(0, seconds, len(robot.joints))


class WatchedSite(OfflineLoop):
    """A simulated robot in its workspace, whose true contacts are watched."""

    def __init__(self, name, *, guarded=True, boxes=True, cube=True, limits=None, lags=None):
        """`lags(robot, seed)` gives the seconds by which each servo follows more slowly."""
        robot = load_embodiment(name)
        boxes = keep_out(name) if boxes else {}
        world = WatchedWorld(robot, boxes.values(), cube=cube)
        super().__init__(robot if guarded else robot.model_copy(update={'shape': None}), world)
        self._workspace = Workspace(surface=robot.shape.surface, keep_out=boxes)
        self._limited = robot.tightened(limits or {}).standing_still()
        self._lags_for = lags or _no_lags
        self.restart()

    def restart(self, pose=None, seed=0):
        self.world.restart(pose, seed)
        self.time, self.reported = 0.0, ''
        self.lags = self._lags_for(self.robot, seed)
        self._goal = self._setpoint = self.world.read().positions
        self.start(self._limited, self._workspace)

    def read(self):
        reading = self.world.read()
        self.reported = self.reported or reading.collision
        # A slow servo has still taken its command.
        return replace(reading, goal=self._goal)

    def command(self, positions):
        self._goal = positions

    hold = command

    def advance(self):
        left = self.lags / (self.period + self.lags)
        self._setpoint = self._goal + left * (self._setpoint - self._goal)
        self.world.command(self._setpoint)
        super().advance()


def _anywhere(robot, random):
    return np.where(robot.mask('base'), 0, random.uniform(*map(robot.vector, ('lower', 'upper'))))


def _jump(site, random):
    """A pose anywhere in the limits, for a second."""
    return np.tile(_anywhere(site.robot, random), (int(site.robot.control_rate), 1)), 'position'


def _unnormalised(site, random):
    """A model's output that nobody scaled."""
    robot = site.robot
    row = random.uniform(-1, 1, len(robot.joints))
    return np.tile(row.clip(robot.vector('lower'), robot.vector('upper')), (16, 1)), 'position'


def _wander(site, random):
    """Smooth and confused."""
    robot, here = site.robot, site.monitor.watchdog.measured
    there = here + random.normal(0, 0.5, len(here))
    there = there.clip(robot.vector('lower'), robot.vector('upper'))
    return np.linspace(here, there, int(robot.control_rate)), 'position'


def _shake(site, random):
    """A new pose every few steps."""
    return np.tile(_anywhere(site.robot, random), (random.integers(1, 9), 1)), 'position'


def _steps(site, random):
    """Steps from the measured pose, in one direction for a second."""
    robot = site.robot
    step = random.uniform(-0.1, 0.1, len(robot.joints))
    row = np.where(robot.mask('arm'), step, _anywhere(robot, random))
    return np.tile(row, (int(robot.control_rate), 1)), 'step'


POLICIES = (_jump, _unnormalised, _wander, _shake, _steps)


@dataclass(frozen=True)
class Outcome:
    touched_itself: set
    touched_box: bool
    table_speed: float | None  # the fastest at which it met the table, if it did
    reported: str  # the simulator's own collision report
    stop: str
    refusal: str = ''
    at_home: bool = False

    @classmethod
    def of(cls, site, refusal=''):
        world = site.world
        speed = max(world.table_speeds, default=None)
        ending = site.reported, site.monitor.stop_reason, refusal, site.monitor.at_home
        return cls(world.touched_itself, world.touched_box, speed, *ending)


def wild_rollout(site, seed, seconds):
    """One of the policies runs from home. Every other rollout is disarmed at a random moment."""
    random = np.random.default_rng(seed)
    policy = POLICIES[seed % len(POLICIES)]
    steps = round(seconds * site.robot.control_rate)
    site.restart(seed=seed)
    site.monitor.arm('wild', steps)
    cut_at = random.integers(steps * 3 // 4, steps) if seed % 2 else steps
    while site.monitor.moving:
        if site.monitor.report()['steps'] >= cut_at:
            site.monitor.disarm('wild')
        elif site.wants_chunk and random.random() < 0.6:  # else the policy is still thinking
            site.send(*policy(site, random))
        site.tick()
    site.finish()
    return Outcome.of(site)


def home_from_clear_pose(site, seed):
    """Home from a pose that touches nothing. Every other one has a hand near the table."""
    random = np.random.default_rng(seed)
    world = site.world
    hands = [world.model.body(name).id for name in world.rig.fingers]
    while True:
        pose = _anywhere(site.robot, random)
        world.restart(pose)
        low = world.data.xpos[hands, 2].min() < 0.15
        if (low or seed % 2) and not world.look():
            # It must still be clear once it hangs in its servos.
            site.restart(pose)
            if not (world.look() or world.table_speeds):
                break
    world.forget()
    try:
        site.monitor.home()
    except UserError as error:
        return Outcome.of(site, str(error))
    site.finish()
    return Outcome.of(site)
