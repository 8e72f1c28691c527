"""rosbag2 and ROS 1 bags, without ROS. A bag that was cut short gives the messages that it has, with a warning."""

from __future__ import annotations

import logging
import re
import tempfile
import weakref
from collections import Counter
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from rosbags.serde import SerdeError

from ..core.errors import InputError
from ..messages.classes import get_bag_types, get_ros1_types
from ..messages.compression import ZSTD_MAGIC, SizeLimitError, decompress_bytes, import_zstd
from .bag_formats import METADATA_FILE, get_storage_suffix
from .storage.mcap import open_mcap
from .storage.records import MAX_RECORD_BYTES, Record, Storage, catch_damage
from .storage.ros1 import open_ros1
from .storage.sqlite import open_sqlite

logger = logging.getLogger(__name__)

_COPY_BYTES = 1 << 16  # Damage in a compressed file loses at most this much before it.


class Bag:
    """A rosbag2 directory, one of its .mcap or .db3 files, or a ROS 1 .bag. It closes when it is garbage collected."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.path.stat()  # raises if it is missing
        self.topics: dict[str, str] = {}  #: the type of each topic that has messages
        self.counts: Counter[str] = Counter()  #: the number of messages of each topic
        self._warnings = _WarningLog()
        self._is_ros1 = self.path.is_file() and get_storage_suffix(self.path) == ".bag"
        self._resources = ExitStack()
        weakref.finalize(self, self._resources.close)
        self._storages = self._open_storages()

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def messages(self, topics: Collection[str]) -> Generator[tuple[str, Any, int]]:
        """Yield the topic, the message and the time of recording in nanoseconds, in the order of that time."""
        for record in self.read_records(topics):
            message = self.deserialize(record)
            if message is not None:
                yield record.topic, message, record.log_time_ns

    def read_first_message(self, topic: str) -> Any:
        """Return the topic's first message, or None."""
        return next((message for _, message, _ in self.messages([topic])), None)

    def read_records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the serialised messages of ``topics``."""
        for storage in self._storages:
            for record in storage.read_records(topics):
                # rosbag2's message compression, which librealsense uses without a metadata.yaml. CDR starts with 0.
                if self._is_ros1 or record.data[:4] != ZSTD_MAGIC:
                    yield record
                    continue
                with catch_damage(partial(self._warnings.report_damage, self.path)):
                    data = decompress_bytes(bytes(record.data), "zstd", MAX_RECORD_BYTES)
                    yield record._replace(data=data)

    def deserialize(self, record: Record) -> Any:
        """Return the record's message, or None, with a warning, if it is damaged."""
        try:
            if self._is_ros1:
                return get_ros1_types().deserialize_ros1(record.data, record.message_type)
            return get_bag_types().deserialize_cdr(record.data, record.message_type)
        except KeyError:
            raise InputError(
                f"{record.topic} has the type {record.message_type}, which is not a standard ROS message"
            ) from None
        except (SerdeError, ValueError, IndexError, AssertionError):
            self._warnings.warn_once(f"{self.path} has damaged messages on {record.topic}, which are skipped")
            return None

    def _open_storages(self) -> list[Storage]:
        problems = []
        files = _read_file_list(self.path) if self.path.is_dir() else [self.path]
        if files is None:
            files = _list_storage_files(self.path)
            problems.append(f"{self.path} has no usable {METADATA_FILE}, so it may have been cut short")
        storages = []
        for file in files:
            storage = self._open_storage(file)
            storages.append(storage)
            for (topic, message_type), count in (+storage.counts).items():
                self.topics[topic] = message_type
                self.counts[topic] += count
            if not storage.is_complete:
                problems.append(f"{file} was cut short or not closed")
        if problems and not self.counts:
            raise InputError(f"{self.path} is not a bag, or was cut short before its first message")
        if problems:
            self._warnings.warn_once(f"{problems[-1]}: using the {self.counts.total()} messages that the bag has")
        return storages

    def _open_storage(self, path: Path) -> Storage:
        handle_damage = partial(self._warnings.report_damage, path)
        suffix = get_storage_suffix(path)
        try:
            if path.suffix.lower() == ".zstd":
                path = self._decompress_file(path)
            if suffix == ".mcap":
                return open_mcap(path, handle_damage)
            if suffix == ".db3":
                return open_sqlite(path, handle_damage, self._resources)
            if suffix == ".bag":
                return open_ros1(path, handle_damage, self._resources)
        except SizeLimitError as error:
            raise SizeLimitError(f"{self.path}: {error}") from None
        raise InputError(f"{path} is not a bag: its name does not end in .mcap, .db3 or .bag")

    def _decompress_file(self, path: Path) -> Path:
        """Return a temporary copy of a file that rosbag2 compressed as a whole, up to any damage."""
        zstd = import_zstd()
        copy_path = Path(self._resources.enter_context(tempfile.TemporaryDirectory()), path.stem)
        with zstd.open(path) as source, copy_path.open("wb") as copy:
            try:
                while data := source.read(_COPY_BYTES):
                    copy.write(data)
            except (EOFError, zstd.ZstdError) as error:
                self._warnings.report_damage(path, error)
        return copy_path


class _WarningLog:
    """Logs each problem once, although a bag is read several times."""

    def __init__(self) -> None:
        self._keys: set[str] = set()

    def report_damage(self, path: Path, error: Exception) -> None:
        cause = str(error) or type(error).__name__
        self.warn_once(f"{path} is damaged ({cause}): some messages are lost", key=str(path))

    def warn_once(self, text: str, key: str = "") -> None:
        if (key or text) not in self._keys:
            self._keys.add(key or text)
            logger.warning("%s", text)


def _read_file_list(directory: Path) -> list[Path] | None:
    """Return the storage files that the metadata lists, or None if it is unusable or one of them is missing."""
    with catch_damage():
        metadata = yaml.safe_load((directory / METADATA_FILE).read_bytes())["rosbag2_bagfile_information"]
        files = [directory / Path(name).name for name in metadata["relative_file_paths"]]
        if files and all(file.is_file() for file in files):
            return files
    return None


def _list_storage_files(directory: Path) -> list[Path]:
    """Return a rosbag2's files in the order of their numbers. A file that was being compressed is listed once."""
    files = [
        file
        for file in directory.iterdir()
        if get_storage_suffix(file) in (".mcap", ".db3") and not file.name.startswith(".")
    ]
    files = [file for file in files if file.with_suffix("") not in files]
    return sorted(files, key=lambda file: ([int(number) for number in re.findall(r"\d+", file.name)], file.name))
