"""Loads kernels in a thread, so that the node answers services, reports its status and stops on Ctrl-C meanwhile."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numba.core import event

from ..camera.cloud.projector import CloudProjector
from ..messages.encode import unproject_depth

NOTICE_INTERVAL_S = 60.0  # between two notices of compilation
RETRY_INTERVAL_S = 10.0  # after a failure, such as running out of memory


class WarmUp:
    """Runs each job once, one at a time."""

    def __init__(self) -> None:
        self.error: Exception | None = None  #: of the last job, which is retried
        self._finished_keys: set[Hashable] = set()
        self._thread: threading.Thread | None = None
        self._retry_time = -math.inf

    @property
    def is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def run_pending(self, jobs: Mapping[Hashable, Callable[[], None]]) -> bool:
        """Start those ``jobs`` that have not succeeded, unless a job is running. Return whether all have."""
        if self.is_running:
            return False
        pending = {key: job for key, job in jobs.items() if key not in self._finished_keys}
        if pending and time.monotonic() >= self._retry_time:
            self._thread = threading.Thread(target=self._run_jobs, args=(pending,), name="warm_up", daemon=True)
            self._thread.start()
        return not pending

    def _run_jobs(self, jobs: Mapping[Hashable, Callable[[], None]]) -> None:
        try:
            for key, job in jobs.items():
                job()
                self._finished_keys.add(key)
            self.error = None
        except Exception as error:
            self.error = error
            self._retry_time = time.monotonic() + RETRY_INTERVAL_S


class CompilationNotice(event.Listener):
    """Calls ``notify`` when numba starts to compile, which loading from its cache does not."""

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify
        self._next_time = -math.inf
        event.register("numba:compile", self)

    def close(self) -> None:
        event.unregister("numba:compile", self)

    def on_start(self, _: Any) -> None:
        if time.monotonic() >= self._next_time:
            self._next_time = time.monotonic() + NOTICE_INTERVAL_S
            self._notify()

    def on_end(self, _: Any) -> None:
        pass


def load_cloud_kernels() -> None:
    """Project an unorganised cloud of a slanted wall, and close the gaps of a voxel-filtered one."""
    from ..camera.cloud.rasterizer import splat_points

    K = np.array([[144.0, 0, 80], [0, 144, 60], [0, 0, 1]])
    points = unproject_depth(np.tile(np.linspace(2.0, 3.0, 160), (120, 1)), K).reshape(-1, 3)
    points.flags.writeable = False  # as a message's fields are
    CloudProjector()(points)
    splat_points(np.zeros((4, 4), np.float32), focal_length=144.0, radius=0.05)


def load_rvl_kernel() -> None:
    """Decode an RVL image of one pixel without a reading."""
    from ..messages.rvl import decode_rvl

    decode_rvl(np.frombuffer(np.array([1, 1, 1 << 28], "<u4").tobytes(), np.uint8))
