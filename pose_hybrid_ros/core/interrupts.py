"""Termination signals as ``KeyboardInterrupt``, so that a command removes its temporary files.

Python raises a handler's exception in whatever code runs next. numba converts it to ``SystemError``, the import of an
extension converts it to ``ImportError``, and finalisers and LLVM's callbacks discard it. So the handler also sets a
flag, which long loops check with ``raise_if_interrupted``.
"""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_is_interrupted = False


def unwrap_system_error(error: BaseException) -> BaseException:
    """Return the exception that a signal handler raised during a kernel, if ``error`` wraps one, else ``error``."""
    while isinstance(error, SystemError) and error.__cause__ is not None:
        error = error.__cause__
    return error


def raise_if_interrupted() -> None:
    """Raise ``KeyboardInterrupt`` if a signal has arrived inside ``handle_interrupts``. Call it once a frame."""
    if _is_interrupted:
        raise KeyboardInterrupt


@contextmanager
def handle_interrupts() -> Iterator[None]:
    """Make SIGINT, SIGTERM and SIGHUP end the block with ``KeyboardInterrupt``. Only the main thread may call it."""
    global _is_interrupted
    # A signal that the parent process ignores, as under nohup, stays ignored.
    numbers = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    previous_handlers = {number: signal.signal(number, _handle_signal) for number in numbers}
    previous_hook = sys.unraisablehook
    sys.unraisablehook = lambda unraisable: None if _is_interrupted else previous_hook(unraisable)
    try:
        yield
        raise_if_interrupted()
    except Exception:
        raise_if_interrupted()
        raise
    finally:
        sys.unraisablehook = previous_hook
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
        _is_interrupted = False


def _handle_signal(*_: Any) -> None:
    global _is_interrupted
    is_unwinding = _is_interrupted and sys.exc_info()[1] is not None
    _is_interrupted = True
    if not is_unwinding:  # A second signal must not abort the cleanup.
        raise KeyboardInterrupt
