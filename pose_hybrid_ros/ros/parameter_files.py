"""Converts parameter files as users write them to what ROS 2's stricter parser accepts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from ..core.errors import InputError

_INT_TAG = "tag:yaml.org,2002:int"
_FLOAT_TAG = "tag:yaml.org,2002:float"
_WILDCARD_PATTERNS = {"**": "(/[^/]+)*", "*": "/[^/]+"}

#: For each parameter file, the names or patterns of the nodes that it addresses.
Sections = dict[str, list[str]]


def normalize_arguments(arguments: list[str], output_directory: str) -> tuple[list[str], Sections]:
    """Return the command line with ``[0, 1.5]``, which ROS 2 refuses, as ``[0.0, 1.5]``.

    Parameter files are replaced by converted copies in ``output_directory``.
    """
    normalized = list(arguments)
    sections = {}
    for index, (option, value) in enumerate(zip(arguments, arguments[1:]), 1):
        if option == "--params-file":
            try:
                document = _parse_yaml(Path(value).read_bytes(), value)
            except OSError as error:
                raise InputError(f"cannot read the parameter file {value}: {error.strerror}") from None
            sections[value] = list(_list_node_names(document))
            if not sections[value]:
                raise InputError(f"{value} must have its parameters under `/**:` and then `ros__parameters:`")
            copy_path = Path(output_directory, f"{index}-{Path(value).name}")
            copy_path.write_text(yaml.serialize(document, allow_unicode=True), "utf-8")
            normalized[index] = str(copy_path)
        elif option in ("-p", "--param") and ":=[" in value:
            name, _, text = value.partition(":=")
            normalized[index] = f"{name}:={yaml.serialize(_parse_yaml(text, name))}"
    return normalized, sections


def find_unused_files(sections: Sections, node_name: str) -> list[str]:
    """Return the files that have no section for the node with this fully qualified name."""

    def is_match(section: str) -> bool:
        pattern = "".join(_WILDCARD_PATTERNS.get(part, re.escape(f"/{part}")) for part in section.split("/") if part)
        return re.fullmatch(pattern, node_name) is not None

    return [path for path, names in sections.items() if not any(map(is_match, names))]


def decode_yaml_text(data: bytes) -> str:
    """Decode UTF-16 with a byte order mark, UTF-8, or else Windows' cp1252."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def _parse_yaml(text: str | bytes, source_name: str) -> yaml.Node:
    try:
        document = yaml.compose(text if isinstance(text, str) else decode_yaml_text(text), yaml.SafeLoader)
        _convert_int_items_to_float(document)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source_name} is not valid YAML: {' '.join(str(error).split())}") from None
    return document


def _convert_int_items_to_float(node: yaml.Node) -> None:
    if isinstance(node, yaml.MappingNode):
        for _, value in node.value:
            _convert_int_items_to_float(value)
    elif isinstance(node, yaml.SequenceNode) and any(item.tag != _INT_TAG for item in node.value):
        for item in node.value:
            if item.tag == _INT_TAG:
                item.tag = _FLOAT_TAG
                item.value = f"{item.value}.0"


def _list_node_names(node: yaml.Node, prefix: str = "") -> Iterator[str]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.value != "ros__parameters":
                yield from _list_node_names(value, f"{prefix}/{key.value}")
            elif prefix:
                yield prefix
