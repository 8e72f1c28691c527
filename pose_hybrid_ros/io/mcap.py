"""A writer of one .mcap file of ROS 2 messages, as `ros2 bag play` and Foxglove open it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from mcap.writer import CompressionType, Writer

from ..messages.classes import get_bag_types
from .output_kinds import SIGNATURE


class McapWriter:
    """A context manager. The file gets its index when the block ends without an error."""

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path)
        self._schema_ids: dict[str, int] = {}  # by message type
        self._channel_ids: dict[str, int] = {}  # by topic

    def __enter__(self) -> McapWriter:
        self._file = self._path.open("wb")
        self._writer = Writer(self._file, compression=CompressionType.NONE, enable_crcs=False)
        self._writer.start(profile="ros2", library=SIGNATURE)
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        with self._file:
            if error_type is None:
                self._writer.finish()

    def write(self, topic: str, message: Any, log_time_ns: int) -> None:
        """Write a message that ``get_bag_class`` has built."""
        message_type = message.__msgtype__
        self.write_serialized(
            topic, message_type, bytes(get_bag_types().serialize_cdr(message, message_type)), log_time_ns
        )

    def write_serialized(self, topic: str, message_type: str, data: bytes, log_time_ns: int) -> None:
        """Write a message that is already CDR."""
        if topic not in self._channel_ids:
            self._add_channel(topic, message_type)
        self._writer.add_message(self._channel_ids[topic], log_time_ns, data, log_time_ns)

    def _add_channel(self, topic: str, message_type: str) -> None:
        if message_type not in self._schema_ids:
            definition, _ = get_bag_types().generate_msgdef(message_type, ros_version=2)
            self._schema_ids[message_type] = self._writer.register_schema(message_type, "ros2msg", definition.encode())
        schema_id = self._schema_ids[message_type]
        self._channel_ids[topic] = self._writer.register_channel(topic, "cdr", schema_id, {"offered_qos_profiles": ""})
