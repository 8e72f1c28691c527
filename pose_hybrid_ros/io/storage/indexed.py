"""Intact SQLite and ROS 1 files, which rosbags reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from typing import Any

from .records import DamageHandler, Record, Storage, catch_damage


def open_with_reader(reader: Any, handle_damage: DamageHandler, resources: ExitStack) -> Storage:
    """Open one of rosbags' readers, which raises if the file has no usable index. ``resources`` closes it."""
    reader.open()
    resources.callback(reader.close)
    counts: Counter[tuple[str, str]] = Counter()
    for connection in reader.connections:
        counts[connection.topic, connection.msgtype] += connection.msgcount

    def read_records(topics: Collection[str]) -> Iterator[Record]:
        if connections := [connection for connection in reader.connections if connection.topic in topics]:
            with catch_damage(handle_damage):
                for connection, log_time_ns, data in reader.messages(connections):
                    yield Record(connection.topic, connection.msgtype, log_time_ns, data)

    return Storage(counts, read_records, is_complete=True)
