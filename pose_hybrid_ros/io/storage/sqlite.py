"""rosbag2's SQLite files."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from .indexed import open_with_reader
from .records import DamageHandler, Record, Storage, catch_damage, open_by_scanning


def open_sqlite(path: Path, handle_damage: DamageHandler, resources: ExitStack) -> Storage:
    """Open a .db3 file. ``resources`` closes it."""
    has_write_ahead_log = path.with_name(f"{path.name}-wal").exists()
    if not has_write_ahead_log:  # rosbags does not read the messages in that log.
        with catch_damage():
            return open_with_reader(Sqlite3Reader(path), handle_damage, resources)
    uri = f"{path.resolve().as_uri()}?{'mode=ro' if has_write_ahead_log else 'immutable=1'}"
    return open_by_scanning(partial(_scan_records, uri))


def _scan_records(uri: str) -> Iterator[Record]:
    with catch_damage(), closing(sqlite3.connect(uri, uri=True)) as database:
        database.execute("PRAGMA writable_schema=ON")  # Otherwise SQLite refuses a file that is shorter than it claims.
        topics = {key: (name, kind) for key, name, kind in database.execute("SELECT id, name, type FROM topics")}
        for key, log_time_ns, data in database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id"):
            if not (isinstance(log_time_ns, int) and isinstance(data, bytes)):
                return
            topic, message_type = topics[key]
            yield Record(str(topic), str(message_type), log_time_ns, data)
