"""The table of cameras, and the arguments and topics of each one's driver."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from ...core.errors import InputError
from ..parameter_files import decode_yaml_text
from .arguments import flatten_namespace


@dataclass(frozen=True)
class Driver:
    """An entry of config/cameras.yaml, which explains the keys."""

    package: str
    launch: str = ""
    executable: str = ""
    command: list[str] = field(default_factory=list)
    arguments: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    depth_topic: str = ""
    points_topic: str = ""
    versions: dict[str, dict[str, Any]] = field(default_factory=dict)

    def select_version(self, share_directory: Path) -> Driver:
        """Return the entry for the version of the package that is installed in ``share_directory``."""
        if not self.versions:
            return self
        installed = _parse_version(ElementTree.parse(share_directory / "package.xml").findtext("version"))
        driver = self
        for version in sorted(self.versions, key=_parse_version):
            if _parse_version(version) <= installed:
                try:
                    driver = replace(driver, **self.versions[version])
                except TypeError as error:
                    raise InputError(f"version {version} of {self.package} has a wrong key: {error}") from None
        return driver

    def resolve(self, user_arguments: Mapping[str, str], namespace: str = "", parent_namespace: str = "") -> Driver:
        """Return the entry with ``user_arguments`` and absolute topics. The parent is an including launch file."""
        arguments = {
            key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in self.arguments.items()
        }
        if self.name and flatten_namespace(namespace):
            arguments[self.name] = flatten_namespace(namespace)
        arguments.update(user_arguments)
        root = Path("/", parent_namespace, "" if self.name else namespace)

        def substitute_arguments(template: str) -> str:
            try:
                return template.format_map(arguments)
            except (KeyError, IndexError, ValueError):
                raise InputError(f"{template!r} names something that is not among the camera's arguments") from None

        def resolve_topic(template: str) -> str:
            path = "/".join(part for part in substitute_arguments(template).split("/") if part)
            return template and (f"/{path}" if template.startswith("/") else (root / path).as_posix())

        return replace(
            self,
            arguments=arguments,
            command=[substitute_arguments(str(word)) for word in self.command],
            depth_topic=resolve_topic(self.depth_topic),
            points_topic=resolve_topic(self.points_topic),
        )

    def find_launch_file(self, share_directory: Path, name: str = "") -> Path:
        """Return the path of the entry's launch file, or of the package's launch file ``name``."""
        name = name or self.launch
        if "/" in name and Path(name).is_file():
            return Path(name)
        if matches := sorted(share_directory.rglob(Path(name).name)):
            return matches[0]
        available = sorted(path.name for path in share_directory.rglob("*launch.*") if path.suffix != ".pyc")
        raise InputError(
            f"{self.package} has no launch file {name}. "
            f"Choose one with driver_launch:= from: {', '.join(available) or 'none'}"
        )


def find_driver(camera: str, table_paths: Iterable[Path]) -> Driver:
    """Return the entry for ``camera``. Later tables add to earlier ones, and replace their entries."""
    entries: dict[str, Any] = {}
    for path in table_paths:
        try:
            table = yaml.safe_load(decode_yaml_text(path.read_bytes()))
            entries |= {str(name): entry for name, entry in table.items()}
        except (OSError, yaml.YAMLError, AttributeError) as error:
            raise InputError(f"cannot read {path} as a table of cameras: {error}") from None
    if camera not in entries:
        raise InputError(f"camera must be one of {', '.join(entries)}, not {camera!r}")
    try:
        driver = Driver(**{key: value for key, value in entries[camera].items() if value is not None})
    except (TypeError, AttributeError) as error:
        raise InputError(f"the entry for {camera} has a wrong or missing key: {error}") from None
    if bool(driver.launch) == bool(driver.executable) or not (driver.depth_topic or driver.points_topic):
        raise InputError(f"the entry for {camera} needs either launch or executable, and depth_topic or points_topic")
    if not (isinstance(driver.arguments, dict) and isinstance(driver.versions, dict)):
        raise InputError(f"in the entry for {camera}, arguments and versions must be `name: value` pairs")
    if not isinstance(driver.command, list):
        raise InputError(f"in the entry for {camera}, command must be a list")
    return driver


def _parse_version(version: object) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(version))]
