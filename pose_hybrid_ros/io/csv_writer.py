"""Results as CSV, with one row for each joint."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import StringIO
from pathlib import Path

import numpy as np

from ..body.person import Person
from ..core.skeleton import JOINTS, PELVIS
from .batching import write_in_batches
from .output_kinds import CSV_COLUMNS
from .stamped_frame import Result, ResultWriter

_JOINT_FORMATS = [f"{name},%.4f,%.4f,%.4f,%.2f,%.2f,%.3f\n" for name in JOINTS]


@contextmanager
def open_csv_writer(path: Path) -> Iterator[ResultWriter]:
    with path.open("w", encoding="utf-8", newline="") as file:

        def write_result(result: Result) -> None:
            prefix = f"{_format_stamp(result.stamped_frame.stamp_ns)},{_format_text(result.frame_id)},"
            rows = "".join([_format_person(prefix, person) for person in result.people])
            file.write(rows or f"{prefix},,,,,,,\n")

        file.write(f"{CSV_COLUMNS}\n")
        with write_in_batches(write_result) as add_result:
            yield add_result


def _format_person(prefix: str, person: Person) -> str:
    values = np.concatenate([person.joints, person.pixels, person.confidence[:, None]], axis=1).tolist()
    prefix = f"{prefix}{person.id},"
    # x is NaN for a joint that the method does not have.
    rows = [row_format % tuple(row) for row_format, row in zip(_JOINT_FORMATS, values) if row[0] == row[0]]
    if np.isnan(person.pixels[PELVIS, 0]):  # A fused person has no pixels.
        rows = [row.replace("nan,nan", ",") for row in rows]
    return prefix.join(["", *rows])


def _format_stamp(stamp_ns: int) -> str:
    seconds, nanoseconds = divmod(abs(stamp_ns), 10**9)
    sign = "-" if stamp_ns < 0 else ""
    return f"{sign}{seconds}.{nanoseconds:09d}"


@lru_cache(maxsize=16)
def _format_text(text: str) -> str:
    """Return a cell that is quoted where CSV needs it, and that a spreadsheet does not evaluate as a formula."""
    text = text.replace("\0", "")
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    row = StringIO()
    csv.writer(row).writerow([text, ""])
    return row.getvalue().removesuffix(",\r\n")
