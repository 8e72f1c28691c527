"""The summary as tables, for the terminal and the report."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

from ..core.skeleton import JOINTS, SIDES
from ..visualization.table import MISSING_CELL, Table, format_cell
from .pose_groups import GROUP_TITLES

PCP_PARTS = ("head", "shoulders", "side", "waist", "upper_arm", "forearm")
PAIRED_PARTS = ("side", "upper_arm", "forearm")
#: Table 1 of Connected Poselets, on its authors' own recordings: PCP_PARTS, left before right, and the total.
PUBLISHED_PCP = {
    "published: poselets without inference": ((0.99, 0.78, (0.93, 0.73), 0.65, (0.52, 0.58), (0.14, 0.21)), 0.61),
    "published: poselets": ((0.99, 0.78, (0.93, 0.73), 0.65, (0.69, 0.66), (0.22, 0.33)), 0.67),
}
#: The title of each column, and its JSON key.
DETECTION_COLUMNS = {
    "recall": "recall",
    "false people a frame": "false_per_frame",
    "id switches": "id_switches",
    "jitter, cm": "jitter_cm",
    "joints with confidence 0.8+": "confident",
    "of those correct": "confident_right",
    "correct below 0.5": "doubtful_right",
}


def format_headline(summary: dict[str, Any]) -> str:
    return (
        f"Recordings: {len(summary['recordings'])}. Frames: {summary['frames']}, of which {summary['labelled_frames']} "
        f"have labels within {1000 * summary['tolerance_s']:g} ms. Labelled poses: {summary['people']}."
    )


def build_tables(summary: dict[str, Any], include_published: bool = False) -> list[Table]:
    """Return the tables that contain any figure. ``include_published`` appends the poselets paper's own rows."""
    methods = summary["methods"]
    tables = [
        _build_3d_table(methods),
        _build_group_table(methods),
        _build_joint_table(methods),
        build_pcp_table(methods, include_published),
        _build_detection_table(methods),
    ]
    return [table for table in tables if any(map(_has_values, table.rows))]


def format_with_raw(metrics: dict[str, Any], *keys: str, decimals: int = 3) -> str:
    """Return the offset-free value at the path ``keys``, followed by the raw one in parentheses."""
    offset_free, raw = (reduce(getitem, keys, metrics[variant]) for variant in ("offset_free", "raw"))
    if offset_free is None:
        return MISSING_CELL
    return f"{format_cell(offset_free, decimals)} ({format_cell(raw, decimals)})"


def _build_3d_table(methods: dict[str, Any]) -> Table:
    rows = [
        [
            name,
            format_with_raw(metrics, "mean_error_cm", decimals=1),
            *(format_with_raw(metrics, key) for key in ("within_10cm", "within_5cm", "active_hands")),
        ]
        for name, metrics in methods.items()
    ]
    header = ["", "mean error, cm", "within 10 cm", "within 5 cm", "active hands within 10 cm"]
    return Table("All labelled joints in 3D: offsets removed (raw)", header, rows)


def _build_group_table(methods: dict[str, Any]) -> Table:
    rows = []
    for key, title in GROUP_TITLES.items():
        groups = [metrics["groups"][key] for metrics in methods.values()]
        pose_count = max(group["people"] for group in groups)
        if pose_count and key != "all":
            cells = [title, str(pose_count)]
            for group in groups:
                cells += [format_with_raw(group, "within_10cm"), format_with_raw(group, "mean_error_cm", decimals=1)]
            rows.append(cells)
    header = ["", "poses", *(f"{name}: {column}" for name in methods for column in ("within 10 cm", "mean error, cm"))]
    return Table("By view and posture: offsets removed (raw)", header, rows)


def _build_joint_table(methods: dict[str, Any]) -> Table:
    rows = [[joint, *(format_with_raw(metrics, "joints", joint) for metrics in methods.values())] for joint in JOINTS]
    title = "Each joint within 10 cm in 3D: offsets removed (raw)"
    return Table(title, ["", *methods], list(filter(_has_values, rows)))


def build_pcp_table(methods: dict[str, Any], include_published: bool) -> Table:
    rows = []
    for name, metrics in methods.items():
        offset_free = metrics["offset_free"]
        raw = metrics["raw"]
        pcp = offset_free["pcp"]
        parts = [[pcp[f"{side}_{part}"] for side in SIDES] if part in PAIRED_PARTS else pcp[part] for part in PCP_PARTS]
        totals = [pcp["total"], raw["pcp"]["total"], offset_free["upper_body"], raw["upper_body"]]
        if pcp["total"] is None:
            totals = [None] * len(totals)
        rows.append([name, *map(_format_part, parts), *map(format_cell, totals)])
    if include_published:
        for name, (published_parts, total) in PUBLISHED_PCP.items():
            rows.append([name, *map(_format_part, published_parts), *map(format_cell, (None, total, None, None))])
    header = ["", *(part.replace("_", " ") for part in PCP_PARTS), "total", "total, raw", "10 cm", "10 cm, raw"]
    title = "PCP at r = 0.5 (left / right), and the papers' ten joints within 10 cm; offsets removed unless raw"
    return Table(title, header, rows)


def _build_detection_table(methods: dict[str, Any]) -> Table:
    rows = [
        [name, *(format_cell(metrics[key]) for key in DETECTION_COLUMNS.values())]
        for name, metrics in methods.items()
        if "recall" in metrics
    ]
    return Table("Detection, ids and confidence", ["", *DETECTION_COLUMNS], rows)


def _format_part(value: Any) -> str:
    """Format one value, or a left and a right one."""
    if not isinstance(value, Sequence):
        return format_cell(value)
    return MISSING_CELL if set(value) == {None} else " / ".join(format_cell(side, decimals=2) for side in value)


def _has_values(row: Sequence[str]) -> bool:
    return any(cell != MISSING_CELL for cell in row[1:])
