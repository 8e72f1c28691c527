"""Clips: one .npz per recording, read and written a frame at a time."""

from __future__ import annotations

import itertools
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from ..camera.frame import check_size, validate_intrinsics
from ..core.atomic_file import write_atomically
from ..core.errors import InputError
from ..core.skeleton import JOINTS, N_JOINTS

MAX_ARRAY_BYTES = 1 << 30  # of anything that is read whole: the labels of eight people for four hours fit
_PARSING_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    TypeError,
    RuntimeError,
    SyntaxError,
    TokenError,
)


class Labels(NamedTuple):
    """A clip's labels, in the order of JOINTS and NaN where there is none."""

    joints: np.ndarray | None  #: (N, P, 17, 3) metres, optical frame
    pixels: np.ndarray | None  #: (N, P, 17, 2)
    required: np.ndarray  #: (N, P) bool
    named: np.ndarray  #: (17,) bool: the clip labels this joint


class Clip:
    """An opened clip. It holds no file handle, so it can be passed to another process."""

    def __init__(self, path: str | Path, K: np.ndarray | None = None) -> None:
        """``K`` replaces the clip's intrinsics, which may then be missing or invalid."""
        self.path = Path(path)
        with self._open_archive() as archive:
            required_keys = ("depth", "K", "stamps") if K is None else ("depth", "stamps")
            missing = [key for key in required_keys if f"{key}.npy" not in archive.namelist()]
            if missing:
                raise InputError(f"it lacks {' and '.join(missing)}")
            with archive.open("depth.npy") as file:
                self.shape, _, dtype = _read_header(file)
            if len(self.shape) != 3 or dtype.kind not in "uif":
                raise InputError(f"depth must be numbers of shape (N, H, W), not {dtype} {self.shape}")
            check_size(*self.shape[1:])
            self.K = validate_intrinsics(_read_array(archive, "K") if K is None else K)
            self.stamps = _read_array(archive, "stamps").astype(np.float64)
            if self.stamps.shape != self.shape[:1] or not (np.abs(self.stamps) < 2**32).all():
                raise InputError(f"stamps must be {len(self)} times in seconds, one for each frame")

    def __len__(self) -> int:
        return self.shape[0]

    def depths(self) -> Iterator[np.ndarray]:
        """Yield each (H, W) frame in turn, read-only, in constant memory."""
        with self._open_archive() as archive, archive.open("depth.npy") as file:
            _, is_fortran_order, dtype = _read_header(file)
            if is_fortran_order:  # Every frame is spread over the whole file.
                yield from _read_array(archive, "depth")
                return
            _, height, width = self.shape
            for _ in range(len(self)):
                yield np.frombuffer(file.read(height * width * dtype.itemsize), dtype).reshape(height, width)

    def labels(self) -> Labels | None:
        """Return the labels, or None for a clip without any."""
        with self._open_archive() as archive:
            keys = ("joints", "pixels", "joint_names", "required")
            arrays = {key: _read_array(archive, key) for key in keys if f"{key}.npy" in archive.namelist()}
            return _validate_labels(arrays, len(self)) if "joints" in arrays or "pixels" in arrays else None

    @contextmanager
    def _open_archive(self) -> Iterator[zipfile.ZipFile]:
        with self.path.open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    yield archive
            except (*_PARSING_ERRORS, OSError) as error:
                raise InputError(f"{self.path} is not a usable clip: {error}") from None


def write_clip(path: str | Path, depth: Iterable[np.ndarray], K: Any, stamps: Any, **labels: Any) -> None:
    """Write uint16 frames, one for each stamp, as they come. ``labels`` are the clip's other arrays."""
    arrays = {"K": validate_intrinsics(K), "stamps": np.asarray(stamps, np.float64), **labels}
    if "joints" in labels or "pixels" in labels:
        arrays.setdefault("joint_names", JOINTS)
    frames = iter(depth)
    first = next(frames, None)
    if first is None:
        raise InputError("a clip needs at least one frame")
    shape = (len(arrays["stamps"]), *first.shape)
    with (
        write_atomically(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        with archive.open("depth.npy", "w", force_zip64=True) as file:
            npy.write_array_header_1_0(file, {"descr": "<u2", "fortran_order": False, "shape": shape})
            frame_count = 0
            for frame in itertools.chain([first], frames):
                if frame.shape != first.shape or frame.dtype != np.uint16:
                    raise InputError(f"a clip's frames must be uint16 of one size, not {frame.dtype} {frame.shape}")
                file.write(frame.tobytes())
                frame_count += 1
        if frame_count != shape[0]:
            raise InputError(f"a clip needs one stamp for each frame, not {shape[0]} for {frame_count}")
        for key, value in arrays.items():
            if value is not None:
                with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                    npy.write_array(file, np.asarray(value), allow_pickle=False)


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran_order, dtype = read_header(file)
    if min(shape, default=0) < 0:
        raise InputError(f"an array has the shape {shape}")
    return shape, is_fortran_order, dtype


def _read_array(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    with archive.open(f"{key}.npy") as file:
        shape, _, dtype = _read_header(file)
        if dtype.hasobject:
            raise InputError(f"{key} holds Python objects, which are never loaded: save a plain array")
        if math.prod(max(side, 1) for side in shape) * max(dtype.itemsize, 1) > MAX_ARRAY_BYTES:
            raise InputError(f"{key} of shape {shape} is past the limit of {MAX_ARRAY_BYTES >> 20} MB")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _validate_labels(arrays: dict[str, np.ndarray], frame_count: int) -> Labels:
    names = np.asarray(arrays.get("joint_names", JOINTS)).astype(str).ravel().tolist()
    if set(names) - set(JOINTS) or len(set(names)) < len(names):
        raise InputError(f"joint_names must be different names out of {', '.join(JOINTS)}; it has {', '.join(names)}")
    columns = [JOINTS.index(name) for name in names]
    widths = {key: width for key, width in (("joints", 3), ("pixels", 2)) if key in arrays}
    label_shape = arrays[next(iter(widths))].shape
    person_count = label_shape[1] if len(label_shape) > 1 else 0
    labels = {}
    for key, width in widths.items():
        expected = (frame_count, person_count, len(names), width)
        if arrays[key].shape != expected:
            raise InputError(f"{key} must have the shape (N, P, J, {width}) = {expected}, not {arrays[key].shape}")
        labels[key] = np.full((frame_count, person_count, N_JOINTS, width), np.nan)
        labels[key][:, :, columns] = arrays[key]
    required = arrays.get("required", np.ones((frame_count, person_count))).astype(bool)
    if required.shape != (frame_count, person_count):
        raise InputError(f"required must have the shape (N, P) = {(frame_count, person_count)}, not {required.shape}")
    return Labels(labels.get("joints"), labels.get("pixels"), required, np.isin(JOINTS, names))
