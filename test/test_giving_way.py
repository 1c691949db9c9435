"""How hard DROID's arm presses under the stiff gains of its trajectory controller.

Run as a program, it prints the figures of docs/benchmarks.md.
"""

from dataclasses import replace

import numpy as np
import pytest

from harness.droid_replay import DROID, KINEMATICS, site_at
from harness.stiff_arm import StiffArm
from rc_safety_monitor.chunks import Chunk
from rc_sim.engine import mujoco
from rc_sim.scene import ROBOT, TIMESTEP
from rc_sim.world import World

HOME = DROID.vector('home')
UNYIELDING = DROID.model_copy(
    update={'response': DROID.response.model_copy(update={'stiffness': 1.0})}
)
GAP = 0.04  # m from the fingertips down to the plate
REFLEX = 40  # N


class Droids(World):
    """The arm under DROID's own controller. Like StiffArm it has no reflex, so a push goes on."""

    def read(self):
        return replace(super().read(), collision='')


class Press:
    """An arm above a plate that the guard knows nothing of. Forces are means over a step."""

    def __init__(self, arm=StiffArm, robot=DROID):
        self.site = site = site_at(HOME, robot, arm)
        self.model, self.data = model, data = site.world.model, site.world.data
        self.plate = plate = model.geom('table')
        model.geom_contype[model.geom_bodyid < model.body('hand').id] = 0
        model.geom('cube').contype = model.geom('cube').conaffinity = 0
        hand = np.flatnonzero(model.geom_contype == ROBOT)
        clear = min(mujoco.mj_geomDistance(model, data, geom, plate.id, 2, None) for geom in hand)
        plate.pos[2] += clear - GAP
        # Its bounding boxes were worked out for the table's first place.
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        self._advance, site.world.advance = site.world.advance, self._advance_and_weigh
        self.aim = np.append(KINEMATICS.poses(HOME)[0], 1.0)
        self.row, self.forces, self.path, self.commands = HOME, [], [], []
        site.monitor.arm('rollout', 800)

    def _advance_and_weigh(self, seconds):
        forces, wrench = [], np.empty(6)
        for _ in range(round(seconds / TIMESTEP)):
            self._advance(TIMESTEP)
            forces.append(0.0)
            for contact in range(self.data.ncon):
                mujoco.mj_contactForce(self.model, self.data, contact, wrench)
                forces[-1] += wrench[0]
        self.forces.append(np.mean(forces))
        self.path.append(self.data.body('hand').xpos.copy())

    def move(self, shift, speed, mode='position', stay=2.0):
        """Move the target by this many metres at this speed, and then leave it there."""
        steps = np.linalg.norm(shift) / speed * DROID.control_rate
        shares = np.minimum(np.arange(1, steps + stay * DROID.control_rate) / steps, 1)
        aims = self.aim + np.outer(shares, [*shift, 0, 0, 0, 0, 0])
        rows = KINEMATICS.solve(aims, self.row, steps=False).rows
        self.aim, self.row = aims[-1], rows[-1]
        for row in rows:
            self.send(row if mode == 'position' else row - self.pose * DROID.mask('arm'), mode)
        return self

    def down(self, depth, speed, mode='position'):
        return self.move([0, 0, -GAP - depth], speed, mode)

    def send(self, row, mode='position'):
        site = self.site
        step = site.monitor.report()['steps']
        site.monitor.receive(Chunk('rollout', mode, DROID.joint_names, row, step, site.time))
        site.tick()
        self.commands.append(site.world.read().goal)

    @property
    def pose(self):
        return self.site.world.read().positions


@pytest.mark.parametrize('depth', [0.02, 0.04])
def test_a_target_inside_an_object_presses_as_droids_own_controller_does(depth):
    soft, ours = Press(Droids).down(depth, 0.05), Press().down(depth, 0.05)
    assert ours.forces[-10:] == pytest.approx(soft.forces[-10:], rel=0.2)
    assert max(ours.forces) < REFLEX < Press(robot=UNYIELDING).down(depth, 0.05).forces[-1]


def test_steps_toward_that_target_press_no_harder():
    ours = Press().down(0.04, 0.05, 'step')
    assert 15 < min(ours.forces[-10:]) <= max(ours.forces[-10:]) < 30
    assert max(ours.forces) < REFLEX


def test_it_goes_on_giving_way_while_the_policy_thinks():
    press = Press().down(0.04, 0.05)
    force = press.forces[-1]
    press.site.run(1.5)
    assert press.forces[-20:] == pytest.approx([force] * 20, abs=2)


def test_a_pressing_hand_slides_as_far_as_droids():
    slid = []
    for arm in (Droids, StiffArm):
        press = Press(arm).down(0.02, 0.05).move([0, 0.15, 0], 0.1, stay=0.6)
        slid.append(press.path[-1][1])
        assert max(press.forces) < REFLEX
    assert slid[1] == pytest.approx(slid[0], abs=0.015)


def test_an_arm_that_comes_free_goes_to_its_target_and_no_further():
    press = Press().down(0.04, 0.05)
    press.plate.pos[2] = -0.5
    press.site.run(1.5)
    assert press.pose == pytest.approx(press.row, abs=0.002)
    assert np.array(press.path)[:, 2].min() > press.aim[2] - 0.002


@pytest.mark.parametrize('mode', ['position', 'step'])
def test_a_free_arm_gets_the_same_commands_as_if_it_could_not_give_way(mode):
    commands = []
    for robot in (DROID, UNYIELDING):
        press = Press(robot=robot).move([0.1, 0.2, 0.1], 0.3, mode, stay=0.5)
        commands.append(press.move([0, -0.3, -0.1], 0.2, mode, stay=1).commands)
    assert np.array(commands[0]) == pytest.approx(np.array(commands[1]), abs=1e-3)


def test_the_inertia_of_wild_motion_is_not_taken_for_contact():
    random = np.random.default_rng(4)
    targets = random.uniform(DROID.vector('lower'), DROID.vector('upper'), (8, 8))
    commands = []
    for robot in (DROID, UNYIELDING):
        press = Press(robot=robot)
        press.plate.pos[2] = -0.5
        for target in targets.repeat(10, axis=0):
            press.send(target)
        commands.append(np.array(press.commands))
    assert commands[0] == pytest.approx(commands[1], abs=1e-3)


def test_an_arm_that_is_driven_on_into_an_obstacle_is_still_stopped():
    press = Press()
    press.model.joint('joint1').range[1] = 0.1
    for _ in range(40):
        press.send(HOME + np.eye(8)[0])
    assert 'joint1 did not follow' in press.site.monitor.stop_reason


if __name__ == '__main__':
    arms = {"DROID's": (Droids, DROID), 'unyielding': (StiffArm, UNYIELDING), 'ours': ()}
    for depth in (0.02, 0.04):
        for speed in (0.02, 0.05, 0.1, 0.2):
            forces = {name: Press(*arm).down(depth, speed).forces for name, arm in arms.items()}
            figures = (f'{name} {max(f):.0f} / {f[-1]:.0f}' for name, f in forces.items())
            print(f'{depth} m deep, at {speed} m/s. Peak / lasting force in N:', *figures, sep='  ')
