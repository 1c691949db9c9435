"""Adds a simulated backend's cameras, its scene's state and its reset to the driver node."""

from collections.abc import Mapping

from rclpy.node import Node
from sensor_msgs.msg import Image

from rc_core.backend import Frame, Simulation
from rc_core.embodiment import Embodiment
from rc_msgs.msg import SceneState
from rc_msgs.srv import ResetScene
from rc_runtime import qos, topics
from rc_runtime.images import to_message
from rc_runtime.scheduling import every
from rc_runtime.services import serve
from rc_runtime.tasks import task_message


def wire_simulation(node: Node, simulation: Simulation, embodiment: Embodiment) -> None:
    scene = node.create_publisher(SceneState, topics.SCENE_STATE, qos.STATE)
    # Reliable, as REP-2003 asks of drivers, so that every kind of subscriber can listen.
    cameras = {
        name: node.create_publisher(Image, topics.camera(name), qos.COMMAND)
        for name in embodiment.cameras
    }
    task = task_message(simulation.task)

    def publish_scene() -> None:
        scene.publish(SceneState(task=task, conditions_met=list(simulation.conditions_met())))

    def publish_frames(frames: Mapping[str, Frame]) -> None:
        for name, frame in frames.items():
            image = to_message(frame)
            image.header.stamp = node.get_clock().now().to_msg()
            image.header.frame_id = f'{name}_camera_optical'
            cameras[name].publish(image)

    every(node, 0.2, publish_scene)
    serve(node, ResetScene, '~/reset_scene', lambda request: simulation.reset_scene(request.seed))
    simulation.stream_cameras(publish_frames)
