"""Fills a cold kernel cache on several cores.

numba learns a kernel's argument types only when it is called, so one process compiles one kernel after another.
``data/kernels.json`` lists the signatures in advance. ``scripts/record_kernels.py`` generates it from a real run, and a
test fails when it is out of date. A kernel that it misses is still compiled on its first call.
"""

from __future__ import annotations

import gc
import json
import os
import struct
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numba
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError

from .interrupts import raise_if_interrupted
from .kernel_cache import KernelCache

MANIFEST_PATH = Path(__file__).parents[1] / "data" / "kernels.json"
MAX_PROCESS_COUNT = 4  # each takes about 300 MB
MIN_KERNELS_PER_PROCESS = 3  # starting a worker takes as long as compiling two kernels

_GC_THRESHOLD = 100_000  # allocations between collections; the compiler's many live objects make each one slow
_JOB = struct.Struct("H")  # an index into the manifest
# Not multiprocessing: forking a process with threads can deadlock, and spawning runs the caller's script again.
_WORKER_CODE = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as m; m.run_worker(int(sys.argv[1]))"


class KernelSignature(NamedTuple):
    """One compiled version of a kernel."""

    dispatcher: Any
    argument_types: tuple[Any, ...]

    def get_cache_path(self) -> Path | None:
        """Return the file that caches it, or None if no cache directory is writable."""
        kernel_cache = getattr(self.dispatcher, "_cache", None)
        if not isinstance(kernel_cache, KernelCache):
            return None
        key = kernel_cache._index_key(self.argument_types, self.dispatcher.targetctx.codegen())
        return kernel_cache._cache_file._get_path(key)


@cache
def compile_kernels(method: str) -> None:
    """Compile the kernels of ``method`` that are not cached, in this process and in workers, and wait for them."""
    manifest = read_manifest()
    jobs = [index for index, entry in enumerate(manifest) if method in entry["methods"] and _is_missing(entry)]
    process_count = count_processes(len(jobs))
    if process_count < 2:
        return
    # All processes read their next job from one pipe, so each job is taken once.
    queue, queue_input = os.pipe()
    os.write(queue_input, b"".join(map(_JOB.pack, jobs)))
    os.close(queue_input)
    with ExitStack() as stack:
        stack.callback(os.close, queue)
        workers = []
        with suppress(OSError):  # without workers, this process takes every job
            for _ in range(process_count - 1):
                workers.append(stack.enter_context(_start_worker(queue)))
                stack.callback(workers[-1].kill)
        for index in _read_jobs(queue):
            _compile_entry(manifest[index])
            raise_if_interrupted()
        for worker in workers:
            worker.wait()


def count_processes(job_count: int) -> int:
    """Return how many processes should compile. ``NUMBA_NUM_THREADS`` defaults to the number of available cores."""
    return min(numba.config.NUMBA_NUM_THREADS, MAX_PROCESS_COUNT, job_count // MIN_KERNELS_PER_PROCESS)


def run_worker(parent_pid: int) -> None:
    """Compile the jobs on standard input, until there are none or the parent process has ended."""
    manifest = read_manifest()
    for index in _read_jobs(sys.stdin.fileno()):
        if os.getppid() != parent_pid:
            break
        _compile_entry(manifest[index])
    os._exit(0)  # the parent is waiting, and freeing the compiler's objects takes long


def find_cache_directory(method: str) -> Path | None:
    """Return the directory that contains the cached kernels of ``method``, or None if none is cached."""
    signatures = filter(None, (resolve_entry(entry) for entry in read_manifest() if method in entry["methods"]))
    paths = [path for signature in signatures if (path := signature.get_cache_path()) and path.is_file()]
    return Path(os.path.commonpath([path.parent for path in paths])) if paths else None


def read_manifest() -> list[dict[str, Any]]:
    """Return the entries, the largest kernel first: ``kernel``, ``methods`` and ``arguments``."""
    return json.loads(MANIFEST_PATH.read_bytes())


def list_loaded_kernels() -> list[dict[str, Any]]:
    """Return ``kernel`` and ``arguments`` of each signature of this package that this process has loaded."""
    package = __name__.partition(".")[0]
    modules = [module for name, module in sorted(sys.modules.items()) if name.partition(".")[0] == package]
    values = (value for module in modules for value in vars(module).values())
    dispatchers = dict.fromkeys(value for value in values if isinstance(value, Dispatcher))
    return [
        {"kernel": _get_qualified_name(dispatcher.py_func), "arguments": [encode_type(item) for item in signature]}
        for dispatcher in dispatchers
        for signature in dispatcher.signatures
    ]


def resolve_entry(entry: dict[str, Any]) -> KernelSignature | None:
    """Return the kernel and its argument types, or None if the entry names something that no longer exists."""
    try:
        return KernelSignature(_import_object(entry["kernel"]), tuple(map(decode_type, entry["arguments"])))
    except (ImportError, AttributeError):
        return None


def encode_type(value_type: Any) -> Any:
    """Return a numba type as JSON data that does not depend on numba's version."""
    if isinstance(value_type, types.Array):
        flags = {"readonly": not value_type.mutable, "unaligned": not value_type.aligned}
        return " ".join([str(value_type.dtype), str(value_type.ndim), value_type.layout, *filter(flags.get, flags)])
    if isinstance(value_type, types.BaseNamedTuple):
        return {_get_qualified_name(value_type.instance_class): [encode_type(item) for item in value_type]}
    if isinstance(value_type, types.BaseTuple):
        return [encode_type(item) for item in value_type]
    if isinstance(value_type, types.Omitted):
        return {"default": value_type.value}
    return str(value_type)


def decode_type(data: Any) -> Any:
    """Return the numba type that ``encode_type`` described."""
    if isinstance(data, list):
        return types.BaseTuple.from_types([decode_type(item) for item in data])
    if isinstance(data, dict):
        ((name, value),) = data.items()
        if name == "default":
            return types.Omitted(value)
        return types.BaseTuple.from_types([decode_type(item) for item in value], _import_object(name))
    name, *array_fields = data.split()
    scalar_type = types.boolean if name == "bool" else getattr(types, name)
    if not array_fields:
        return scalar_type
    dimension_count, layout, *flags = array_fields
    return types.Array(
        scalar_type, int(dimension_count), layout, readonly="readonly" in flags, aligned="unaligned" not in flags
    )


def _get_qualified_name(definition: Any) -> str:
    return f"{definition.__module__}.{definition.__name__}"


def _import_object(qualified_name: str) -> Any:
    module_name, _, name = qualified_name.rpartition(".")
    return getattr(import_module(module_name), name)


def _is_missing(entry: dict[str, Any]) -> bool:
    """Return whether the entry is neither loaded nor cached, and a worker could cache it."""
    signature = resolve_entry(entry)
    if signature is None or signature.argument_types in signature.dispatcher.overloads:
        return False
    path = signature.get_cache_path()
    return path is not None and not path.is_file()


def _compile_entry(entry: dict[str, Any]) -> None:
    signature = resolve_entry(entry)
    if signature is not None:
        # An outdated signature is skipped. A real error recurs when the kernel is called.
        with suppress(NumbaError, TypeError), _reduce_garbage_collection():
            signature.dispatcher.compile(signature.argument_types)


@contextmanager
def _reduce_garbage_collection() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_GC_THRESHOLD, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _read_jobs(queue: int) -> Iterator[int]:
    while data := os.read(queue, _JOB.size):
        yield _JOB.unpack(data)[0]


def _start_worker(queue: int) -> subprocess.Popen[bytes]:
    command = [sys.executable or "", "-c", _WORKER_CODE, str(os.getpid()), *map(str, sys.path)]
    return subprocess.Popen(command, stdin=queue, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
