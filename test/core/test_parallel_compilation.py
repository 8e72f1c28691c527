import json
import os
import subprocess
import sys
from importlib import import_module
from typing import NamedTuple

import numba
import numpy as np
import pytest

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.core import compilation
from pose_hybrid_ros.core.settings import METHODS

KERNEL_COUNT = 6
RECORDER_CODE = """
import json, sys
from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.core.compilation import list_loaded_kernels
for method in sys.argv[1:]:
    PoseEstimator(method=method).warm_up()
print(json.dumps(list_loaded_kernels()))
"""


class Pair(NamedTuple):
    values: np.ndarray
    scale: float


def test_the_manifest_lists_exactly_the_kernels_of_a_warm_up():
    for method in METHODS:
        PoseEstimator(method=method).warm_up()  # fills the cache, so that the new process loads only what Python calls
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", RECORDER_CODE, *METHODS], env=environment))
    actual, expected = (
        {f"{entry['kernel']}{entry['arguments']}" for entry in entries}
        for entries in (compilation.read_manifest(), loaded)
    )
    assert actual == expected, "run scripts/record_kernels.py"


@pytest.mark.parametrize(
    "value",
    [
        1,
        1.0,
        True,
        None,
        np.zeros((2, 3), bool).T,
        np.frombuffer(b"ab", np.uint8),
        (1, 2),
        (1, 2.0),
        Pair(np.ones(2), 1),
    ],
)
def test_an_argument_type_survives_json(value):
    value_type = numba.typeof(value)
    assert compilation.decode_type(json.loads(json.dumps(compilation.encode_type(value_type)))) == value_type


@pytest.fixture
def small_kernels(tmp_path, monkeypatch):
    """A module of uncached kernels, in a manifest that also has outdated entries."""
    module_name = f"kernels_{tmp_path.name}"
    definitions = [f"@kernel\ndef add_{index}(x):\n    return x + {index}\n" for index in range(KERNEL_COUNT)]
    (tmp_path / f"{module_name}.py").write_text(
        "\n".join([f"# unique to {tmp_path}", "from pose_hybrid_ros.core.jit import kernel", *definitions])
    )
    signatures = [
        ("removed", ["int64"]),
        ("add_0", []),
        *((f"add_{index}", ["int64"]) for index in range(KERNEL_COUNT)),
    ]
    manifest = [
        {"kernel": f"{module_name}.{name}", "arguments": types, "methods": ["small"]} for name, types in signatures
    ]
    manifest_path = tmp_path / "kernels.json"
    manifest_path.write_text(json.dumps(manifest))
    worker_code = compilation._WORKER_CODE.replace("m.run", f"m.MANIFEST_PATH = m.Path({str(manifest_path)!r}); m.run")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(compilation, "MANIFEST_PATH", manifest_path)
    monkeypatch.setattr(compilation, "_WORKER_CODE", worker_code)
    monkeypatch.setattr(compilation, "count_processes", lambda job_count: 2)
    compilation.compile_kernels.cache_clear()
    return [getattr(import_module(module_name), f"add_{index}") for index in range(KERNEL_COUNT)]


def test_kernels_that_a_worker_compiled_load_from_the_cache(small_kernels, monkeypatch):
    monkeypatch.setattr(compilation, "_read_jobs", lambda queue: ())  # this process takes no job
    compilation.compile_kernels("small")
    assert [kernel(10) for kernel in small_kernels] == list(range(10, 10 + KERNEL_COUNT))
    assert not any(kernel.stats.cache_misses for kernel in small_kernels)


def test_all_kernels_are_compiled_where_no_worker_can_start(small_kernels, monkeypatch):
    monkeypatch.setattr(sys, "executable", "")
    compilation.compile_kernels("small")
    assert all(kernel.signatures == [(numba.int64,)] for kernel in small_kernels)


def test_an_interrupt_ends_the_workers(small_kernels, monkeypatch):
    workers = []
    start_worker = compilation._start_worker

    def record_worker(queue):
        workers.append(start_worker(queue))
        return workers[-1]

    def raise_interrupt(entry):
        raise KeyboardInterrupt

    monkeypatch.setattr(compilation, "_start_worker", record_worker)
    monkeypatch.setattr(compilation, "_compile_entry", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        compilation.compile_kernels("small")
    assert [worker.wait() for worker in workers] == [-9]
