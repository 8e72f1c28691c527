#!/usr/bin/env python3
"""Send Nav2 to the spot on the floor at which someone has pointed steadily for a second."""

import math

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from pose_hybrid_ros import people_from_cloud

DWELL_TIME_S = 1.0  # an arm that sweeps past a spot does not choose it
MAX_SPREAD_M = 0.5  # of the target during that time


class PointingGoal(Node):
    """Needs an ``output_frame`` with z up, such as map."""

    def __init__(self, **options) -> None:
        super().__init__("go_where_pointed", **options)
        self.samples_by_id: dict[int, list[tuple[float, np.ndarray]]] = {}  # the time and the target
        self.served_ids: set[int] = set()  # of people whose present gesture has sent its goal
        self.publisher = self.create_publisher(PoseStamped, "goal_pose", 1)
        self.create_subscription(PointCloud2, "pose_hybrid/joint_cloud", self.on_people, 10)

    def on_people(self, cloud: PointCloud2) -> None:
        time_s = cloud.header.stamp.sec + cloud.header.stamp.nanosec / 1e9
        people = [person for person in people_from_cloud(cloud) if person.pointing_target is not None]
        self.samples_by_id = {person.id: self.samples_by_id.get(person.id, []) for person in people}
        self.served_ids &= self.samples_by_id.keys()
        for person in people:
            if person.up[2] < 0.9:
                self.get_logger().error(f"z is not up in {cloud.header.frame_id}: set output_frame", once=True)
            elif person.is_visible and person.id not in self.served_ids:
                samples = self.samples_by_id[person.id]
                if samples and math.dist(samples[0][1], person.pointing_target) > MAX_SPREAD_M:
                    samples.clear()
                samples.append((time_s, person.pointing_target))
                if time_s - samples[0][0] >= DWELL_TIME_S:
                    self.served_ids.add(person.id)
                    target = np.median([target for _, target in samples], axis=0)
                    self.publish_goal(cloud, target, direction=person.pointing_ray[1])

    def publish_goal(self, cloud: PointCloud2, target: np.ndarray, direction: np.ndarray) -> None:
        heading = math.atan2(direction[1], direction[0])
        orientation = Quaternion(z=math.sin(heading / 2), w=math.cos(heading / 2))
        pose = Pose(position=Point(x=float(target[0]), y=float(target[1])), orientation=orientation)
        self.publisher.publish(PoseStamped(header=cloud.header, pose=pose))


if __name__ == "__main__":
    rclpy.init()
    try:
        rclpy.spin(PointingGoal())
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
