"""The estimator's warnings about implausible input, with the options that correct each kind."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..core.errors import InputWarning, WarningKind

logger = logging.getLogger(__name__)

_HINTS = {
    WarningKind.DEPTH_UNIT: "give the metres per value with --depth-scale",
    WarningKind.INTRINSICS: "check the calibration, or replace it with --intrinsics FX FY CX CY",
    WarningKind.CAMERA_POSE: "check that the images' frame_id is an optical frame, and that z is up in --world-frame",
    WarningKind.STAMP_UNIT: "check the recording's stamps, or pass --no-track for unrelated frames",
    WarningKind.EXCLUDE_FRAME: "check --exclude and --world-frame",
}


@contextmanager
def log_input_warnings() -> Iterator[None]:
    """Log the first ``InputWarning`` of each kind in the block. Other warnings are shown as usual."""
    logged_kinds = set()
    show_other_warning = warnings.showwarning

    def show_warning(message: Warning | str, *details: Any, **keywords: Any) -> None:
        if not isinstance(message, InputWarning):
            show_other_warning(message, *details, **keywords)
        elif message.kind not in logged_kinds:
            logged_kinds.add(message.kind)
            logger.warning("warning: %s", _format_warning(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = show_warning
        yield


def _format_warning(warning: InputWarning) -> str:
    if warning.suggested_unit:
        return f"{warning}; try --depth-scale {warning.suggested_unit:g}"
    return f"{warning}; {_HINTS[warning.kind]}" if warning.kind in _HINTS else str(warning)
