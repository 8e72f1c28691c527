"""The process around a node: arguments, signals and the spin loop. ``main`` is the `pose_node` executable."""

from __future__ import annotations

import ctypes
import os
import platform
import signal
import sys
import threading
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

from ..core.errors import InputError

_M_TRIM_THRESHOLD = -1  # of glibc's malloc.h
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def main() -> int:
    return run_node(_create_pose_node, "pose_node")


def run_node(create_node: Callable[[Any], Any], executable_name: str) -> int:
    """Spin ``create_node(parameter_file_sections)`` until a signal arrives, and return the exit code."""
    _set_signal_handler(lambda: os._exit(0))  # there is nothing to clean up yet
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError as error:
        print(f"{executable_name} needs ROS 2; source its setup.bash first ({error})", file=sys.stderr)
        return 1
    from .executor import WaitSetExecutor
    from .parameter_files import normalize_arguments

    configure_malloc()
    # rclpy's own handler and KeyboardInterrupt would interrupt a publish or a compilation; a flag does not.
    stop_requested = threading.Event()
    _set_signal_handler(stop_requested.set)
    try:
        with TemporaryDirectory() as directory:
            arguments, sections = normalize_arguments(sys.argv, directory)
            try:
                rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
            except RuntimeError as error:
                raise InputError(str(error)) from None
        node = create_node(sections)
    except InputError as error:
        print(f"{executable_name}: {error}", file=sys.stderr)
        rclpy.try_shutdown()
        return 1

    executor = WaitSetExecutor(node)
    while not stop_requested.is_set():
        executor.spin_once()
    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)  # under `ros2 launch`, Ctrl-C arrives twice
    node.destroy_node()
    executor.shutdown()
    rclpy.shutdown()
    if threading.active_count() > 1:
        os._exit(0)  # a compilation thread cannot be interrupted, and crashes if the interpreter finalises around it
    return 0


def configure_malloc() -> None:
    """Make malloc reuse the buffers of large messages; mapping them anew makes receiving a cloud five times slower."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        libc.mallopt(_M_ARENA_MAX, 1)  # lets frames reuse the memory that the warm-up thread has freed


def _create_pose_node(sections: dict[str, list[str]]) -> Any:
    from .node import PoseNode

    return PoseNode(sections)


def _set_signal_handler(handler: Callable[[], None]) -> None:
    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, lambda *_: handler())


if __name__ == "__main__":
    sys.exit(main())
