"""Writing results in batches. A writer that alternates with the estimator finds the processor's caches cold."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .stamped_frame import Result, ResultWriter

BATCH_SIZE = 16  # Each pending result keeps its depth frame in memory.


@contextmanager
def write_in_batches(write_result: ResultWriter, batch_size: int = BATCH_SIZE) -> Iterator[ResultWriter]:
    """Yield a writer that defers to ``write_result``, which must not read ``Result.estimator``'s state."""
    pending: list[Result] = []

    def flush() -> None:
        for result in pending:
            write_result(result)
        pending.clear()

    def add_result(result: Result) -> None:
        pending.append(result)
        if len(pending) >= batch_size:
            flush()

    yield add_result
    flush()
