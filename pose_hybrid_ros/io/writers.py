"""The result formats of `process`, chosen by the output's suffix. Each loads its libraries when it is opened."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import InputError
from ..visualization.stick_figure import MIN_CONFIDENCE
from . import output_kinds
from .atomic import atomic_output
from .csv_writer import open_csv_writer
from .export.trc import open_trc_writer
from .stamped_frame import ResultWriter

DEFAULT_MCAP_OUTPUTS = ("joints", "joint_cloud", "markers")


class WriterOptions(NamedTuple):
    """The contents of an MCAP or a GIF. The other formats always have every joint."""

    min_confidence: float = MIN_CONFIDENCE
    extra_outputs: tuple[str, ...] = ()  #: keys of ``messages.outputs.OUTPUT_TYPES``


class ResultFormat(NamedTuple):
    kind: output_kinds.OutputKind
    open_writer: Callable[[Path, WriterOptions], AbstractContextManager[ResultWriter]]  #: unguarded and not atomic


def get_result_format(path: str | Path) -> ResultFormat:
    """Return the format that the suffix of ``path`` names."""
    suffix = Path(path).suffix.lower()
    if suffix not in RESULT_FORMATS:
        raise InputError(f"the output {path} must end in {', '.join(RESULT_FORMATS)}")
    return RESULT_FORMATS[suffix]


@contextmanager
def open_writer(
    path: str | Path, inputs: Iterable[str | Path] = (), force: bool = False, **options: Any
) -> Iterator[ResultWriter]:
    """Yield the function that writes one result, behind ``atomic_output``. See ``WriterOptions`` for ``options``."""
    result_format = get_result_format(path)
    with (
        atomic_output(path, inputs, kind=result_format.kind, force=force) as temporary_path,
        result_format.open_writer(temporary_path, WriterOptions(**options)) as write_result,
    ):
        yield write_result


def _open_gif_writer(path: Path, options: WriterOptions) -> AbstractContextManager[ResultWriter]:
    from .gif_writer import open_gif_writer

    return open_gif_writer(path, options.min_confidence)


def _open_mcap_writer(path: Path, options: WriterOptions) -> AbstractContextManager[ResultWriter]:
    from .mcap_results import open_mcap_writer

    return open_mcap_writer(path, DEFAULT_MCAP_OUTPUTS + options.extra_outputs, options.min_confidence)


def _open_bvh_writer(path: Path, options: WriterOptions) -> AbstractContextManager[ResultWriter]:
    from .export.bvh import open_bvh_writer

    return open_bvh_writer(path)


def _open_rerun_writer(path: Path, options: WriterOptions) -> AbstractContextManager[ResultWriter]:
    from .export.rerun import open_rerun_writer

    return open_rerun_writer(path)


RESULT_FORMATS = {
    ".csv": ResultFormat(output_kinds.RESULT_CSV, lambda path, _: open_csv_writer(path)),
    ".mcap": ResultFormat(output_kinds.RESULT_MCAP, _open_mcap_writer),
    ".gif": ResultFormat(output_kinds.RESULT_GIF, _open_gif_writer),
    ".bvh": ResultFormat(output_kinds.RESULT_BVH, _open_bvh_writer),
    ".trc": ResultFormat(output_kinds.RESULT_TRC, lambda path, _: open_trc_writer(path)),
    ".rrd": ResultFormat(output_kinds.RESULT_RRD, _open_rerun_writer),
}
