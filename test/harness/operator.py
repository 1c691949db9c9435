"""Operates a site for a test through the panel's own interfaces, and watches its joint states."""

import os
import threading
from collections import deque
from queue import SimpleQueue

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState

from harness import wait_for
from rc_msgs.msg import SideScore, Task
from rc_runtime import dds, qos, topics
from rc_runtime.console import Console
from rc_runtime.scheduling import every


class Operator:
    """Gives commands and waits for states, on a node and a thread of its own."""

    def __init__(self, namespace):
        os.environ.update(dds.environment())
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node('test_operator', namespace=namespace, context=self._context)
        self.console = Console(self.node)
        self.present = True  # whether it sends the panel's heartbeat
        self._poses = deque(maxlen=2000)
        self.node.create_subscription(
            JointState, topics.JOINT_STATES, lambda m: self._poses.append(m.position), qos.SENSOR
        )
        every(self.node, topics.HEARTBEAT_PERIOD, self._beat)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _beat(self):
        if self.present:
            self.console.beat()

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(timeout_sec=0.1)

    def close(self):
        self._closing = True
        self._thread.join()
        self.node.destroy_node()
        rclpy.shutdown(context=self._context, uninstall_handlers=False)

    def trial(self, condition=lambda _: True):
        return self._wait(self.console.trial, condition)

    def safety(self, condition=lambda _: True):
        return self._wait(self.console.safety, condition)

    def phase(self, *phases):
        return self.trial(lambda state: state.phase in phases)

    def _wait(self, latest, condition):
        def check():
            return state if (state := latest.get()) and condition(state) else None

        return wait_for(check, lambda: f'{self.console.trial.get()}\n{self.console.safety.get()}')

    def ask(self, command, **fields):
        replies = SimpleQueue()
        self.console.command(command, replies.put, **fields)
        return replies.get(timeout=30)

    def do(self, command, **fields):
        """Ask until it is granted, as a person would while a node is still starting."""
        refusals = []

        def granted():
            reply = self.ask(command, **fields)
            refusals.append(reply.message)
            return reply.success

        wait_for(granted, lambda: f'{command}: {refusals[-1]}')

    def claim(self, instruction, timeout_steps=800, most_sides=2, **task):
        self.trial(lambda state: state.phase == 'idle' and state.request.pairs)
        task = Task(instruction=instruction, difficulty=3, timeout_steps=timeout_steps, **task)
        self.do('define_task', task=task, scripted=True, most_sides=most_sides)
        return self.phase('preparing').assignment_id

    def prepare(self):
        self.phase('preparing')
        self.do('reset')
        if not self.safety(lambda state: state.mode == 'disarmed').at_home:
            self.do('home')
            self.safety(lambda state: state.at_home)
        self.do('confirm_scene')
        self.phase('ready')

    def start(self):
        """Start the next side, and return once its rollout has run a step."""
        earlier = self.safety().rollout.rollout_id
        self.prepare()
        self.do('start')
        self.safety(lambda state: state.rollout.rollout_id != earlier and state.rollout.steps)

    def start_swinging(self):
        self.start()
        wait_for(lambda: abs(self._poses[-1][0]) > 0.2, 'the arm to swing')

    def score(self, progress, success=False):
        side = self.phase('scoring').side
        self.do('score', score=SideScore(side=side, progress=progress, success=success))
        self.trial(lambda state: state.side != side)

    def run_side(self, progress, success=False):
        self.start()
        self.score(progress, success)

    def submit(self, preference, feedback=''):
        self.do('submit', preference=preference, feedback=feedback)
        self.trial(lambda state: state.phase == 'idle' and not state.uploads_waiting)

    def drop(self, scene_lost=False):
        self.do('drop_pair', scene_lost=scene_lost, reason='the test is over')
        self.trial(lambda state: state.phase == 'idle' and not state.uploads_waiting)

    def held_pose(self):
        """Return the pose at which the arm has been still for 60 readings, about a second."""
        self._poses.clear()

        def still():
            recent = np.array(list(self._poses)[-60:])
            return len(recent) == 60 and np.ptp(recent, axis=0).max() < 0.005

        wait_for(still, 'the arm to hold still')
        return np.array(self._poses[-1])
