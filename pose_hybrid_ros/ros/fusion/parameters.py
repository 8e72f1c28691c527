"""The parameters of `fusion_node`. Launch files import this module without rclpy."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...core.errors import InputError
from ...core.settings import define_setting
from ...fusion.rig import Rig, make_uncalibrated_rig, read_rig
from ..parameters import OutputParameters

#: These choose the subscriptions and the frame of the outputs, so they cannot change while the node runs.
STARTUP_PARAMETERS = ("rig_file", "cameras", "world_frame")


@dataclass(frozen=True)
class FusionParameters(OutputParameters):
    """A bad value raises ``InputError``."""

    rig_file: str = define_setting("", "The YAML file of the cameras, as `pose-hybrid calibrate` writes it.")
    cameras: str = define_setting("", "Without rig_file: the namespaces of the cameras' nodes, separated by commas.")
    world_frame: str = define_setting("", "The frame of the outputs, with z up; empty for that of rig_file, or world.")
    max_rate: float = define_setting(30.0, "The most results a second that are published.", range=(1.0, 1000.0))
    calibration_duration: float = define_setting(
        20.0, "Seconds for which the service ~/calibrate records people.", range=(1.0, 600.0)
    )
    calibration_file: str = define_setting(
        "", "Where ~/calibrate saves its result; empty for NAME.calibrated.yaml beside rig_file."
    )

    def load_rig(self) -> Rig:
        """Return the cameras and the world frame that the parameters describe."""
        if bool(self.rig_file) == bool(self.cameras):
            raise InputError("set either rig_file, or cameras to the namespaces of the nodes, such as left,right")
        rig = (
            read_rig(self.rig_file) if self.rig_file else make_uncalibrated_rig(self.cameras.replace(",", " ").split())
        )
        return replace(rig, world_frame=self.world_frame or rig.world_frame)
