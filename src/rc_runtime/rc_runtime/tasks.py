"""Writes tasks, cards and start poses as ROS messages."""

from collections.abc import Mapping

from rc_core.cards import Card
from rc_core.records import Task
from rc_msgs import msg


def pose_message(pose: Mapping[str, float]) -> list[msg.JointPosition]:
    return [msg.JointPosition(name=name, position=float(at)) for name, at in pose.items()]


def card_message(card: Card) -> msg.Card:
    return msg.Card(home=pose_message(card.home), **card.model_dump(mode='json', exclude={'home'}))


def task_message(task: Task) -> msg.Task:
    return msg.Task(
        card=card_message(task.card) if task.card else msg.Card(),
        home=pose_message(task.home),
        **task.model_dump(mode='json', exclude={'card', 'home'}),
    )
