"""Accuracy against labels: tables, curves, and images of the worst frames.

examples:
  pose-hybrid evaluate clips/ --method hybrid --method votes --html report.html
  pose-hybrid evaluate walk.mcap --labels tf --predictions other=other.csv --json figures.json
  pose-hybrid evaluate walk.mcap --method reference --stages stages.png --frame 40
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..evaluation.predictors import PAPER_METHODS, Method, Predictions, Predictor, parse_method
from ..io.atomic import atomic_output, check_distinct_outputs
from ..io.output_kinds import EVALUATION_HTML, EVALUATION_JSON, SIGNATURE, STAGE_FIGURE
from .label_options import add_label_options, open_labelled_inputs
from .options import add_estimator_options, add_force_option, build_reader_options, get_estimator_settings

if TYPE_CHECKING:
    from ..labels.labelled_recording import LabelledRecording

DEFAULT_METHOD = "hybrid"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="Clips, bags, ITOP's .h5 files, or directories of them.")
    add(
        "--method",
        action="append",
        default=[],
        metavar="METHOD[,SETTING=VALUE...]",
        help="hybrid, votes, reference, poselets or mean-pose, as in reference,use_extrema=false,name=baseline. "
        "Repeat it to compare. Default: hybrid, unless there are predictions.",
    )
    add(
        "--predictions",
        action="append",
        default=[],
        metavar="[NAME=]SOURCE",
        help="Another tool's results, from any source that --labels accepts. Can be repeated.",
    )
    add("--papers", action="store_true", help="Every method and baseline, beside the published table.")
    add("--json", type=Path, metavar="FILE", help="Write every figure here.")
    add("--html", type=Path, metavar="FILE", help="Write a self-contained report.")
    add("--worst", type=int, default=8, metavar="N", help="Worst frames of each method in the report. Default: 8.")
    add("--stages", type=Path, metavar="FILE", help="Score nothing, and draw one frame's stages as a PNG.")
    add("--frame", type=int, default=0, metavar="N", help="The frame for --stages. Default: 0.")
    add("--jobs", type=int, default=-1, metavar="N", help="Processes. Default: one for each core.")
    add("--dask", default="", metavar="ADDRESS", help="Run on this Dask scheduler's workers instead.")
    add_force_option(parser)
    add_label_options(parser)
    add_estimator_options(parser, without=("method",))


def run(args: argparse.Namespace) -> None:
    if args.stages:
        _write_stage_figure(args)
    else:
        _write_reports(args)


def _write_stage_figure(args: argparse.Namespace) -> None:
    from ..evaluation.stage_figure import render_stage_figure
    from ..io.recording import open_recording

    if args.json or args.html or args.predictions or len(args.data) > 1 or args.frame < 0:
        raise InputError("--stages takes one recording and a --frame from 0, and no --json, --html or --predictions")
    methods = [predictor for predictor in _parse_predictors(args, []) if isinstance(predictor, Method)]
    if not methods:
        raise InputError("the mean pose has no stages: name another --method")
    (recording_path,) = map(Path, args.data)
    inputs = [recording_path, *_list_inputs([], methods)]
    with atomic_output(args.stages, inputs, kind=STAGE_FIGURE, force=args.force) as output_path:
        stamped = next(islice(open_recording(recording_path, build_reader_options(args)), args.frame, None), None)
        if stamped is None:
            raise InputError(f"{recording_path} has no frame {args.frame}; the first is 0")
        figure = render_stage_figure(stamped, methods)
        figure.savefig(output_path, format="png", dpi=90, metadata={"Software": SIGNATURE})


def _write_reports(args: argparse.Namespace) -> None:
    from ..evaluation.run import evaluate_recordings
    from ..evaluation.summary import summarize_results
    from ..evaluation.tables import build_tables, format_headline

    if args.jobs == 0:
        raise InputError("--jobs must not be 0")
    if args.worst < 0:
        raise InputError(f"--worst must not be negative, got {args.worst}")
    check_distinct_outputs(filter(None, (args.json, args.html)))
    recordings = open_labelled_inputs(args.data, args)
    predictors = _parse_predictors(args, recordings)
    inputs = _list_inputs(recordings, predictors)
    with ExitStack() as stack:
        json_path, html_path = (
            path and stack.enter_context(atomic_output(path, inputs, kind=kind, force=args.force))
            for path, kind in ((args.json, EVALUATION_JSON), (args.html, EVALUATION_HTML))
        )
        results = evaluate_recordings(recordings, predictors, args.jobs, args.dask)
        summary = summarize_results(results, predictors)
        tables = build_tables(summary, include_published=args.papers)
        sections = [format_headline(summary), *(table.to_markdown() for table in tables), *summary["notes"]]
        print("\n\n".join(sections), flush=True)
        if json_path:
            json_path.write_text(json.dumps(summary, indent=1, allow_nan=False) + "\n", "utf-8")
        if html_path:
            from ..evaluation.report import render_report
            from ..evaluation.worst_frames import render_worst_frames

            page = render_report(summary, tables, render_worst_frames(results, args.worst))
            html_path.write_text(page, "utf-8", "replace")


def _parse_predictors(args: argparse.Namespace, recordings: list[LabelledRecording]) -> list[Predictor]:
    from ..labels.labelled_recording import validate_label_source

    methods = [*(PAPER_METHODS if args.papers else ()), *args.method]
    if not methods and not args.predictions:
        methods = [DEFAULT_METHOD]
    predictors: list[Predictor] = [parse_method(text, get_estimator_settings(args)) for text in methods]
    for text in args.predictions:
        has_name = "=" in text and not Path(text).exists()
        name, source = text.split("=", 1) if has_name else ("", text)
        predictors.append(Predictions(name or source, validate_label_source(source, recordings)))
    names = [predictor.name for predictor in predictors]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two rows are named {name}: give each its own name")
    return predictors


def _list_inputs(recordings: list[LabelledRecording], predictors: Sequence[Predictor]) -> list[str | Path]:
    """Return every path that is read."""
    sources = [predictor.source for predictor in predictors if isinstance(predictor, Predictions)]
    models = [predictor.settings.get("model", "") for predictor in predictors if isinstance(predictor, Method)]
    recording_paths = [path for recording in recordings for path in recording.files(sources)]
    return list(filter(None, [*models, *recording_paths]))
