#!/usr/bin/env python3
"""Log each gesture when it starts, and where people point. Run it beside the node, in the same namespace."""

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from pose_hybrid_ros import Person, people_from_cloud

DESCRIPTIONS = {
    "left_hand_raised": "raises their left hand",
    "right_hand_raised": "raises their right hand",
    "waving": "waves",
    "pointing": "points",
}


def describe_gesture(person: Person, gesture: str) -> str:
    description = f"Person {person.id} {DESCRIPTIONS[gesture]}"
    if gesture != "pointing":
        return description
    if person.pointing_target is not None:
        return f"{description} at {person.pointing_target.round(2)} on the floor"
    origin, direction = person.pointing_ray
    return f"{description} from {origin.round(2)} along {direction.round(2)}"


class RaisedHands(Node):
    def __init__(self) -> None:
        super().__init__("raised_hands")
        self.previous_gestures: dict[int, frozenset[str]] = {}
        self.create_subscription(PointCloud2, "pose_hybrid/joint_cloud", self.log_new_gestures, 10)

    def log_new_gestures(self, cloud: PointCloud2) -> None:
        people = people_from_cloud(cloud)
        for person in people:
            for gesture in sorted(person.gestures - self.previous_gestures.get(person.id, frozenset())):
                self.get_logger().info(f"{describe_gesture(person, gesture)} ({cloud.header.frame_id})")
        self.previous_gestures = {person.id: person.gestures for person in people}


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(RaisedHands())
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
