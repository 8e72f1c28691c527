"""Seeded damage to messages, calls and models.

As a script, with the arguments FOLDER ROUNDS SEED METHOD..., it feeds them to the estimator and prints a counts.
"""

import json
import sys
from collections import Counter
from dataclasses import fields
from pathlib import Path

import numpy as np
from bag_files import build_header_at
from demo_clip import DEPTH, K
from depth_forms import FORMS

from pose_hybrid_ros import InputError, PoseEstimator
from pose_hybrid_ros.camera.crop import unproject_cells
from pose_hybrid_ros.core.settings import Settings
from pose_hybrid_ros.core.skeleton import PELVIS
from pose_hybrid_ros.messages.classes import get_bag_class
from pose_hybrid_ros.messages.decode import Decoder
from pose_hybrid_ros.model import SHIPPED_DIRECTORY

INTEGERS = [0, 1, 2, 3, 7, 8, 255, 4096, 65535, 2**31 - 1, 2**32 - 1]
FLOATS = [0.0, -1.0, 1e-30, 1e-3, 1.0, 5.0, 1e3, 9e5, 1e30, np.nan, np.inf, -np.inf]
EXTREME = ("min_score", "max_people", "vote_step", "edge_limit", "poselet_threshold")  # set to an end of their range
WORDS = ["", "16UC1", "32FC1", "64FC1", "rgb8", "x", "z", "equidistant", "32FC1; compressedDepth rvl", "mono16"]


def damaged_bytes(data, rng):
    data = np.array(data, np.uint8)
    how = rng.integers(5)
    if how == 0 or not len(data):
        return data[: rng.integers(len(data) + 1)]
    if how == 1:
        return np.concatenate([data, rng.integers(0, 256, rng.integers(1, 99), np.uint8)])
    span = len(data) if how < 4 else min(len(data), 64)  # headers are at the front
    indices = rng.integers(0, span, len(data) if how == 2 else 4)
    data[indices] = rng.integers(0, 256, len(indices))
    return data


def damage(message, rng):
    """Change one field, at any depth, to an extreme value of its type."""
    name = rng.choice([name for name in vars(message) if name.islower() and name not in ("header", "__msgtype__")])
    value = getattr(message, name)
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        value = damaged_bytes(value, rng)
    elif isinstance(value, np.ndarray):
        value = np.where(rng.random(len(value)) < 0.25, rng.choice(FLOATS, len(value)), value)
    elif isinstance(value, str):
        value = str(rng.choice(WORDS))
    elif isinstance(value, int):
        value = int(rng.choice([*INTEGERS, max(value - 1, 0), value + 1, value // 2, value * 2]))
    elif isinstance(value, list):
        value = [type(field)(**vars(field)) for field in value]
        damage(value[rng.integers(len(value))], rng)
    else:
        value = type(value)(**vars(value))
        damage(value, rng)
    setattr(message, name, value)


def awkward_depths(rng):
    """Images that are well formed, and nothing like a room."""
    for shape in ((1, 1), (1, 300), (300, 1), (2, 2), (3, 5), (37, 53), (120, 160)):
        yield from (np.full(shape, value, np.uint16) for value in (0, 1, 200, 2000, 65535))
        yield from (rng.integers(0, top, shape, np.uint16) for top in (65536, 4000))
        yield rng.choice(FLOATS, shape).astype(np.float32)
        yield np.frombuffer(rng.bytes(4 * shape[0] * shape[1]), np.float32).reshape(shape)


def damaged_streams(depth, K, round_count, rng):
    """Lists of messages, the frame last."""
    clean = {
        form: [message for _, message in make(get_bag_class, build_header_at(0), depth, K)]
        for form, make in FORMS.items()
    }
    for _ in range(round_count):
        for messages in clean.values():
            messages = [type(message)(**vars(message)) for message in messages]
            for _ in range(rng.integers(1, 4)):
                damage(messages[rng.integers(len(messages))], rng)
            yield messages
    for depth in awkward_depths(rng):
        for form in ("16UC1", "cloud", "cloud unorganised x-forward"):
            with np.errstate(all="ignore"):
                pairs = FORMS[form](get_bag_class, build_header_at(0), depth, K)
            yield [message for _, message in pairs]


def run_damaged_messages(depth, K, round_count, use, seed=0):
    """Any outcome but a frame or an InputError propagates. One decoder serves them all, as in the node."""
    decoder, counts = Decoder(), Counter()
    for *infos, message in damaged_streams(depth, K, round_count, np.random.default_rng(seed)):
        for info in infos:
            decoder.set_info(info)
        try:
            frame = decoder.decode(message)
        except InputError:
            counts["refused"] += 1
            continue
        counts["decoded"] += 1
        counts["people"] += use(frame)
    return counts


def count_valid_people(people):
    """How many they are. Whatever came in, what goes out must be fit to publish."""
    for person in people:
        assert 1 <= person.id <= 99 and 0 <= person.score <= 1, person
        assert np.isfinite([*person.joints[PELVIS], *person.velocity]).all() and not np.isinf(person.joints).any(), (
            person
        )
        assert ((person.confidence >= 0) & (person.confidence <= 1)).all(), person
    return len(people)


def generate_unusual_calls(depths, K, round_count, rng):
    """Keywords for the Python call: somebody is in view, but the camera, the clock or the array is odd."""
    stamp = 0.0
    for depth in depths[:round_count]:
        odd_K, pose, call = K.copy(), np.eye(4), {}
        how = rng.integers(8)
        if how == 0:
            odd_K[[0, 1], [0, 1]] = rng.choice([1, 30, 200, 400, 5e3, 9e5], 2)
        elif how == 1:
            odd_K[:2, 2] = rng.choice([-9e5, -300, 0, 320, 9e5], 2)
        elif how == 2:
            top, left = rng.integers(0, 150, 2)
            depth = depth[top : top + rng.integers(1, 200), left : left + rng.integers(1, 200)]
            odd_K[:2, 2] -= left, top
        elif how == 3:
            depth = np.where(rng.random(depth.shape) < rng.random() ** 3, rng.choice(FLOATS), depth / 1000)
        elif how == 4:
            depth = np.rot90(depth, rng.integers(4)) * rng.choice([1e-4, 3e-4, 3e-3])
        elif how == 5:
            call["mask"] = rng.random(depth.shape) < rng.random()
        if rng.random() < 0.3:
            pose[:3, :3], pose[:3, 3] = np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.choice([0, 5, 9e8], 3)
            call["camera_pose"] = pose
        stamp += rng.choice([0, 1e-9, 0.033, 0.033, 0.033, 0.2, 2.9, -5, 1e9])
        yield {"depth": depth, "K": odd_K, "stamp": stamp, **call}


def generate_damaged_models(method, round_count, rng):
    """The arrays of the shipped model, with extreme values of the right type in one of them."""
    with np.load(SHIPPED_DIRECTORY / f"{'forest' if method == 'hybrid' else method}.npz") as file:
        arrays = dict(file)
    for name in [name for name in arrays if name not in ("format", "kind")] * round_count:
        array = arrays[name].copy()
        limits = (np.finfo if array.dtype.kind == "f" else np.iinfo)(array.dtype)
        values = [[limits.min, limits.max], [limits.max], [0, 1], array.ravel()][rng.integers(4)]
        indices = rng.integers(0, array.size, rng.choice([1, array.size // 20 + 1, array.size]))
        array.flat[indices] = rng.choice(values, len(indices))
        yield arrays | {name: array}


def run_method(method, directory, round_count, seed):
    rng, estimator = np.random.default_rng(seed), PoseEstimator(method=method)
    counts = run_damaged_messages(
        DEPTH[0], K, round_count, lambda frame: count_valid_people(estimator.estimate(frame)), seed
    )
    for _ in range(round_count):
        for call in generate_unusual_calls(DEPTH, K, 40, rng):
            counts["people in odd calls"] += count_valid_people(estimator(**call))
        ends = {field.name: rng.choice(field.metadata["range"]) for field in fields(Settings) if field.name in EXTREME}
        estimator.configure(**ends, up=rng.choice([0, 1e-300, 1, -1e300], 3) + [0, 0, 5e-324])
    for number, arrays in enumerate(
        generate_damaged_models(method, round_count // 3, rng) if method != "votes" else ()
    ):
        np.savez(path := Path(directory, f"{method}{number}.npz"), **arrays)
        try:
            estimator = PoseEstimator(method=method, model=path)
            for depth in DEPTH[:3]:
                count_valid_people(estimator(depth, K))
            counts["models run"] += 1
        except InputError:
            counts["models refused"] += 1
        path.unlink()
    return counts


def are_bounds_checked():
    try:
        unproject_cells(np.zeros((2, 2), np.int16), 1.0, np.array([[2, 0]], np.int32))
    except IndexError:
        return True
    return False


if __name__ == "__main__":
    directory, round_count, seed, *methods = sys.argv[1:]
    assert are_bounds_checked(), "set NUMBA_BOUNDSCHECK=1, and NUMBA_CACHE_DIR to a directory of its own"
    print(json.dumps({method: run_method(method, directory, int(round_count), int(seed)) for method in methods}))
