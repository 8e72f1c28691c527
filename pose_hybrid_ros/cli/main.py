"""Skeletons from depth recordings. No ROS is needed."""

from __future__ import annotations

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from ..core.errors import InputError
from ..core.interrupts import handle_interrupts
from .input_warnings import log_input_warnings
from .options import StoreOnce

# Each is a module of this package, with `add_arguments(parser)` and `run(args)`; its docstring is its help.
# They import their libraries inside `run`, so that `--help` is fast.
COMMANDS: tuple[str, ...] = (
    "process",
    "view",
    "calibrate",
    "evaluate",
    "synthesize",
    "train",
    "benchmark",
    "compile",
)  # fmt: skip
EXIT_FAILURE = 1
EXIT_INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pose-hybrid", description=__doc__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__package__}.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(
            name, help=summary, description=module.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        command.register("action", None, StoreOnce)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status. A failure prints one message that names its cause."""
    args = build_parser().parse_args(argv)
    logging.basicConfig(format="pose-hybrid: %(message)s")
    logging.getLogger("pose_hybrid_ros").setLevel(logging.INFO)
    try:
        with handle_interrupts(), log_input_warnings():
            args.run(args)
    except (InputError, OSError) as error:
        print(f"pose-hybrid: error: {error}", file=sys.stderr)
        return EXIT_FAILURE
    except MemoryError as error:
        print(f"pose-hybrid: error: out of memory. {error}".strip(), file=sys.stderr)
        return EXIT_FAILURE
    except KeyboardInterrupt:
        print("pose-hybrid: interrupted", file=sys.stderr)
        return EXIT_INTERRUPTED
    return 0
