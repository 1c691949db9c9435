"""Finds what is wrong with a model's replies, and the likely reason."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rc_core.embodiment import Embodiment, Vector
from rc_core.hands import hands_of, nominal_poses
from rc_core.poses import Hand, PoseLayout
from rc_policy_sdk.policy import Robot
from rc_policy_sdk.profiles.conversion import Conversion
from rc_policy_sdk.profiles.pose_diagnosis import PoseDiagnosis
from rc_policy_sdk.profiles.pose_format import PoseFormat
from rc_policy_sdk.profiles.profile import Gripper, Profile, load_profile

GRIPPER_SCALE = '0..1 and 0..100 confused (gripper)'

_WIDE_SPAN = 50
_NOT_VELOCITIES = 'absolute positions, taken for velocities (action_space: joint_position)'
_POSITIONS = {'action_space': 'joint_position', 'velocity_step': None}


@dataclass(frozen=True, eq=False)
class Reply:
    """Holds a model's actions, and the pose that it was shown."""

    pose: Vector  # the robot's, in SI
    actions: Vector  # a row a step, in the model's units and in the order of `all`
    hand_poses: Vector | None = None  # those that it was shown, if not the nominal ones


def plain_profile(robot: Embodiment, *, poses: bool = False, relative: bool = False) -> Profile:
    """Describe a policy that works in a site's own units. Steps of joints count as positions."""
    form = PoseFormat(frame='base', rotation='quaternion_xyzw', lengths='metres', origin='robot')
    return Profile.model_construct(
        format=1,
        embodiment=robot.name,
        rate=robot.control_rate,
        units='radians',
        gripper=Gripper(closed=0, open=1),
        action_space=('cartesian_velocity' if relative else 'cartesian_position')
        if poses
        else 'joint_position',
        poses=form if poses else None,
        cameras={},
    )


def plain_pose_reply(robot: Embodiment, pose: Vector, rows: Vector) -> Reply:
    """Take the rows of a chunk of poses as a reply under `plain_profile`."""
    layout = PoseLayout(robot.joint_names, hands_of(robot))
    poses, others = layout.split(rows)
    joints = np.tile(pose, (len(rows), 1))
    joints[:, layout.others] = others
    columns = plain_profile(robot, poses=True).columns(robot.joint_names, layout.hands)
    return Reply(pose, columns.join(joints, poses)[:, columns.own])


class Diagnosis:
    """Finds faults in replies. A new pose may make a model jump, so most poses must agree."""

    def __init__(
        self,
        embodiment: Embodiment,
        profile: Profile,
        replies: Sequence[Reply],
        hands: Sequence[Hand] = (),
    ) -> None:
        """`hands` are a site's, which may have mounted its arms elsewhere."""
        hands = hands or hands_of(embodiment)
        columns = profile.columns(embodiment.joint_names, hands)
        finite = np.isfinite(np.concatenate([reply.actions for reply in replies])).all(axis=0)
        self._not_finite = [columns.names[c] for c in np.array(columns.own)[~finite]]
        self._of_poses: PoseDiagnosis | None = None
        if profile.poses and profile.sends_poses:
            # The hands' joints are taken to stay, so that what follows judges only the others.
            to_model = Conversion(profile, Robot.of(embodiment)).to_model
            parts = [columns.split(reply.actions, to_model(reply.pose)) for reply in replies]
            shown = [
                nominal_poses(embodiment, reply.pose)
                if reply.hand_poses is None
                else reply.hand_poses
                for reply in replies
            ]
            answers = [(seen, poses) for seen, (_, poses) in zip(shown, parts, strict=True)]
            self._of_poses = PoseDiagnosis(profile.poses, hands, profile.relative, answers)
            replies = [
                replace(reply, actions=joints)
                for reply, (joints, _) in zip(replies, parts, strict=True)
            ]
        self._embodiment = embodiment
        self._profile = profile
        self._arm = embodiment.mask('arm')
        self._names = embodiment.joint_names
        self._poses = np.array([reply.pose for reply in replies])
        self._firsts = np.array([reply.actions[0] for reply in replies])
        self._all = np.concatenate([reply.actions for reply in replies])
        self._largest = np.abs(self._all[:, self._arm]).max(initial=0)

    def faults(self) -> Iterator[str]:
        if self._not_finite:
            yield (
                f'values that are not finite, for {", ".join(dict.fromkeys(self._not_finite))}. '
                'Likely: normalisation by a spread of zero, or an overflow in float16'
            )
            return
        if self._of_poses:
            yield from self._of_poses.faults()
        if self._profile.action_space == 'joint_velocity':
            yield from self._velocity_faults()
        elif symptom := self._out_of_range() or self._jump():
            yield f'{symptom}. Likely: {self._misreading() or self._guess()}'
        for joint in np.flatnonzero(self._embodiment.mask('gripper')):
            yield from self._gripper_faults(int(joint))

    def plain_mistake(self) -> str:
        """What no model with this profile would answer, even to a picture that means nothing."""
        if reason := (self._of_poses and self._of_poses.plain_mistake()) or self._misreading():
            return reason
        usual = np.median(self._all, axis=0)  # so that one wild step proves nothing
        if self._profile.action_space == 'joint_velocity':
            if np.abs(usual[self._arm]).max(initial=0) > 1.5:
                return _NOT_VELOCITIES
        else:
            tiny = self._profile.units != 'radians' and 0 < self._largest <= 2 * np.pi
            if self._out_of_range() or (tiny and self._jump()):
                return self._guess()
        openings = self._positions(usual)[self._embodiment.mask('gripper')]
        return GRIPPER_SCALE if (np.abs(openings - 0.5) > 1).any() else ''

    def gripper_may_be_a_fraction(self) -> bool:
        """On a scale such as 0..100, it stays where a 0..1 gripper is when it is not shut."""
        gripper, values = self._profile.gripper, self._all[:, self._embodiment.mask('gripper')]
        wide = gripper and abs(gripper.open - gripper.closed) >= _WIDE_SPAN
        return bool(wide and ((values >= 0.25) & (values <= 1.1)).all(axis=0).any())

    def _misreading(self) -> str:
        """Another reading of the replies, if they start near the pose under it and not as is."""
        if self._profile.action_space == 'joint_velocity':
            # Near the zero pose, a small step looks like a position.
            if self._largest > 1 and self._leads(**_POSITIONS).max() <= 1:
                return _NOT_VELOCITIES
        elif self._jump():
            for reason, changes in self._other_readings():
                if self._leads(**changes).max() <= 1:
                    return reason
        return ''

    def _positions(self, actions: Vector, **changes: object) -> Vector:
        profile = self._profile.model_copy(update=changes)
        return Conversion(profile, Robot.of(self._embodiment)).unclipped(actions)

    def _leads(self, **changes: object) -> Vector:
        """Each joint's usual first move, as a share of the most that the monitor allows."""
        moves = np.median(np.abs(self._positions(self._firsts, **changes) - self._poses), axis=0)
        return np.asarray(moves * self._arm / self._embodiment.vector('max_lead'))

    def _out_of_range(self) -> str:
        """Half a range beyond its limits, where a site's monitor refuses the chunk."""
        lower, upper = self._embodiment.vector('lower'), self._embodiment.vector('upper')
        off_centre = np.abs(self._positions(self._all) - (lower + upper) / 2) / (upper - lower)
        off_centre[:, self._embodiment.mask('gripper')] = 0
        if off_centre.max() <= 1:
            return ''
        row, joint = np.unravel_index(off_centre.argmax(), off_centre.shape)
        return f'{self._names[joint]} is {self._all[row, joint]:.4g}, far outside its range'

    def _jump(self) -> str:
        leads = self._leads()
        if leads.max() <= 1:
            return ''
        joint = self._embodiment.joints[leads.argmax()]
        distance = leads.max() * joint.max_lead
        return f'a jump from the current pose: {joint.name} starts {distance:.2f} rad away'

    def _guess(self) -> str:
        largest, units = self._largest, self._profile.units
        if largest <= 1:
            return 'steps or velocities, taken for positions (action_space: joint_velocity)'
        if units == 'radians' and self._out_of_range():
            return 'degrees for radians (units: degrees)'
        if units != 'radians' and largest <= 2 * np.pi:
            return f'radians for {units} (units: radians)'
        return (
            'another joint order or frame, or percent and degrees confused. If the model only '
            'starts from another pose, give that as --pose'
        )

    def _other_readings(self) -> Iterator[tuple[str, dict[str, object]]]:
        profile = self._profile
        if profile.units != 'radians':
            yield f'radians for {profile.units} (units: radians)', {'units': 'radians'}
        elif self._largest > 2 * np.pi:  # or any jump from the zero pose would fit
            yield 'degrees for radians (units: degrees)', {'units': 'degrees'}
        if profile.signs or profile.offsets:
            plain: dict[str, object] = {'signs': {}, 'offsets': {}}
            yield 'the joint frame is converted twice, or needlessly (no signs or offsets)', plain
        elif self._embodiment.name == 'so101':
            legacy = load_profile('so101_legacy').model_dump(include={'units', 'signs', 'offsets'})
            yield "LeRobot's legacy joint frame (so101_legacy)", legacy

    def _velocity_faults(self) -> Iterator[str]:
        if reason := self._misreading():
            yield f'its "velocities" are close to the current pose. Likely: {reason}'
        elif self._largest > 2:
            yield (
                f'a velocity is {self._largest:.4g}, where -1 to 1 is expected. '
                'Likely: absolute positions, or degrees for radians'
            )

    def _gripper_faults(self, joint: int) -> Iterator[str]:
        gripper, name = self._profile.gripper, self._names[joint]
        assert gripper
        values, span = self._all[:, joint], abs(gripper.open - gripper.closed)
        ends = f'{gripper.closed:g} (closed) to {gripper.open:g} (open)'
        openings, shown = self._positions(self._firsts)[:, joint], self._poses[:, joint]
        too_wide = (np.abs(self._positions(self._all)[:, joint] - 0.5) > 1).any()
        too_narrow = span >= _WIDE_SPAN and np.abs(values).max() <= 1.5
        shown_both_ends = {0, 1} <= set(shown)
        misses_at_ends = np.abs(openings - shown)[np.isin(shown, (0, 1))]
        if too_wide or too_narrow:
            yield (
                f'{name} runs from {values.min():.4g} to {values.max():.4g}, where {ends} is '
                f'expected. Likely: {GRIPPER_SCALE}'
            )
        elif shown_both_ends and (misses_at_ends > 0.75).all():
            yield (
                f'{name} closes when it is open, and opens when it is closed. '
                f'Likely: its actions are the reverse of {ends} (gripper)'
            )
