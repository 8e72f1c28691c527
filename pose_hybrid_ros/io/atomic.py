"""The guard on every output path of a command."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.atomic_file import write_atomically
from ..core.errors import InputError
from .bag_formats import METADATA_FILE, is_bag
from .output_kinds import OutputKind

# No reader takes these from an input directory, so --force may replace them there.
_RESULT_SUFFIXES = (".csv", ".gif", ".json", ".html", ".trc", ".rrd")


@contextmanager
def atomic_output(
    path: str | Path, inputs: Iterable[str | Path] = (), *, kind: OutputKind, force: bool = False
) -> Iterator[Path]:
    """Apply ``check_output``, then yield a temporary path that is renamed to ``path`` if the block succeeds.

    Enter the block before the work starts, so that a refused or unwritable path costs no time.
    """
    check_output(path, inputs, kind=kind, force=force)
    with write_atomically(path) as temporary_path:
        yield temporary_path


def check_output(path: str | Path, inputs: Iterable[str | Path] = (), *, kind: OutputKind, force: bool = False) -> None:
    """Raise ``InputError`` unless ``path`` may be replaced or deleted.

    It may if it is absent, empty, or recognised as an earlier output of ``kind``. ``force`` allows any other regular
    file, except one of ``inputs``, which are the files and directories that the command reads.
    """
    target = Path(os.path.realpath(path))
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"the output {path} exists and is not a regular file")
    is_earlier_output = kind.matches(target)
    for input_path in map(Path, inputs):
        if _is_part_of_input(target, input_path, is_earlier_output):
            raise InputError(f"the output {path} would replace the input {input_path}: choose another name")
    if force:
        return
    status = target.stat()
    if status.st_size and not is_earlier_output:
        raise InputError(
            f"the output {path} exists and is not {kind.description} written by this command: "
            "choose another name, or pass --force to replace it"
        )
    if not status.st_mode & 0o222:
        raise InputError(f"the output {path} is read-only: choose another name, or pass --force to replace it")


def check_distinct_outputs(paths: Iterable[str | Path]) -> None:
    """Raise ``InputError`` if two of ``paths`` resolve to the same file."""
    targets = set()
    for path in paths:
        target = os.path.realpath(path)
        if target in targets:
            raise InputError(f"two outputs name the same file, {path}")
        targets.add(target)


def _may_be_storage_file(target: Path, directory: Path) -> bool:
    """Return whether ``directory`` is a bag whose metadata lists ``target`` or is missing."""
    metadata_path = directory / METADATA_FILE
    return is_bag(directory) and (not metadata_path.exists() or os.fsencode(target.name) in metadata_path.read_bytes())


def _is_part_of_input(target: Path, input_path: Path, is_earlier_output: bool) -> bool:
    input_path = input_path.expanduser()
    if not input_path.exists():
        return False
    if target.samefile(input_path):
        return True
    directory = input_path.parent if input_path.name == METADATA_FILE else input_path
    if not directory.is_dir() or target.suffix.lower() in _RESULT_SUFFIXES:
        return False
    if is_earlier_output and not _may_be_storage_file(target, directory):
        return False
    return any(file.exists() and target.samefile(file) for file in directory.rglob("*"))
