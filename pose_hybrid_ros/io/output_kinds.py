"""Recognition of the files that the commands write, by content. Only these are replaced without --force."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

SIGNATURE = "pose_hybrid_ros"  #: written into every format that has a field for the producer
CSV_COLUMNS = "stamp,frame_id,person,joint,x,y,z,u,v,confidence"
OUTPUT_NAMESPACE = "/pose_hybrid"  #: of the topics in an MCAP result

_HEAD_BYTES = 4096
_MAX_REPORT_BYTES = 64 << 20
_SYNTHETIC_CLIP_RATE_HZ = 30.0
_YAML_SIGNATURE = "# Written by pose-hybrid calibrate. Checksum: {}\n"
_CSV_ROW = re.compile(
    rb'-?\d+\.\d{9},(?:[^",]*|"(?:[^"]|"")*"),'
    rb"(?:,{7}|\d+,\w+(?:,-?\d+\.\d{4}){3}(?:,(?:-?\d+\.\d\d|nan|-?inf|)){2},\d\.\d{3})\n"
)
# Unsigned outputs of version 0.1 are recognised by their fixed layout.
_UNSIGNED_GIF_PALETTE = bytes(3) + np.linspace(35, 225, 96).astype(np.uint8).repeat(3).tobytes()
_UNSIGNED_FIGURE_DPI = 90
_UNSIGNED_FIGURE_WIDTH = 1071


class OutputKind(NamedTuple):
    """One kind of output file."""

    description: str  #: for error messages, with its article: "a CSV result"
    recognize: Callable[[Path], bool]  #: may raise on a file of another format

    def matches(self, path: Path) -> bool:
        """Return whether the existing file ``path`` is an output of this kind."""
        try:
            return self.recognize(path)
        except Exception:  # The parsers of these formats share no narrower base class.
            return False


def read_head(path: Path) -> bytes:
    """Return the first 4 KiB of a file."""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def sign_yaml(text: str) -> str:
    """Prepend a comment with the checksum of ``text``, so that a file is no longer replaced once it is edited."""
    return _YAML_SIGNATURE.format(hashlib.sha256(text.encode()).hexdigest()[:16]) + text


def _is_calibration(path: Path) -> bool:
    if not read_head(path).startswith(_YAML_SIGNATURE.partition("{")[0].encode()):
        return False
    text = path.read_text("utf-8")
    return text == sign_yaml(text.partition("\n")[2])


def _is_result_csv(path: Path) -> bool:
    """Check every row: a result that was saved from a spreadsheet has other number formats, and may hold labels."""
    with path.open("rb") as file:
        return file.readline(_HEAD_BYTES) == f"{CSV_COLUMNS}\n".encode() and all(map(_CSV_ROW.fullmatch, file))


def _is_result_mcap(path: Path) -> bool:
    """Check the writing library too: `ros2 bag record` can produce a recording of the same topics."""
    from mcap.reader import SeekingReader

    with path.open("rb") as file:
        reader = SeekingReader(file, record_size_limit=_MAX_REPORT_BYTES)
        library = reader.get_header().library
        summary = reader.get_summary()
    if summary is None:
        return False
    topics = {channel.topic for channel in summary.channels.values()} - {"/tf", f"{OUTPUT_NAMESPACE}/overlay"}
    if library == SIGNATURE:
        return all(topic.startswith(f"{OUTPUT_NAMESPACE}/") for topic in topics)
    unsigned_topics = {f"{OUTPUT_NAMESPACE}/{name}" for name in ("joints", "joint_cloud", "markers")}
    return library.startswith("rosbags-") and topics == unsigned_topics


def _is_result_gif(path: Path) -> bool:
    head = read_head(path)
    return head.startswith(b"GIF89a") and (SIGNATURE.encode() in head or _UNSIGNED_GIF_PALETTE in head)


def _read_json(path: Path) -> dict[str, Any]:
    is_candidate = path.stat().st_size <= _MAX_REPORT_BYTES and read_head(path).startswith(b"{")
    return json.loads(path.read_bytes()) if is_candidate else {}


def _is_evaluation_json(path: Path) -> bool:
    return {"frames", "labelled_frames", "methods", "recordings"} <= _read_json(path).keys()


def _is_benchmark_json(path: Path) -> bool:
    return re.search(r"; Python .*, numba ", _read_json(path).get("machine", "")) is not None


def _is_evaluation_html(path: Path) -> bool:
    head = read_head(path)
    return head.startswith(b"<!DOCTYPE html>") and b"<title>Pose evaluation</title>\n<style>" in head


def _is_stage_figure(path: Path) -> bool:
    from PIL import Image

    with Image.open(path, formats=["PNG"]) as image:
        if "Software" in image.info:
            return image.info["Software"] == SIGNATURE
        layout = (image.mode, image.width, round(image.info["dpi"][0]))
    return layout == ("RGBA", _UNSIGNED_FIGURE_WIDTH, _UNSIGNED_FIGURE_DPI)


def _read_archive_kind(path: Path) -> str:
    with np.load(path, mmap_mode="r") as archive:
        return str(archive["kind"]) if "format" in archive else ""


def _is_model(path: Path) -> bool:
    return _read_archive_kind(path) in ("hybrid", "reference", "poselets")


def _is_studio(path: Path) -> bool:
    return _read_archive_kind(path) == "studio"


def _is_synthetic_clip(path: Path) -> bool:
    """Check the location and the stamps too: users' own clips have the same format."""
    if not re.fullmatch(r"clips/\d{3,}\.npz", "/".join(path.parts[-2:])):
        return False
    with np.load(path, mmap_mode="r") as archive:
        has_expected_keys = archive.files == ["depth", "K", "stamps", "joints", "required", "joint_names"]
        stamps = archive["stamps"]
    has_generated_stamps = np.array_equal(stamps, np.arange(len(stamps)) / _SYNTHETIC_CLIP_RATE_HZ)
    return has_expected_keys and has_generated_stamps and _is_studio(path.parent.parent / "studio.npz")


def _make_signature_check(magic: bytes) -> Callable[[Path], bool]:
    def has_signature(path: Path) -> bool:
        head = read_head(path)
        return head.startswith(magic) and SIGNATURE.encode() in head

    return has_signature


RESULT_CSV = OutputKind("a CSV result", _is_result_csv)
RESULT_MCAP = OutputKind("an MCAP result", _is_result_mcap)
RESULT_GIF = OutputKind("an animation", _is_result_gif)
RESULT_BVH = OutputKind("a BVH export", _make_signature_check(b"HIERARCHY"))
RESULT_TRC = OutputKind("a TRC export", _make_signature_check(b"PathFileType"))
RESULT_RRD = OutputKind("a Rerun recording", _make_signature_check(b"RRF"))
EVALUATION_JSON = OutputKind("a JSON report", _is_evaluation_json)
EVALUATION_HTML = OutputKind("an HTML report", _is_evaluation_html)
STAGE_FIGURE = OutputKind("a stage figure", _is_stage_figure)
BENCHMARK_JSON = OutputKind("a JSON report", _is_benchmark_json)
MODEL = OutputKind("a model", _is_model)
STUDIO = OutputKind("a studio", _is_studio)
SYNTHETIC_CLIP = OutputKind("a synthetic clip", _is_synthetic_clip)
CALIBRATION_YAML = OutputKind("an unedited calibration", _is_calibration)
