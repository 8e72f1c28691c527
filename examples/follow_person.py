#!/usr/bin/env python3
"""Follow the person who raises a hand: publish their pose on the floor for Nav2. Raising both hands stops it."""

import math

import rclpy
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from pose_hybrid_ros import Person, people_from_cloud

RAISED_HANDS = {"left_hand_raised", "right_hand_raised"}


class PersonFollower(Node):
    """Needs an ``output_frame`` with z up, such as map."""

    def __init__(self, **options) -> None:
        super().__init__("follow_person", **options)
        self.followed_id: int | None = None
        self.stopping_ids: set[int] = set()  # of people who stopped the robot, until both their hands are down
        self.publisher = self.create_publisher(PoseStamped, "goal_update", 1)
        self.create_subscription(PointCloud2, "pose_hybrid/joint_cloud", self.on_people, 1)

    def on_people(self, cloud: PointCloud2) -> None:
        person = self.select_person(people_from_cloud(cloud))
        if person is None or not person.is_visible:
            return
        if person.up[2] < 0.9:
            self.get_logger().error(f"z is not up in {cloud.header.frame_id}: set output_frame", once=True)
            return
        x, y, _ = person.floor_pose[:3, 3].tolist()
        heading = math.atan2(person.floor_pose[1, 0], person.floor_pose[0, 0])
        orientation = Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2))
        self.publisher.publish(
            PoseStamped(header=cloud.header, pose=Pose(position=Point(x=x, y=y), orientation=orientation))
        )

    def select_person(self, people: list[Person]) -> Person | None:
        """Return the person who is followed. When they are lost, nobody is followed until a hand is raised again."""
        self.stopping_ids = {
            person.id
            for person in people
            if RAISED_HANDS <= person.gestures or (person.id in self.stopping_ids and RAISED_HANDS & person.gestures)
        }
        candidates = [person for person in people if person.id not in self.stopping_ids]
        followed = [person for person in candidates if person.id == self.followed_id]
        followed += [person for person in candidates if RAISED_HANDS & person.gestures]
        self.followed_id = followed[0].id if followed else None
        return followed[0] if followed else None


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(PersonFollower())
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
