"""The Markdown table writer."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

MISSING_CELL = "-"

_MARKDOWN_SYNTAX = re.compile(r"[\\|<>\[\]*`&]")
_MIN_COLUMN_WIDTH = 3  # of the delimiter row


class Table(NamedTuple):
    """Cells of plain text."""

    title: str  #: may be empty
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def to_markdown(self) -> str:
        """Return the title and the table, with aligned columns so that it is readable in a terminal too."""
        lines = [[_escape_cell(cell) for cell in line] for line in (self.header, *self.rows)]
        widths = [max(_MIN_COLUMN_WIDTH, *map(len, column)) for column in zip(*lines)]
        lines.insert(1, ["-" * width for width in widths])
        body = "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
        return f"{self.title}\n\n{body}" if self.title else body


def format_cell(value: object, decimals: int = 3) -> str:
    """Return a float with ``decimals`` digits after the point, a dash for None, and anything else as it prints."""
    if value is None:
        return MISSING_CELL
    return f"{value:.{decimals}f}" if isinstance(value, float) else str(value)


def _escape_cell(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))
