"""Point clouds to frames. A cloud is a depth image without its intrinsics, so they are fitted and cached."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import InputError
from ..frame import MAX_PIXELS, Frame, check_size, validate_pose
from .organized import CloudCamera, fit_camera, is_camera_valid
from .sampling import X_FORWARD, Coordinates
from .viewpoint import check_viewpoint, transform_to_camera

if TYPE_CHECKING:
    from .grid import Grid

__all__ = ["X_FORWARD", "CloudProjector", "check_points"]

VIEWPOINT_CHECK_INTERVAL = 100  # clouds; an empty scene passes the check from any position, so it is repeated


class CloudProjector:
    """Converts the clouds of one camera to frames for ``PoseEstimator.estimate``.

    The camera's frame may be z-forward or x-forward, and the joints are reported on the same axes.
    An organised float32 cloud in that frame is used without a copy; any other is projected into an image.
    """

    def __init__(self) -> None:
        self._camera: CloudCamera | None = None
        self._grid: Grid | None = None
        self._clouds_until_check = 0

    def __call__(self, points: Any, unit: float = 1.0, camera_pose: Any = None) -> Frame:
        """Convert (H, W, 3) or (N, 3) ``points``, with NaN or zeros for no reading; ``unit`` is metres per value.

        For a cloud in another frame, such as ``base_link``, ``camera_pose`` is the camera's 4x4 pose in that frame,
        and the result is in the camera's frame. Without it such a cloud raises ``CloudFrameError``.
        """
        points = np.asarray(points)
        if points.ndim not in (2, 3) or points.shape[-1] != 3 or points.dtype.kind != "f":
            raise InputError(f"points must be floats of shape (H, W, 3) or (N, 3), not {points.dtype} {points.shape}")
        x, y, z = np.moveaxis(points if points.ndim == 3 else points[None], 2, 0)
        return self.project((x, y, z), unit, camera_pose)

    def project(self, cloud: Coordinates, unit: float = 1.0, camera_pose: Any = None) -> Frame:
        """Convert coordinates that are separate views, as the fields of a message are."""
        shape = cloud[0].shape
        check_points(cloud[0].size)
        with np.errstate(all="ignore"):  # missing readings are NaN, Inf or zero
            if camera_pose is not None:
                cloud = transform_to_camera(cloud, validate_pose(camera_pose), unit)
            if min(shape) > 1:
                check_size(*shape)
                if self._camera is None or not is_camera_valid(self._camera, cloud):
                    self._camera = fit_camera(cloud)
                if (camera := self._camera) is not None:
                    depth = cloud[2] if camera.axes is None else cloud[0]
                    return Frame.from_depth(depth, camera.K, unit, camera.lens, camera.axes, is_projected=True)
            return self._project_unorganized(cloud, unit)

    def _project_unorganized(self, cloud: Coordinates, unit: float) -> Frame:
        from .grid import project_on_grid  # loads numba

        previous_grid = self._grid
        frame, self._grid = project_on_grid(cloud, previous_grid, unit)
        # Rays only form a lattice from the camera's position, so a recovered lattice needs no check.
        if self._grid is not None and self._grid.point_count is not None:
            if self._grid is not previous_grid:
                self._clouds_until_check = 0
            if not self._clouds_until_check:
                check_viewpoint(cloud, self._grid.axes)
                self._clouds_until_check = VIEWPOINT_CHECK_INTERVAL
            self._clouds_until_check -= 1
        return frame


def check_points(count: int) -> None:
    """Raise ``InputError`` if a cloud of ``count`` points exceeds the size limit."""
    if count > MAX_PIXELS:
        raise InputError(f"the cloud's {count} points are past the limit of {MAX_PIXELS}")
