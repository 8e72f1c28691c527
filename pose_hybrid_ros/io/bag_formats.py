"""Recognition of bags by their file names, without loading the libraries that read them."""

from __future__ import annotations

from pathlib import Path

METADATA_FILE = "metadata.yaml"
_STORAGE_SUFFIXES = (".mcap", ".db3", ".bag")


def get_storage_suffix(path: Path) -> str:
    """Return the suffix that names the format. `rosbag record` appends .active, and rosbag2's compression .zstd."""
    return Path(path.name.lower().removesuffix(".active").removesuffix(".zstd")).suffix


def is_bag(path: Path) -> bool:
    """Return whether ``path`` is a bag file, or a directory of a rosbag2's files."""
    if not path.is_dir():
        return get_storage_suffix(path) in _STORAGE_SUFFIXES
    suffixes = {get_storage_suffix(file) for file in path.iterdir()}
    has_storage_files = not suffixes.isdisjoint({".mcap", ".db3"})
    if (path / METADATA_FILE).exists():
        return has_storage_files or ".png" not in suffixes
    return has_storage_files and ".png" not in suffixes  # PNG files may have a result beside them.
