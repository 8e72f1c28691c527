#!/usr/bin/env python3
"""Publish where to hand an object over: just in front of a hand that the nearest person holds out and keeps still."""

import math

import numpy as np
import rclpy
from geometry_msgs.msg import Point, PointStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from pose_hybrid_ros import JOINTS, Person, people_from_cloud

MIN_CONFIDENCE = 0.5
MIN_REACH_M = 0.3  # of the hand, in front of its shoulder
HOLD_TIME_S = 0.5
MAX_DRIFT_M = 0.08  # of the hand during that time
STANDOFF_M = 0.15  # between the hand and the target, so that the person makes the last move


def find_offered_hand(person: Person) -> np.ndarray | None:
    """Return the position of the hand that is held furthest forward, or None if neither is held out."""
    forward = person.floor_pose[:3, 0]
    offers = []
    for side in ("left", "right"):
        hand, shoulder = JOINTS.index(f"{side}_hand"), JOINTS.index(f"{side}_shoulder")
        reach_m = (person.joints[hand] - person.joints[shoulder]) @ forward
        is_raised = f"{side}_hand_raised" in person.gestures
        if reach_m > MIN_REACH_M and person.confidence[hand] >= MIN_CONFIDENCE and not is_raised:
            offers.append((reach_m, hand))
    return person.joints[max(offers)[1]] if offers and person.is_visible else None


class HandoverTarget(Node):
    def __init__(self, **options) -> None:
        super().__init__("hand_over", **options)
        self.hold_start: tuple[float, np.ndarray] | None = None  # the time, and the hand's position
        self.publisher = self.create_publisher(PointStamped, "handover_target", 1)
        self.create_subscription(PointCloud2, "pose_hybrid/joint_cloud", self.on_people, 10)

    def on_people(self, cloud: PointCloud2) -> None:
        time_s = cloud.header.stamp.sec + cloud.header.stamp.nanosec / 1e9
        people = people_from_cloud(cloud)
        hand = find_offered_hand(people[0]) if people else None
        if hand is None:
            self.hold_start = None
        elif self.hold_start is None or math.dist(hand, self.hold_start[1]) > MAX_DRIFT_M:
            self.hold_start = (time_s, hand)
        elif time_s - self.hold_start[0] >= HOLD_TIME_S:
            x, y, z = (hand + STANDOFF_M * people[0].floor_pose[:3, 0]).tolist()
            self.publisher.publish(PointStamped(header=cloud.header, point=Point(x=x, y=y, z=z)))


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(HandoverTarget())
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
