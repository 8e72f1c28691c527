"""What multi_camera.launch.py starts, apart from the `launch` package so that ordinary tests reach it."""

from __future__ import annotations

from typing import NamedTuple

from ...core.errors import InputError
from ...fusion.rig import Rig

#: With these the camera's node would publish in another frame than the calibrated one.
RESERVED_ARGUMENTS = ("namespace", "output_frame")


class CameraLaunch(NamedTuple):
    """One launch file to include."""

    file_name: str
    arguments: dict[str, str]


def plan_camera_launches(rig: Rig, host: str, use_sim_time: str) -> list[CameraLaunch]:
    """Return the launch of each camera on the computer ``host``. Without the argument `camera`, no driver starts."""
    hosts = sorted({camera.host for camera in rig.cameras.values()} - {""})
    if host and host not in hosts:
        raise InputError(f"no camera has the host {host!r}; the hosts are {', '.join(hosts) or 'not set'}")
    launches = []
    for name, camera in rig.cameras.items():
        for argument in RESERVED_ARGUMENTS:
            if argument in camera.arguments:
                raise InputError(f"cameras.{name}.arguments must not set {argument}")
        if camera.host == host:
            topics = {"depth_topic": camera.depth_topic, "points_topic": camera.points_topic}
            arguments = {"namespace": name, "rviz": "false", "use_sim_time": use_sim_time}
            arguments |= {key: topic for key, topic in topics.items() if topic} | dict(camera.arguments)
            launches.append(CameraLaunch("camera.launch.py" if "camera" in arguments else "pose.launch.py", arguments))
    return launches
