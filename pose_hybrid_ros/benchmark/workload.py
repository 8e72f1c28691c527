"""The input that every table of the benchmark shares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..camera.frame import Frame
from ..estimator import PoseEstimator
from ..io.stamped_frame import StampedFrame
from .scenes import Scene
from .timing import Step

FRAME_RATE_HZ = 30

Row = dict[str, Any]  #: one row of a table, by JSON key


class Workload(NamedTuple):
    scene: Scene
    frame_count: int  #: in each round
    settings: dict[str, Any]  #: keywords of PoseEstimator

    def make_step(self, scene: Scene | None = None, **overrides: Any) -> Step:
        """Return a step that estimates ``scene``, or the workload's own, with ``overrides`` of the settings."""
        source = self.scene if scene is None else scene
        return self.make_frame_step(lambda index: Frame.from_depth(source.get_depth(index), source.K), **overrides)

    def make_frame_step(self, get_frame: Callable[[int], Frame], **overrides: Any) -> Step:
        """Return a step that calls ``get_frame`` and estimates its result."""
        estimator = PoseEstimator(**self.settings | overrides)

        def run_step(index: int) -> int:
            if index == 0:
                estimator.reset()
            return len(estimator.estimate(get_frame(index), stamp=index / FRAME_RATE_HZ))

        return run_step

    def iterate_frames(self) -> Iterator[StampedFrame]:
        for index in range(self.frame_count):
            frame = Frame.from_depth(self.scene.get_depth(index), self.scene.K)
            yield StampedFrame(frame, index * 10**9 // FRAME_RATE_HZ)
