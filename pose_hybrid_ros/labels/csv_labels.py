"""Skeletons from a CSV with the columns of `pose-hybrid process`, as programs and spreadsheets save it."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
import unicodedata
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_path

from ..core.errors import InputError
from ..core.joint_names import check_joint_names, parse_joint_name
from .timeline import JointRecord, Timeline

NUMBER_COLUMNS = ("x", "y", "z", "u", "v", "confidence")
COLUMNS = ("stamp", "frame_id", "person", "joint", *NUMBER_COLUMNS, "required")
MAX_PREAMBLE_LINES = 50
MAX_STAMP_S = 2**32

_DELIMITERS = ",;\t|"
_COLUMN_ALIASES = {"timestamp": "stamp", "time_stamp": "stamp", "person_id": "person", "joint_name": "joint"}
_LENGTH_UNITS = {"m": 0, "cm": -2, "mm": -3}
#: For each column, the units that its header may name, as powers of ten of the default unit.
_UNIT_EXPONENTS = {
    "stamp": {"s": 0, "sec": 0, "seconds": 0, "ms": -3, "us": -6, "ns": -9},
    **dict.fromkeys("xyz", _LENGTH_UNITS),
    **dict.fromkeys("uv", {"px": 0, "pixels": 0}),
    "confidence": {"%": -2},
}
_HEADER_WITH_UNIT = re.compile(r"(.*?)\s*[(\[]\s*(.*?)\s*[)\]]")
_INTEGER_ID = re.compile(r"0*(\d+)(?:[.,]0*)?")  # a numeric column with gaps turns 3 into 3.0
_MISSING_VALUES = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "\u2013", "\u2014"}
_BOOLEANS = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n"), False),
}


class _Column(NamedTuple):
    name: str
    unit: str  #: empty if the header names none


class _Header(NamedTuple):
    line_number: int
    delimiter: str
    columns: list[_Column]


def read_csv(path: Path) -> Timeline:
    """Read a file in which a row is one joint of one person. A row without a joint labels its stamp as empty."""
    lines = io.StringIO(str(from_path(path).best()), newline=None)
    header = _find_header(lines, path)
    parser = _RowParser(header.columns)
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            parser.add_row(row)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {header.line_number + rows.line_num}: {error}") from None
    if not parser.timeline.stamps_ns:
        raise InputError(f"{path} has no rows below its header")
    check_joint_names(parser.joint_names, str(path))
    return parser.timeline


def normalize_person_id(text: str) -> str:
    """Return one spelling for ids that differ in case, spacing, a trailing dot, or number format."""
    person_id = " ".join(text.casefold().split()).rstrip(". ")
    integer = _INTEGER_ID.fullmatch(person_id)
    return integer[1] if integer else person_id


def _find_header(lines: io.StringIO, path: Path) -> _Header:
    """Consume the lines up to and including the header. Titles and notes may precede it."""
    for line_number, line in enumerate(itertools.islice(lines, MAX_PREAMBLE_LINES), 1):
        for delimiter in _DELIMITERS:
            columns = [_parse_column(cell) for cell in line.split(delimiter)]
            if {"stamp", "joint"} <= {column.name for column in columns}:
                _check_columns(columns, f"{path}, line {line_number}")
                return _Header(line_number, delimiter, columns)
    raise InputError(f"{path} has no header with the columns stamp, joint and x, y, z (or u, v)")


def _check_columns(columns: list[_Column], location: str) -> None:
    names = [column.name for column in columns]
    for name in COLUMNS:
        if names.count(name) > 1:
            raise InputError(f"{location}: there are two columns named {name}")
    groups = [[name in names for name in group] for group in ("xyz", "uv")]
    if not any(map(all, groups)) or any(any(group) and not all(group) for group in groups):
        raise InputError(f"{location}: the columns must include x, y, z or u, v, got {names}")
    for name, unit in columns:
        if unit and name in _UNIT_EXPONENTS and unit not in _UNIT_EXPONENTS[name]:
            raise InputError(f"{location}: the unit of {name} is {unit!r}, expected {', '.join(_UNIT_EXPONENTS[name])}")


def _parse_column(cell: str) -> _Column:
    text = _clean_cell(cell).strip("\"'#*: ").lower()
    with_unit = _HEADER_WITH_UNIT.fullmatch(text)
    text, unit = with_unit.groups() if with_unit else (text, "")
    name = "_".join(text.replace("-", " ").split())
    return _Column(_COLUMN_ALIASES.get(name, name), unit)


def _clean_cell(cell: str) -> str:
    """Remove surrounding space and invisible characters, and unify equivalent Unicode spellings."""
    if not cell.isascii():
        cell = "".join(char for char in unicodedata.normalize("NFKC", cell) if unicodedata.category(char) != "Cf")
    return cell.strip()


class _RowParser:
    """Adds rows to a timeline, and checks that they follow the conventions of the earlier rows."""

    def __init__(self, columns: list[_Column]) -> None:
        self.timeline = Timeline()
        self.joint_names: set[str] = set()
        self._column_names = [column.name for column in columns]
        self._exponents = {name: _UNIT_EXPONENTS.get(name, {}).get(unit, 0) for name, unit in columns}
        self._decimal_mark = ""
        self._has_person_ids: bool | None = None
        self._stamp_text: str | None = None
        self._stamp_ns = 0

    def add_row(self, row: list[str]) -> None:
        texts = [_clean_cell(cell) for cell in row]
        is_comment = bool(texts) and (texts[0].startswith("# ") or (texts[0].startswith("#") and not any(texts[1:])))
        if is_comment or not any(texts):
            return
        column_count = len(self._column_names)
        if any(texts[column_count:]):
            raise InputError(f"the row has {len(texts)} cells, but the header has {column_count}")
        cells = dict.fromkeys(COLUMNS, "") | dict(zip(self._column_names, texts))
        if cells["stamp"] != self._stamp_text:
            if self._is_repeated_header(texts):
                return
            self._stamp_ns = self._parse_stamp_ns(cells["stamp"])
            self._stamp_text = cells["stamp"]
        numbers = {name: self._parse_number(cells[name], name) for name in NUMBER_COLUMNS}
        self.timeline.add_stamp(self._stamp_ns, _drop_missing(cells["frame_id"]).lstrip("/"))
        if _drop_missing(cells["joint"]):
            self._add_joint(cells, numbers)
        elif not all(map(math.isnan, numbers.values())):
            raise InputError("the row has coordinates but no joint")

    def _is_repeated_header(self, texts: list[str]) -> bool:
        """Return whether the row is the header of a concatenated file, which must have the same columns."""
        columns = [_parse_column(text) for text in texts]
        if not any(column.name == "stamp" for column in columns):
            return False
        for (name, unit), expected_name in zip(columns, self._column_names):
            if name != expected_name or _UNIT_EXPONENTS.get(name, {}).get(unit, 0) != self._exponents[name]:
                raise InputError(f"a second header has other columns or units than the first: {', '.join(texts)}")
        return True

    def _add_joint(self, cells: dict[str, str], numbers: dict[str, float]) -> None:
        name = cells["joint"].rstrip(". ")
        self.joint_names.add(name)
        joint_name = parse_joint_name(name)
        if joint_name is None:
            return
        column_id = normalize_person_id(_drop_missing(cells["person"]))
        embedded_id = normalize_person_id(joint_name.person)
        if column_id and embedded_id not in ("", column_id):
            raise InputError(f"{name!r} is not the name of a joint alone, and the person is given as {column_id!r}")
        if self._has_person_ids not in (None, bool(column_id)):
            raise InputError("the person is empty in some rows and not in others: fill in every row")
        self._has_person_ids = bool(column_id)
        is_required = _BOOLEANS.get(_drop_missing(cells["required"]).lower().rstrip(".") or "true")
        if is_required is None:
            raise InputError(f"required must be true or false, got {cells['required']!r}")
        record = JointRecord(
            person=column_id or embedded_id,
            joint=joint_name.joint,
            position=_get_coordinates(numbers, "xyz"),
            pixel=_get_coordinates(numbers, "uv"),
            confidence=numbers["confidence"],
            is_required=is_required,
        )
        self.timeline.add_joint(self._stamp_ns, record)

    def _parse_stamp_ns(self, text: str) -> int:
        if not abs(self._parse_number(text, "stamp")) < MAX_STAMP_S:
            raise InputError(f"stamp must be a time in seconds, as in 1700000000.25, got {text!r}")
        return round(Decimal(self._normalize_number(text)).scaleb(9 + self._exponents["stamp"]))

    def _parse_number(self, text: str, column_name: str) -> float:
        if not _drop_missing(text):
            return math.nan
        normalized_text = self._normalize_number(text)
        try:
            value = float(normalized_text)
        except ValueError:
            value = math.inf
        if math.isinf(value):
            raise InputError(f"{column_name} must be a number, got {text!r}")
        return value / 10 ** -self._exponents[column_name]

    def _normalize_number(self, text: str) -> str:
        """Return the text with a decimal point. In a file that has both marks, 1,234 is ambiguous."""
        mark = next((mark for mark in ",." if mark in text), self._decimal_mark)
        if self._decimal_mark not in ("", mark):
            raise InputError(f"{text!r} has another decimal mark than earlier numbers: use one, and no thousands marks")
        self._decimal_mark = mark
        return text.replace(",", ".").replace("\u2212", "-")


def _drop_missing(text: str) -> str:
    """Return the empty string for any spelling of a missing value."""
    return "" if text.lower() in _MISSING_VALUES else text


def _get_coordinates(numbers: dict[str, float], names: str) -> list[float]:
    coordinates = [numbers[name] for name in names]
    if 0 < sum(map(math.isnan, coordinates)) < len(coordinates):
        raise InputError(f"{', '.join(names[:-1])} and {names[-1]} must be given together, or all left empty")
    return coordinates
