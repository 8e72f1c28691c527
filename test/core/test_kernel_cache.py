import importlib
import sys

import pytest

from pose_hybrid_ros.core import kernel_cache

KERNELS = """
from pose_hybrid_ros.core.jit import kernel

from .scaling import scale_value


@kernel
def compute(value):
    return scale_value(value)
"""
SCALING = """
from pose_hybrid_ros.core.jit import inner_kernel

from . import constants


@inner_kernel
def scale_value(value):
    return constants.FACTOR * value
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    directory = tmp_path / "cached_package"
    directory.mkdir()
    for name, source in {"__init__": "", "kernels": KERNELS, "scaling": SCALING, "constants": "FACTOR = 2"}.items():
        (directory / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    return directory


def run_in_fresh_import():
    """Return the kernel's result for 10, and whether it came from the cache."""
    for name in [name for name in sys.modules if name.startswith("cached_package")]:
        del sys.modules[name]
    kernel_cache.hash_sources.cache_clear()
    kernel_cache._read_module.cache_clear()
    compute = importlib.import_module("cached_package.kernels").compute
    return compute(10), bool(compute.stats.cache_hits)


def test_an_unchanged_kernel_is_loaded(package):
    assert run_in_fresh_import() == (20, False)
    assert run_in_fresh_import() == (20, True)


def test_a_change_two_imports_away_recompiles(package):
    run_in_fresh_import()
    (package / "constants.py").write_text("FACTOR = 3")
    assert run_in_fresh_import() == (30, False)


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:200], lambda data: data[:-900] + bytes(900)])
def test_a_damaged_entry_is_compiled_and_stored_again(package, damage):
    run_in_fresh_import()
    (entry,) = package.rglob("*.nbc")
    entry.write_bytes(damage(entry.read_bytes()))
    assert run_in_fresh_import() == (20, False)
    assert run_in_fresh_import() == (20, True)


def test_a_full_disk_only_disables_caching(package, monkeypatch):
    def fail_to_write(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", fail_to_write)
    assert run_in_fresh_import() == (20, False)
    assert not list((package / "__pycache__").iterdir())
