"""Drives the Unitree G1: arms and waist on arm_sdk, Dex3 hands, and the base by its own gait."""

import os
import socket
import threading
import time
from contextlib import ExitStack
from typing import Literal

import numpy as np
from pydantic import Field

from rc_core.backend import Connection, Reading, RobotError
from rc_core.clock import now
from rc_core.embodiment import Vector
from rc_core.errors import UserError
from rc_core.files import state_folder
from rc_core.models import Model
from rc_embodiment_drivers.backends.vendor import claim_device, require_embodiment, vendor_imports

INSTALL = (
    "'cyclonedds>=0.10.2'",
    # Its own requirements would add a second OpenCV. Only an editable install has its CRC library.
    "--no-deps -e 'git+https://github.com/unitreerobotics/unitree_sdk2_python"
    "@37116c521f1588482e238d8450e471ba78ab9863#egg=unitree_sdk2py'",
)
STREAM_PERIOD = 0.02
CONNECT_TIMEOUT = 5.0
# Seconds over which arm_sdk's weight takes the arms from the robot's controller, and returns them.
TAKE_OVER_TIME = 1.0
RELEASE_TIME = 5.0


class UnitreeBackend:
    """Drives a G1's upper body and hands, and asks its gait for a velocity.

    It sends nothing until the first command. The robot's own controller always keeps the legs.
    """

    embodiments: tuple[str, ...] = ('g1',)
    sag = 0.06  # no torque carries the torso at the waist, or a load in the hand

    class Options(Model):
        """Says where the robot is on the network, and how its right hand is wired."""

        interface: str = Field(
            description='The network interface that is cabled to the robot.', examples=['enp2s0']
        )
        domain: int = Field(
            0, ge=0, le=232, description="The robot's DDS domain. ros_domain_id must be another."
        )
        right_hand_first_finger: Literal['middle', 'index'] = Field(
            'middle', description="Which finger the right hand's motors 3 and 4 bend."
        )

    def __init__(self, connection: Connection) -> None:
        embodiment, options = connection.embodiment, connection.options
        require_embodiment('unitree', self.embodiments, embodiment)
        with vendor_imports(*INSTALL):
            from rc_embodiment_drivers.backends import unitree_parts as parts
        _check_network(options)
        self._claim = ExitStack()
        if not connection.read_only:
            self._claim.enter_context(claim_device(f'{options.interface}, domain {options.domain}'))
        participant = parts.join(options.interface, options.domain)
        self._read_only = connection.read_only
        self._body = parts.Body(participant, connection)
        self._parts = [
            self._body,
            parts.Hand(participant, connection, 'left', 'middle'),
            parts.Hand(participant, connection, 'right', options.right_hand_first_finger),
        ]
        self._base = embodiment.mask('base')
        # Exists while a driver has the arms. If one dies, the robot may keep its last weight, and a
        # ramp from zero would then throw the arms to the robot's own pose.
        self._marker = state_folder() / f'g1-arms-taken-{options.interface}-{options.domain}'
        self._engaged = self._releasing = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name='arm_sdk', daemon=True)
        self._thread.start()
        self._await_robot(options)
        self._legs = None if self._read_only else parts.Legs()

    def read(self) -> Reading:
        # The robot reports no velocity of its base, so the one in force stands in for it.
        positions = np.zeros(len(self._base))
        if self._legs:
            positions[self._base] = self._legs.velocity
        with ExitStack() as each_even_if_one_fails:
            for part in reversed(self._parts):
                each_even_if_one_fails.callback(part.read_into, positions)
        overheated = tuple(joint for part in self._parts for joint in part.heat.overheated)
        goal = positions.copy()
        for part in self._parts:
            goal[part.joints] = part.stream.goal() if self._engaged else part.stream.trusted()
        return Reading(positions, overheated=overheated, goal=goal)

    def command(self, positions: Vector) -> None:
        self._move(positions)
        assert self._legs
        self._legs.walk(positions[self._base])

    def hold(self, positions: Vector) -> None:
        if self._legs:
            self._legs.stop()
        self._move(positions)

    def close(self) -> None:
        if self._legs:
            self._legs.close()
        if self._engaged:
            self._releasing = True
            deadline = now() + 2 * RELEASE_TIME
            while self._body.weight > 0 and now() < deadline:
                time.sleep(STREAM_PERIOD)
            # Nothing follows the last message, so give it the time to arrive.
            time.sleep(5 * STREAM_PERIOD)
            if self._body.weight == 0:
                self._marker.unlink(missing_ok=True)
        self._disconnect()

    def _disconnect(self) -> None:
        self._closing.set()
        self._thread.join()
        self._claim.close()

    def _await_robot(self, options: Options) -> None:
        deadline = now() + CONNECT_TIMEOUT
        while silent := [part.name for part in self._parts if not part.stream.fresh]:
            if now() > deadline:
                self._disconnect()
                raise UserError(
                    f'no signal from {" or ".join(silent)} on {options.interface}, DDS domain '
                    f'{options.domain}. Switch the robot on, check its cable and both Dex3 hands, '
                    'and give that interface an address in 192.168.123.0/24'
                )
            time.sleep(STREAM_PERIOD)

    def _move(self, positions: Vector) -> None:
        if self._read_only:
            raise RobotError('the robot was opened only to be read')
        with ExitStack() as each_even_if_one_fails:
            for part in self._parts:
                if not self._engaged:
                    part.stream.settle()
                each_even_if_one_fails.callback(part.stream.move, positions[part.joints])
        if not self._engaged:
            self._body.weight = float(self._marker.exists())
            try:
                self._marker.parent.mkdir(parents=True, exist_ok=True)
                self._marker.touch()
            except OSError as error:
                raise RobotError(f'{self._marker}: {error.strerror}') from None
            self._engaged = True

    def _run(self) -> None:
        due = now()
        while not self._closing.wait(due - now()):
            due = max(due + STREAM_PERIOD, now())
            live = [part for part in self._parts if part.listen()]
            if not self._engaged:
                continue
            if self._body in live:
                step = STREAM_PERIOD / (-RELEASE_TIME if self._releasing else TAKE_OVER_TIME)
                self._body.weight = min(max(self._body.weight + step, 0.0), 1.0)
            for part in live:
                part.send()


def _check_network(options: UnitreeBackend.Options) -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if options.interface not in interfaces:
        raise UserError(
            f'backend_options.interface: this computer has no {options.interface!r}; '
            f'choose from {", ".join(interfaces)}'
        )
    # Both speak DDS, and Unitree's topics are named like those of ROS.
    if int(os.environ.get('ROS_DOMAIN_ID') or 0) == options.domain:
        raise UserError(
            f'ROS and the robot would share DDS domain {options.domain}. '
            f'Put this in the site config: ros_domain_id: {options.domain % 100 + 1}'
        )
