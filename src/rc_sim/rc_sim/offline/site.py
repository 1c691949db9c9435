"""Joins the safety monitor and the driver's gate to a simulated robot, as their nodes would."""

from rc_core.backend import Reading
from rc_core.embodiment import Embodiment, Vector
from rc_core.workspace import Workspace
from rc_embodiment_drivers.gate import COLLISION, Gate
from rc_safety_monitor import watchdog
from rc_safety_monitor.monitor import Command, Monitor
from rc_sim.world import World

# For the gate and the monitor to hear from the robot before anything moves.
_START_SECONDS = 0.3


class OfflineSite:
    """Steps the monitor, the gate and the world together, on a clock that counts control periods.

    It is also the gate's backend. The panel, the trial manager and the cameras count as alive.
    """

    def __init__(self, robot: Embodiment, world: World) -> None:
        self.robot = robot
        self.world = world
        self.period = 1 / robot.control_rate
        self.time = 0.0

    @classmethod
    def in_scene(
        cls, robot: Embodiment, seed: int, start_pose: Vector | None = None
    ) -> 'OfflineSite':
        """Starts a site with no limits of its own, whose robot is at home before a new scene."""
        site = cls(robot, World(robot))
        site.world.reset_scene(seed)
        site.start(robot)
        if start_pose is not None:
            site.monitor.motions.use_start_pose(start_pose)
        if not site.monitor.at_home:
            site.monitor.home()
            site.finish()
            site.world.reset_scene(seed)  # the arm may have brushed it on the way
        return site

    def start(self, limited: Embodiment, workspace: Workspace | None = None) -> None:
        """Begins with a new gate and monitor. `limited` is the robot under the site's limits."""
        self.limited, self.mounts = limited, workspace.mounts if workspace else {}
        self.gate = Gate(self, self.robot, self.now)
        self.monitor = Monitor(self.robot, limited, self.now, workspace)
        self.run(_START_SECONDS)

    def now(self) -> float:
        return self.time

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self.period)):
            self.tick()

    def finish(self) -> None:
        """Runs until the motion is over, and the robot holds."""
        while self.monitor.moving or not self.gate.settled:
            self.tick()

    def tick(self) -> None:
        self.advance()
        self._inform_monitor()
        if command := self.monitor.tick():
            self.deliver(command)

    def advance(self) -> None:
        self.time += self.period
        self.world.advance(self.period)

    def deliver(self, command: Command) -> None:
        if command.positions is None:
            self.gate.hold(command.motion)
        else:
            names, positions = self.robot.joint_names, command.positions.tolist()
            self.gate.command(command.motion, names, positions, command.slow_move)

    def read(self) -> Reading:
        return self.world.read()

    def command(self, positions: Vector) -> None:
        self.world.command(positions)

    def hold(self, positions: Vector) -> None:
        self.command(positions)

    def close(self) -> None:
        """Does nothing: a world has no connection to end."""

    def _inform_monitor(self) -> None:
        gate, monitor = self.gate, self.monitor
        positions = gate.poll()
        if positions is not None:
            monitor.watchdog.hear_joints(self.robot.joint_names, positions.tolist())
        cameras = map(watchdog.camera, self.robot.cameras)
        for source in (watchdog.PANEL, watchdog.TRIAL_MANAGER, *cameras):
            monitor.watchdog.hear(source)
        monitor.watchdog.driver_problem = gate.problem
        if gate.fault:
            monitor.driver_fault(gate.motion, gate.fault == COLLISION, gate.detail)
