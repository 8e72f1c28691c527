"""Results as an MCAP of the node's topics."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..messages.outputs import IMAGE_OUTPUTS, OUTPUT_TYPES, OutputSerializer
from ..messages.result import CameraView, FrameResult
from .batching import BATCH_SIZE, write_in_batches
from .mcap import McapWriter
from .output_kinds import OUTPUT_NAMESPACE
from .stamped_frame import Result, ResultWriter


@contextmanager
def open_mcap_writer(path: Path, output_names: Sequence[str], min_confidence: float) -> Iterator[ResultWriter]:
    """``output_names`` are keys of ``OUTPUT_TYPES``."""
    serializer = OutputSerializer(min_confidence)
    topics = {name: "/tf" if name == "tf" else f"{OUTPUT_NAMESPACE}/{name}" for name in output_names}

    def write_result(result: Result) -> None:
        stamped_frame = result.stamped_frame
        # The input's time of recording, so that both bags play in step.
        log_time_ns = max(stamped_frame.stamp_ns if stamped_frame.log_time_ns is None else stamped_frame.log_time_ns, 0)
        frame_result = FrameResult(
            stamped_frame.stamp_ns, result.frame_id, result.people, result.floor_plane, _build_view(result)
        )
        for name, topic in topics.items():
            data = serializer.serialize(name, frame_result)
            if data is not None:
                mcap_writer.write_serialized(topic, OUTPUT_TYPES[name], data, log_time_ns)

    # Image outputs are computed from the estimator's last frame, so they cannot wait.
    batch_size = BATCH_SIZE if IMAGE_OUTPUTS.keys().isdisjoint(output_names) else 1
    with McapWriter(path) as mcap_writer, write_in_batches(write_result, batch_size) as add_result:
        yield add_result


def _build_view(result: Result) -> CameraView | None:
    if result.estimator is None:
        return None
    estimator = result.estimator
    return CameraView(
        result.stamped_frame.frame,
        result.stamped_frame.frame_id,
        estimator.compute_instance_mask,
        estimator.settings.mirrored,
    )
