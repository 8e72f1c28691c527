"""Skeletons for each frame of a recording, from a CSV, a topic or TF: matched by stamp, in the optical frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..io.bags import Bag
from ..io.stamped_frame import StampedFrame
from .bag_labels import TF_TYPES, BagTransforms, read_joints_topic
from .csv_labels import read_csv
from .skeletons import Skeletons
from .timeline import Timeline

CSV_SUFFIXES = (".csv", ".tsv", ".txt")

#: Returns a frame's people, or None if the source has no stamp near it. Frames must be given in order.
SkeletonLookup = Callable[[StampedFrame], Skeletons | None]


def is_csv(label_source: str) -> bool:
    """Return whether ``label_source`` names a file, and not a topic or TF."""
    return Path(label_source).suffix.lower() in CSV_SUFFIXES or Path(label_source).is_file()


@contextmanager
def open_label_source(label_source: str, bag_path: Path | None, tolerance_s: float) -> Iterator[SkeletonLookup]:
    """Open a CSV, a topic, ``tf`` or ``tf:PATTERN``. Raise ``InputError`` on exit if it matched no frame."""
    tolerance_ns = round(tolerance_s * 1e9)
    with ExitStack() as stack:

        @cache
        def open_bag() -> Bag:
            if bag_path is None:
                raise InputError(f"{label_source} is not a CSV or a directory, and only a bag has topics and TF")
            return stack.enter_context(Bag(bag_path))

        prefix, _, pattern = label_source.partition(":")
        if not is_csv(label_source) and (prefix == "tf" or open_bag().topics.get(label_source) in TF_TYPES):
            transforms = BagTransforms(open_bag(), pattern or "*")
            lookup = _MonitoredLookup(partial(transforms.lookup_people, tolerance_ns=tolerance_ns))
            label_range = "TF has no frames named after joints, such as left_hand_1, at those times"
        else:
            is_file = is_csv(label_source)
            timeline = read_csv(Path(label_source)) if is_file else read_joints_topic(open_bag(), label_source)
            open_transforms = cache(lambda: BagTransforms(open_bag())) if bag_path else None
            lookup = _MonitoredLookup(partial(_lookup_in_timeline, timeline, open_transforms, tolerance_ns))
            label_range = f"its own are {_format_range(timeline.stamps_ns[0], timeline.stamps_ns[-1])}"
        yield lookup
    if lookup.last_error and not lookup.has_people:
        raise InputError(f"{label_source}: {lookup.last_error}")
    if lookup.first_stamp_ns is not None and not lookup.has_match:
        raise InputError(
            f"{label_source} has no stamp within {tolerance_s:g} s (--tolerance) of a frame: "
            f"the frames are {_format_range(lookup.first_stamp_ns, lookup.last_stamp_ns)}, and {label_range}"
        )


class _MonitoredLookup:
    """Records whether any lookup succeeded. TF may begin late or have gaps, which leaves those frames unlabelled."""

    def __init__(self, lookup: SkeletonLookup) -> None:
        self._lookup = lookup
        self.first_stamp_ns: int | None = None
        self.last_stamp_ns = 0
        self.has_match = False
        self.has_people = False
        self.last_error = ""

    def __call__(self, stamped: StampedFrame) -> Skeletons | None:
        if self.first_stamp_ns is None:
            self.first_stamp_ns = stamped.stamp_ns
        self.last_stamp_ns = stamped.stamp_ns
        try:
            people = self._lookup(stamped)
        except InputError as error:
            self.last_error = str(error)
            return None
        if people is not None:
            self.has_match = True
            self.has_people |= len(people.ids) > 0
        return people


def _format_range(first_ns: int, last_ns: int) -> str:
    return f"from {first_ns / 1e9:.3f} to {last_ns / 1e9:.3f} s"


def _lookup_in_timeline(
    timeline: Timeline, open_transforms: Callable[[], BagTransforms] | None, tolerance_ns: int, stamped: StampedFrame
) -> Skeletons | None:
    snapshot = timeline.find_nearest(stamped.stamp_ns, tolerance_ns)
    if snapshot is None:
        return None
    frame_id, people = snapshot
    camera_pose = np.eye(4)
    if frame_id in ("", stamped.frame_id.lstrip("/")) or np.isnan(people.joints).all():
        if stamped.frame.axes is not None:
            camera_pose[:3, :3] = stamped.frame.axes
    elif open_transforms is not None:
        camera_pose = open_transforms().lookup_camera_pose(frame_id, stamped)
    elif "optical" not in frame_id.lower():
        raise InputError(f"its joints are in {frame_id!r}; without a bag's TF they must be in the optical frame")
    return people.project(stamped.frame, camera_pose)
