import zipfile

import numpy as np
import pytest

from pose_hybrid_ros import InputError, PoseEstimator
from pose_hybrid_ros.core.archive import MAX_BYTES
from pose_hybrid_ros.detection.screening import HEAD_TO_KNEE_VIEW, UPPER_BODY_VIEW
from pose_hybrid_ros.model import SHIPPED_DIRECTORY, Model

BYTES = (SHIPPED_DIRECTORY / "forest.npz").read_bytes()
with np.load(SHIPPED_DIRECTORY / "forest.npz") as file:
    ARRAYS = dict(file)


@pytest.fixture
def path(tmp_path):
    yield tmp_path / "model.npz"
    (tmp_path / "model.npz").unlink()  # pytest keeps its directories, and these files are large


def assert_refused(path, cause):
    with pytest.raises(InputError, match=cause):
        PoseEstimator(model=path)


def test_an_undamaged_copy_loads(path):
    np.savez(path, **ARRAYS)
    assert PoseEstimator(model=path).settings.model == str(path)


def test_a_file_with_the_keys_of_format_1_gets_the_screening_view_of_that_format(path):
    forests = [f"{name}.{key}" for name in ("finder", "forest") for key in ("nodes", "roots", "votes", "parts")]
    names = ("screen", "body0", "body1", "arm")
    networks = [f"{name}.{key}" for name in names for key in ("sizes", "weights", "steps", "biases")]
    np.savez(path, format=1, **{key: ARRAYS[key] for key in ("kind", "calibration", "verdict", *forests, *networks)})
    assert Model.load(path).screening_network.view == UPPER_BODY_VIEW
    assert Model.load().screening_network.view == HEAD_TO_KNEE_VIEW


@pytest.mark.parametrize("byte_count", [0, 3, 100, len(BYTES) // 2, len(BYTES) - 1])
def test_a_truncated_file(path, byte_count):
    path.write_bytes(BYTES[:byte_count])
    assert_refused(path, "cannot be read")


@pytest.mark.parametrize("fraction", [0.1, 0.3, 0.5, 0.7, 0.9])
def test_one_flipped_bit(path, fraction):
    data = bytearray(BYTES)
    data[int(fraction * len(data))] ^= 4
    path.write_bytes(data)
    assert_refused(path, "cannot be read")


@pytest.mark.parametrize("name", sorted(set(ARRAYS) - {"format", "kind"}))
def test_an_array_that_is_missing_shorter_or_of_another_type(path, name):
    array, others = ARRAYS[name], {key: value for key, value in ARRAYS.items() if key != name}
    shorter = array[:0] if name.endswith("roots") else array[:-1]  # a forest with a tree less is valid
    for replacement in ({}, {name: shorter}, {name: array.astype(np.complex64)}):
        np.savez(path, **others, **replacement)
        assert_refused(path, "invalid model")


@pytest.mark.parametrize(
    ("name", "index", "value", "cause"),
    [
        ("forest.roots", 0, -1, "forest.roots must be"),
        ("finder.roots", 0, 2**31 - 1, "finder.roots must be"),
        ("forest.nodes", (0, 1), 0, "has a cycle"),
        ("forest.votes", (5, 0, 0), 17, "indices outside"),
        ("forest.parts", (5, 0), -1, "indices outside"),
        ("screen.sizes", 1, 2**31 - 1, "weights, scales and biases, expected"),
        ("screen.steps", 0, np.inf, "not finite"),
        ("calibration", (0, 0), np.nan, "not finite"),
        ("format", (), 99, "has format 99"),
        ("kind", (), "studio", "is a 'studio' file"),
    ],
)
def test_a_value_that_is_out_of_range(path, name, index, value, cause):
    array = ARRAYS[name].copy()
    array[index] = value
    np.savez(path, **ARRAYS | {name: array})
    assert_refused(path, cause)


def test_a_pickle_is_not_executed(path):
    class Payload:
        def __reduce__(self):
            return open, (str(path.with_name("executed")), "w")

    np.savez(path, format=1, kind="hybrid", calibration=np.array([Payload()]))
    assert_refused(path, "cannot be read")
    assert not path.with_name("executed").exists()


def test_a_header_that_claims_terabytes(path):
    with zipfile.ZipFile(path, "w") as archive, archive.open("calibration.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    assert_refused(path, "claims more data")


def test_a_file_that_would_unpack_past_the_limit(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("calibration.npy", b"")
        archive.getinfo("calibration.npy").file_size = MAX_BYTES + 1
    assert_refused(path, "unpacks to more")
