"""The disk cache of compiled kernels.

numba's own cache is keyed on one source file, so a kernel keeps the old code of the functions and constants that it
imports, and a damaged index makes every call fail. Here an entry is one self-checking file, named after its key.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import re
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_STALE_AFTER_S = 86_400  # an entry of other sources is deleted at this age, so that two checkouts can share a cache


@cache
def _read_module(path: Path) -> tuple[bytes, list[Path]]:
    """Return a module's source and the files of its top-level relative imports."""
    source = path.read_bytes()
    candidates = []
    for dots, module, names in _RELATIVE_IMPORT.findall(source.decode()):
        target = path.parents[len(dots) - 1].joinpath(*module.split("."))
        if target.is_dir():
            candidates += [target / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names))]
        else:
            candidates.append(target.with_suffix(".py"))
    return source, [candidate for candidate in candidates if candidate.is_file()]


@cache
def hash_sources(path: Path) -> str:
    """Return a digest of the module at ``path`` and of every module of its package that it imports, at any depth."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.implementation.cache_tag}".encode())
    modules = [path]
    for module in modules:
        source, imports = _read_module(module)
        digest.update(source)
        modules += [imported for imported in dict.fromkeys(imports) if imported not in modules]
    return digest.hexdigest()[:16]


class _EntryFiles:
    """Replaces numba's index and data files. An entry that cannot be read or written is a cache miss."""

    def __init__(self, directory: Path, function: Callable[..., Any]) -> None:
        self._directory = directory
        self._kernel_name = f"{function.__module__}.{function.__name__}"
        self._source_hash = hash_sources(Path(function.__code__.co_filename))

    def _get_path(self, key: Any) -> Path:
        key_hash = hashlib.sha256(repr((key, numba.config.BOUNDSCHECK)).encode()).hexdigest()[:16]
        return self._directory / f"{self._kernel_name}-{self._source_hash}-{key_hash}.nbc"

    def load(self, key: Any) -> Any:
        try:
            content = self._get_path(key).read_bytes()
        except OSError:
            return None
        payload = content[_CHECKSUM_BYTES:]
        is_intact = hashlib.sha256(payload).digest() == content[:_CHECKSUM_BYTES]
        return pickle.loads(payload) if is_intact else None

    def save(self, key: Any, data: Any) -> None:
        payload = dumps(data)
        temporary_path = self._directory / f"{uuid.uuid4().hex}.tmp"
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
            os.replace(temporary_path, self._get_path(key))
        finally:
            temporary_path.unlink(missing_ok=True)
        for path in self._directory.glob(f"{self._kernel_name}-*.nbc"):
            if self._source_hash not in path.name and time.time() - path.stat().st_mtime > _STALE_AFTER_S:
                path.unlink()

    def flush(self) -> None:
        for path in self._directory.glob(f"{self._kernel_name}-*.nbc"):
            path.unlink()


class KernelCache(FunctionCache):
    """Caches in ``NUMBA_CACHE_DIR``, else beside the source or, where that is read-only, in the user's cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        directory = Path(self._cache_path)
        if directory.parent == Path(numba.config.CACHE_DIR):  # keys hold no path, so installations share entries
            directory = directory.with_name("pose_hybrid_ros")
        self._cache_file = _EntryFiles(directory, function)

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next start's compilation
            super().save_overload(signature, data)
