"""The tables of real recordings."""

from pose_hybrid_ros.evaluation.pose_groups import GROUP_TITLES
from pose_hybrid_ros.evaluation.predictors import PAPER_METHODS, parse_method
from pose_hybrid_ros.evaluation.run import evaluate_recordings
from pose_hybrid_ros.evaluation.summary import summarize_results
from pose_hybrid_ros.evaluation.tables import build_pcp_table, format_with_raw
from pose_hybrid_ros.labels.labelled_recording import open_labelled_recordings
from pose_hybrid_ros.visualization.table import Table, format_cell

from .clips import add_empty_room, add_wall_and_floor, count_frames, hold_still, read_clip, rotate_clip
from .jobs import Job, build_detection_table, build_summary_table, measure_rows

HARD_CLIPS = "field/eval_*.npz"
UTD_SEQUENCES = "utd/*_t1.npz"
HELD_FRAME_COUNT = 600
#: The mirror flag and the depth scale of each variant of an empty room.
EMPTY_ROOM_VARIANTS = {
    "with sensor noise": (False, 1.0),
    "and mirrored": (True, 1.0),
    "and scaled by 0.8": (False, 0.8),
    "and scaled by 1.25": (False, 1.25),
}


def build_hard_tables(options):
    """For each subject, since the labels' conventions, and so the offsets, differ between subjects."""
    tables = []
    for subject, paths in _list_subjects(options).items():
        jobs = _make_jobs(paths)
        rows = measure_rows({"hybrid": jobs, "votes": _with_settings(jobs, method="votes")}, options)
        tables += [_build_group_table(subject, rows["hybrid"], rows["votes"]), _build_joint_table(rows)]
    return tables


def build_hard_variant_tables(options):
    tables = []
    for subject, paths in _list_subjects(options).items():
        jobs = _make_jobs(paths)
        variants = {
            "as recorded": jobs,
            "not tracked": _with_settings(jobs, track=False),
            "on a floor, before a wall": _make_jobs(paths, add_wall_and_floor),
        }
        tables.append(build_summary_table(f"EVAL, subject {subject}", measure_rows(variants, options)))
    return tables


def build_hard_room_tables(options):
    return [_build_room_table(options.list_clips("field/room_*.npz"), options)]


def build_room_tables(options):
    return [_build_room_table(options.list_clips("rooms/*.npz"), options)]


def build_frontal_tables(options):
    jobs_by_column = {}
    for name, pattern in (("UTD-MHAD", "utd/*.npz"), ("MSR Action3D", "msr/*.npz")):
        jobs_by_column[name] = _make_jobs(options.list_clips(pattern))
        jobs_by_column[f"{name}, votes"] = _with_settings(jobs_by_column[name], method="votes")
    columns = measure_rows(jobs_by_column, options)
    formatters = {
        "labelled poses": lambda metrics: str(metrics["counts"].required_people),
        "mean error, cm (raw)": lambda metrics: format_with_raw(metrics, "mean_error_cm", decimals=1),
        "joints within 10 cm (raw)": lambda metrics: format_with_raw(metrics, "within_10cm"),
        "joints within 5 cm (raw)": lambda metrics: format_with_raw(metrics, "within_5cm"),
        "elbows within 10 cm (raw)": lambda metrics: format_with_raw(metrics, "joints", "elbow"),
        "hands within 10 cm (raw)": lambda metrics: format_with_raw(metrics, "joints", "hand"),
        "active hands within 10 cm (raw)": lambda metrics: format_with_raw(metrics, "active_hands"),
        "PCP (raw)": lambda metrics: format_with_raw(metrics, "pcp", "total"),
        "jitter, cm": lambda metrics: format_cell(metrics["jitter_cm"], decimals=2),
        "joints with a confidence of 0.8 or more": lambda metrics: format_cell(metrics["confident"]),
        "of those, correct": lambda metrics: format_cell(metrics["confident_right"]),
        "of those below 0.5, correct": lambda metrics: format_cell(metrics["doubtful_right"]),
    }
    rows = [[name, *map(formatter, columns.values())] for name, formatter in formatters.items()]
    return [Table("", ["", *columns], rows)]


def build_frontal_variant_tables(options):
    paths = options.list_clips(UTD_SEQUENCES, is_scaled=True)
    room_paths = tuple(sorted(options.data_directory.glob("rooms/empty_*.npz")))
    variants = {
        "as recorded": _make_jobs(paths),
        "not tracked": _with_settings(_make_jobs(paths), track=False),
        "on a floor, before a wall": _make_jobs(paths, add_wall_and_floor),
        "in the real empty rooms": [Job(add_empty_room, (path, room_paths, index)) for index, path in enumerate(paths)],
    }
    for quarter_turns, up in ((1, (-1, 0, 0)), (2, (0, 1, 0))):
        jobs = [Job(rotate_clip, (path, quarter_turns)) for path in paths]
        variants[f"rotated {90 * quarter_turns}°, up given"] = _with_settings(jobs, up=up)
        variants[f"rotated {90 * quarter_turns}°, up not given"] = jobs
    return [build_summary_table("UTD-MHAD, first takes", measure_rows(variants, options))]


def build_empty_room_tables(options):
    paths = options.list_clips("*/empty_*.npz")
    frame_count = max(options.scale(HELD_FRAME_COUNT), 2)
    stills = [(path, index) for path in paths for index in range(count_frames(path))]
    variants = {"stills, as recorded": _make_jobs(paths)}
    for name, (is_mirrored, depth_scale) in EMPTY_ROOM_VARIANTS.items():
        variants[name] = [Job(hold_still, (*still, frame_count, is_mirrored, depth_scale)) for still in stills]
    title = f"{len(stills)} empty rooms, each held for {frame_count} frames"
    return [build_detection_table(title, measure_rows(variants, options))]


def build_paper_tables(options):
    """The papers' methods have models of their own, so --model does not apply."""
    predictors = [parse_method(text, {}) for text in PAPER_METHODS]
    recordings = open_labelled_recordings(options.list_clips("utd/*.npz", is_scaled=True))
    summary = summarize_results(evaluate_recordings(recordings, predictors, options.process_count), predictors)
    table = build_pcp_table(summary["methods"], include_published=True)
    return [Table("", [f"{summary['people']} poses", *table.header[1:]], table.rows)]


def _list_subjects(options):
    paths_by_subject = {}
    for path in options.list_clips(HARD_CLIPS):
        paths_by_subject.setdefault(path.stem.split("_")[1], []).append(path)
    return paths_by_subject


def _make_jobs(paths, generate=read_clip):
    return [Job(generate, (path,)) for path in paths]


def _with_settings(jobs, **settings):
    return [job.with_settings(**settings) for job in jobs]


def _build_group_table(subject, hybrid_metrics, votes_metrics):
    rows = [
        [
            GROUP_TITLES[key],
            str(group["people"]),
            format_cell(group["offset_free"]["within_10cm"]),
            format_cell(group["raw"]["within_10cm"]),
            format_with_raw(group, "mean_error_cm", decimals=1),
            format_cell(group["confident"]),
            format_cell(group["confident_right"]),
            format_with_raw(votes_metrics["groups"][key], "within_10cm"),
        ]
        for key, group in hybrid_metrics["groups"].items()
        if group["people"]
    ]
    header = [
        *(f"EVAL, subject {subject}", "poses", "within 10 cm", "raw", "mean error, cm (raw)"),
        *("confidence 0.8 or more", "of those, correct", "votes: within 10 cm (raw)"),
    ]
    return Table("", header, rows)


def _build_joint_table(metrics_by_row):
    joints = ("head", "shoulder", "elbow", "wrist", "knee", "ankle")
    rows = [
        [name, *(format_with_raw(metrics, "joints", joint) for joint in joints)]
        for name, metrics in metrics_by_row.items()
    ]
    return Table("", ["within 10 cm (raw)", *joints], rows)


def _build_room_table(paths, options):
    rows = measure_rows({**{path.stem: _make_jobs([path]) for path in paths}, "all frames": _make_jobs(paths)}, options)
    table = build_detection_table("clip", rows)
    means = {"found": rows["all frames"]["recall"], "false a frame": rows["all frames"]["false_per_frame"]}
    mean_row = ["mean over clips", *(format_cell(means.get(column)) for column in table.header[1:])]
    return table._replace(rows=[*table.rows, mean_row])
