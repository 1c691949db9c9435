"""Defines what a policy is given, what it returns, and how it is entered in an arena."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from rc_core.backend import Frame
from rc_core.embodiment import Embodiment, Vector
from rc_core.hands import hands_of, nominal_poses
from rc_core.poses import POSE_SIZE, Hand, PoseLayout
from rc_core.wire import hand_messages, marked_revision, policy_label, read_hands


@dataclass(frozen=True, eq=False)
class Robot:
    """Describes a site's robot. Each array has one value a joint, in the order of `joint_names`."""

    embodiment: str
    control_rate: float  # steps a second
    joint_names: tuple[str, ...]
    lower: Vector
    upper: Vector
    home: Vector  # the trial's start pose
    kinds: tuple[str, ...]  # arm, gripper, finger or base
    # The travel of this very arm, if the site knows it.
    calibrated_lower: Vector | None = None
    calibrated_upper: Vector | None = None
    # The site's safety monitor slows down whatever is faster.
    max_speed: Vector | None = None
    max_acceleration: Vector | None = None
    hands: tuple[Hand, ...] = ()  # with none, this site cannot run poses

    @classmethod
    def of(cls, embodiment: Embodiment) -> 'Robot':
        """As at a site with no limits of its own, whose arm is calibrated to its nominal travel."""
        vector, rate = embodiment.vector, embodiment.control_rate
        hands = hand_messages(hands_of(embodiment), nominal_poses(embodiment, vector('home')))
        return cls(
            embodiment=embodiment.name,
            control_rate=rate,
            joint_names=embodiment.joint_names,
            lower=vector('lower'),
            upper=vector('upper'),
            home=vector('home'),
            kinds=tuple(joint.kind for joint in embodiment.joints),
            calibrated_lower=vector('lower'),
            calibrated_upper=vector('upper'),
            max_speed=np.minimum(vector('max_speed'), vector('max_step') * rate),
            max_acceleration=vector('max_acceleration'),
            hands=read_hands(hands),
        )

    @property
    def pose_layout(self) -> PoseLayout:
        """Splits and joins the rows of a chunk of poses."""
        return PoseLayout(self.joint_names, self.hands)


@dataclass(frozen=True)
class Note:
    """Holds a line of a rollout's transcript. The arena's ledger keeps it, and no site sees it."""

    text: str
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True, eq=False)
class Observation:
    """Holds all that a policy is given for one call."""

    instruction: str
    positions: Vector  # SI; a gripper runs from 0 (closed) to 1 (open)
    images: dict[str, Frame]  # by camera: height x width x RGB, uint8
    step: int  # steps executed so far
    robot: Robot
    _: KW_ONLY
    warm_up: bool = False  # it is synthetic, and its actions are thrown away
    max_steps: int | None = None  # the task's timeout
    calls_left: int | None = None  # an agent's, this call included
    deadline: float = math.inf  # by time.monotonic(); a later reply is discarded
    record: Callable[[Note], None] = lambda _: None
    # A row for each of `robot.hands`: its measured pose in the robot's base frame. That is x, y
    # and z in metres, then a unit quaternion as x, y, z and w.
    poses: Vector = field(default_factory=lambda: np.empty((0, POSE_SIZE)))
    # With overlap: the rows of the last chunk that have not run yet, as the policy returned them.
    # The first is for this step, as the reply's first row is. None if there are no such rows.
    tail: Vector | None = None
    delay: int = 0  # how many of those are expected to run before the reply takes their place


@dataclass(frozen=True, eq=False)
class Chunk:
    """Holds the actions that a policy returns from one call."""

    actions: ArrayLike  # steps x joints, or one step; may be empty if `done`
    relative: bool = False  # arm values are steps from the measured position; others are not
    done: bool = False  # end the rollout after these steps; the operator still judges
    # A row has a pose for each of `robot.hands`, then each joint that no hand lists. If it is
    # `relative`, each pose is a shift and a turn from the measured one, along the base's axes.
    poses: bool = False


class TooLateError(TimeoutError):
    """Gives up a call at its deadline, when a policy raises it. The episode goes on."""


# It may also have the methods `reset()` and `close()`.
Policy = Callable[[Observation], ArrayLike | Chunk]


def joined_revision(*parts: str | None) -> str:
    """A team's own revision adds to what is known to differ, and never replaces it."""
    return '+'.join(filter(None, parts))


@dataclass(frozen=True)
class Entry:
    """Describes a policy to the arena. The leaderboard shows it as `name`, or `name@revision`."""

    name: str
    load: Callable[[], Policy]  # called for each slot, which must get a policy of its own
    revision: str = ''
    _: KW_ONLY
    embodiment: str
    cameras: Sequence[str] = ()  # it is drawn only for sites that have all of these
    agent: bool = False
    scripted: bool = False
    # (height, width) that the policy shrinks its frames to. They may then come halved, once or
    # more, but whole, in their own shape, and never below this size.
    image_size: tuple[int, int] | None = None
    action_space: str = 'joint_position'  # or joint_velocity, cartesian_position or _velocity
    # The hash of the demonstrations that it was tuned on. It then runs in campaigns only.
    tuned_on: str = ''
    open_source: bool = False  # your word that its weights and code are public
    overlap: bool = False  # it is asked for its next chunk while the last one still runs

    def __post_init__(self) -> None:
        object.__setattr__(self, 'revision', marked_revision(self.revision, self.overlap))

    @property
    def label(self) -> str:
        return policy_label(self.name, self.revision)
