"""The benchmark's tables, by the names that are their option values and JSON keys."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from . import estimator_tables, output_tables, process_tables
from .workload import Row, Workload


class TableDefinition(NamedTuple):
    measure: Callable[[Workload], list[Row]]
    description: str
    uses_all_cores: bool = False


_INPUT_SIZES = "Small is one person at 320x240, and large a room with eight at 1280x720."

TABLES = {
    "tracking": TableDefinition(
        estimator_tables.measure_tracking,
        "Tracking at 640x480: the recording, then the bundled room by its number of people.",
    ),
    "stills": TableDefinition(estimator_tables.measure_stills, "Every frame alone, at 640x480."),
    "stages": TableDefinition(estimator_tables.measure_stages, "Milliseconds a frame in each stage."),
    "sizes": TableDefinition(estimator_tables.measure_resolutions, "The same view at each resolution."),
    "methods": TableDefinition(estimator_tables.measure_methods, "Each method, with its shipped model."),
    "messages": TableDefinition(estimator_tables.measure_messages, "Decoding and estimating, for each message format."),
    "hostile": TableDefinition(estimator_tables.measure_degenerate_frames, "Degenerate frames."),
    "outputs": TableDefinition(
        output_tables.measure_outputs, f"The time that each output adds when it alone is read. {_INPUT_SIZES}"
    ),
    "topics": TableDefinition(
        output_tables.measure_topics, f"The time to compute and serialise each output message alone. {_INPUT_SIZES}"
    ),
    "exports": TableDefinition(output_tables.measure_exports, f"The time to write each format. {_INPUT_SIZES}"),
    "fusion": TableDefinition(output_tables.measure_fusion, "PoseFusion: one frame from every camera, and one update."),
    "process": TableDefinition(
        process_tables.measure_process_speed,
        "An uncompressed 640x480 MCAP to each output, and the fraction of the Python loop's speed that this reaches.",
    ),
    "memory": TableDefinition(
        process_tables.measure_process_memory,
        "Peak megabytes of `pose-hybrid process` with its default settings, by the length of the bag.",
    ),
    "start": TableDefinition(
        process_tables.measure_start_up,
        "Wall-clock time from starting Python to the first frame's joints, on all cores.",
        uses_all_cores=True,
    ),
    "node": TableDefinition(
        process_tables.measure_node_usage,
        "The node over DDS, beside a subscriber that does nothing.",
        uses_all_cores=True,  # the camera needs a core of its own
    ),
}
