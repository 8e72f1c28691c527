"""An upright static frame for RViz, which draws z upwards and is given its fixed frame before any image arrives."""

from __future__ import annotations

import time

import numpy as np
from rclpy.node import Node

from .tf import StaticBroadcaster

# REP-103: x forward and z up, on the optical axes.
_UPRIGHT_IN_OPTICAL = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
# From Lyrical on, tf2 deletes static frames when time jumps back, as in a looping bag. A listener may see the jump
# of /clock some time after this node sees that of the stamps, so the frame is sent with each image for this long.
RESEND_DURATION_S = 1.0


class ViewFramePublisher:
    def __init__(self, node: Node) -> None:
        self._broadcaster = StaticBroadcaster(node)
        self._link: tuple[str, str, bool] | None = None
        self._last_stamp_ns = 0
        self._resend_deadline = 0.0

    def update(self, view_frame: str, parent: str, is_parent_optical: bool, stamp_ns: int) -> None:
        """Attach ``view_frame`` to ``parent``, for the image with this stamp."""
        if stamp_ns < self._last_stamp_ns:
            self._resend_deadline = time.monotonic() + RESEND_DURATION_S
        self._last_stamp_ns = stamp_ns
        link = (view_frame, parent, is_parent_optical)
        if parent and (link != self._link or time.monotonic() < self._resend_deadline):
            self._link = link
            self._broadcaster.send(parent, view_frame, _UPRIGHT_IN_OPTICAL if is_parent_optical else np.eye(4))
