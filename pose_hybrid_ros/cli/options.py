"""Options that several commands share, derived from the dataclasses that they fill."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from ..core.settings import Settings
from ..io.reader_options import ReaderOptions


class StoreOnce(argparse.Action):
    """The default action: an option that is repeated with another value is an error, not silently overridden."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, option: str | None = None
    ) -> None:
        stored_values = vars(namespace).setdefault("_stored_values", {})
        if self.dest in stored_values and stored_values[self.dest] != values:
            raise argparse.ArgumentError(self, f"given twice, as {stored_values[self.dest]} and {values}")
        stored_values[self.dest] = values
        setattr(namespace, self.dest, values)


def add_force_option(parser: argparse.ArgumentParser) -> None:
    """Add --force, to be passed on as ``atomic_output(..., force=args.force)``."""
    parser.add_argument(
        "--force",
        action="store_true",
        help="Replace an existing file that is not this command's earlier output. An input is never replaced.",
    )


def add_estimator_options(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """Add one option for each of the estimator's settings, except those named in ``without``."""
    _add_field_options(parser.add_argument_group("estimator"), Settings, without)


def get_estimator_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that were given, as keywords for ``PoseEstimator``."""
    return _get_given_values(args, Settings)


def add_reader_options(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """Add the options that say how to read a recording."""
    _add_field_options(parser.add_argument_group("input"), ReaderOptions, without)


def build_reader_options(args: argparse.Namespace) -> ReaderOptions:
    """Return the reader options that were given."""
    return ReaderOptions(**_get_given_values(args, ReaderOptions))


def _add_field_options(group: Any, definition: Any, without: Collection[str]) -> None:
    for field in fields(definition):
        if field.name in without:
            continue
        default = field.default
        keywords: dict[str, Any]
        if isinstance(default, bool):
            keywords = {"action": argparse.BooleanOptionalAction}
        elif isinstance(default, tuple):
            keywords = {"type": float, "nargs": "+", "action": "extend", "metavar": "N"}
        elif "choices" in field.metadata:
            keywords = {"type": str.lower, "choices": field.metadata["choices"]}
        else:
            keywords = {"type": type(default), "metavar": "NAME" if isinstance(default, str) else "N"}
        default_text = "" if default in ("", ()) else f" Default: {default}."
        group.add_argument(
            "--" + field.name.replace("_", "-"),
            dest=f"{definition.__name__}.{field.name}",  # apart from the command's own options
            help=(field.metadata["description"] + default_text).replace("%", "%%"),
            **keywords,
        )


def _get_given_values(args: argparse.Namespace, definition: Any) -> dict[str, Any]:
    values = {field.name: getattr(args, f"{definition.__name__}.{field.name}", None) for field in fields(definition)}
    return {name: value for name, value in values.items() if value is not None}
