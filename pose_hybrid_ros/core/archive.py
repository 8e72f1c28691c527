"""Versioned files of plain arrays, for models and synthesis assets. Nothing in one is ever executed."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .atomic_file import write_atomically
from .errors import InputError

MAX_BYTES = 512 * 2**20  # uncompressed; the shipped model is under a tenth of this


def write_archive(path: Path, kind: str, arrays: Mapping[str, Any], version: int = 1) -> None:
    """``kind`` is a method's name or "studio", and ``version`` the format of that kind of file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(file, format=version, kind=kind, **arrays)


def read_archive(path: Path, kind: str, max_version: int = 1) -> dict[str, np.ndarray]:
    """Return the arrays of a file of this ``kind``, C-contiguous and in native byte order. "format" is its version."""
    try:
        with zipfile.ZipFile(path) as file:
            if sum(member.file_size for member in file.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
            arrays = {member.filename.removesuffix(".npy"): _read_array(file, member) for member in file.infolist()}
        version = int(arrays["format"].item())
        actual_kind = str(arrays.pop("kind"))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except KeyError:
        raise InputError(f"{path} is not a {kind} file of pose_hybrid_ros") from None
    except MemoryError:
        raise
    except Exception as error:  # zipfile, zlib and numpy's header parser share no narrower base
        raise InputError(f"{path} cannot be read: {error}") from None
    if actual_kind != kind:
        raise InputError(f"{path} is a {actual_kind[:40]!r} file, where a {kind!r} file is needed")
    if not 1 <= version <= max_version:
        raise InputError(f"{path} has format {version}, and this version of pose_hybrid_ros reads up to {max_version}")
    return arrays


def _read_array(file: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with file.open(member) as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if math.prod(shape) * dtype.itemsize > member.file_size:
            raise ValueError(f"{member.filename} claims more data than it holds")
        stream.seek(0)
        array = np.lib.format.read_array(stream, allow_pickle=False)
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def get_validated_array(arrays: Mapping[str, np.ndarray], name: str, dtype: type, *shape: int | None) -> np.ndarray:
    """Return a model's array once its type, shape and finiteness are checked. None in ``shape`` allows any length."""
    array = arrays.get(name)
    if array is None:
        raise InputError(f"invalid model: {name} is missing")
    has_shape = array.ndim == len(shape) and all(
        length > 0 and expected in (None, length) for length, expected in zip(array.shape, shape)
    )
    if array.dtype != dtype or not has_shape:
        raise InputError(f"invalid model: {name} is {array.dtype} {array.shape}, expected {np.dtype(dtype)} {shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"invalid model: {name} has values that are not finite")
    return array
