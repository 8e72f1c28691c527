"""The atomic file writer: a file appears complete or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to ``path`` if the block succeeds.

    The temporary path has the name of ``path``, in a private directory that may also hold scratch files.
    On failure, that directory and any parent directories created for it are removed.
    Commands write through ``io.atomic.atomic_output``, which first checks that ``path`` may be replaced.
    """
    target = Path(os.path.realpath(path))
    missing_directories = [directory for directory in target.parents if not directory.exists()]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as temporary_directory:
            temporary_path = Path(temporary_directory, Path(path).name)
            yield temporary_path
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())  # Otherwise a power loss could persist the rename without the data.
            temporary_path.replace(target)
    except BaseException:
        for directory in missing_directories:
            with suppress(OSError):
                directory.rmdir()
        raise
