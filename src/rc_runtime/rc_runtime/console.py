"""Gives the panel and the scripted operator a site's states, and sends their commands."""

from rclpy.node import Node
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from rc_msgs.msg import RecorderState, SafetyState, SceneState, TrialState
from rc_msgs.srv import (
    CheckHome,
    ClaimCard,
    CorrectPreference,
    DefineTask,
    DropPair,
    EndShift,
    ExplainStop,
    MarkUnsafe,
    NameScene,
    RetractUnsafe,
    ScoreSide,
    SetSurface,
    StrikeScene,
    SubmitPair,
    UndoFinish,
)
from rc_runtime import qos, topics
from rc_runtime.latest import Latest
from rc_runtime.scheduling import Inbox
from rc_runtime.services import Caller, OnReply

STATE_TIMEOUT = 1.5

COMMANDS = {
    'home': ('safety_monitor', Trigger),
    'park': ('safety_monitor', Trigger),
    'set_surface': ('safety_monitor', SetSurface),
    'check_home': ('safety_monitor', CheckHome),
    'reset': ('safety_monitor', Trigger),
    'open_gripper': ('safety_monitor', Trigger),
    'back_off': ('safety_monitor', Trigger),
    'define_task': ('trial_manager', DefineTask),
    'claim_card': ('trial_manager', ClaimCard),
    'confirm_scene': ('trial_manager', Trigger),
    'start': ('trial_manager', Trigger),
    'finish': ('trial_manager', Trigger),
    'explain_stop': ('trial_manager', ExplainStop),
    'mark_unsafe': ('trial_manager', MarkUnsafe),
    'score': ('trial_manager', ScoreSide),
    'submit': ('trial_manager', SubmitPair),
    'drop_pair': ('trial_manager', DropPair),
    'undo_finish': ('trial_manager', UndoFinish),
    'retract_unsafe': ('trial_manager', RetractUnsafe),
    'correct_preference': ('trial_manager', CorrectPreference),
    'strike_scene': ('trial_manager', StrikeScene),
    'end_shift': ('trial_manager', EndShift),
    'save_scene': ('recorder', NameScene),
    'recall_scene': ('recorder', NameScene),
}


class Console:
    """Connects an operator to a site, from any thread. A silent node's state is None."""

    def __init__(self, node: Node) -> None:
        self.trial = Latest(node, TrialState, topics.TRIAL_STATE, qos.STATE, STATE_TIMEOUT)
        self.safety = Latest(node, SafetyState, topics.SAFETY_STATE, qos.STATE, STATE_TIMEOUT)
        self.scene = Latest(node, SceneState, topics.SCENE_STATE, qos.STATE, STATE_TIMEOUT)
        self.recorder = Latest(node, RecorderState, topics.RECORDER_STATE, qos.STATE, STATE_TIMEOUT)
        self._stop = node.create_publisher(Empty, topics.STOP, qos.EVENT)
        self._heartbeat = node.create_publisher(Empty, topics.PANEL_HEARTBEAT, qos.COMMAND)
        self._inbox = Inbox(node)
        self._caller = Caller(
            node, {f'{server}/{command}': kind for command, (server, kind) in COMMANDS.items()}
        )

    @property
    def ready(self) -> bool:
        return self._caller.ready

    def beat(self) -> None:
        """Call every HEARTBEAT_PERIOD from the thread that handles Stop: if it hangs, all stops."""
        self._heartbeat.publish(Empty())

    def stop(self) -> None:
        """Goes straight to the safety monitor, whatever state the trial manager is in."""
        self._stop.publish(Empty())

    def command(self, name: str, on_reply: OnReply, /, **fields: object) -> None:
        """`on_reply` always gets a response with `success` and `message`, on the executor."""
        self._inbox.post(self._caller.call, f'{COMMANDS[name][0]}/{name}', on_reply, **fields)
