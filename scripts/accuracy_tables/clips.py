"""Real clips as samples: as recorded, and transformed."""

from functools import cache

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from pose_hybrid_ros.labels.labelled_recording import open_labelled_recordings
from pose_hybrid_ros.labels.skeletons import NO_SKELETONS
from pose_hybrid_ros.messages.encode import unproject_depth

from .jobs import Sample

WALL_CLEARANCE_M = 0.5  # behind the person's farthest position
MIN_ROOM_CLEARANCE_MM = 100
MAX_ROOM_OVERLAP = 0.05  # of the pixels that the person ever covers
FRAME_RATE_HZ = 30
# The noise of a structured-light sensor: its standard deviation grows with the square of the depth.
NOISE_FLOOR_MM = 1.0
NOISE_MM_PER_SQUARE_M = 1.5
DROPOUT_PROBABILITY = 0.01
EDGE_DROPOUT_PROBABILITY = 0.3
MIN_EDGE_STEP_MM = 100


def read_clip(path):
    (recording,) = open_labelled_recordings([path])
    with np.load(path) as clip:
        stamps = clip["stamps"].tolist()  # not rounded to nanoseconds, as a user's own loop would pass them
    for (stamped, labels), stamp in zip(recording, stamps):
        if path.name.startswith("eval_") and labels is not None and not len(labels.ids):
            labels = None  # the subject is always there, so this frame's labels were dropped
        yield Sample(stamped.frame.depth, stamped.frame.K, stamp, labels)


def rotate_clip(path, quarter_turns):
    """Rotate the image anticlockwise."""
    for depth, K, stamp, labels, _ in read_clip(path):
        for _ in range(quarter_turns):
            K = np.array([[K[1, 1], 0, K[1, 2]], [0, K[0, 0], depth.shape[1] - 1 - K[0, 2]], [0, 0, 1]])
            depth = np.rot90(depth)
            if labels is not None:
                labels = labels._replace(joints=labels.joints[..., [1, 0, 2]] * (1, -1, 1))
        yield Sample(depth, K, stamp, labels)


def add_wall_and_floor(path):
    """Fill the removed background with a level floor under the person's lowest point, and a wall behind them."""
    samples = list(read_clip(path))
    K = samples[0].K
    clouds = [unproject_depth(sample.depth, K)[sample.depth > 0] for sample in samples[::5] if sample.depth.any()]
    floor_y = np.median([np.percentile(cloud[:, 1], 99.9) for cloud in clouds])
    wall_z = max(np.percentile(cloud[:, 2], 99) for cloud in clouds) + WALL_CLEARANCE_M
    ray_y = (np.indices(samples[0].depth.shape)[0] - K[1, 2]) / K[1, 1]
    background_m = np.minimum(wall_z, floor_y / np.maximum(ray_y, 1e-6))
    return _add_background(samples, (1000 * background_m).astype(np.uint16))


def add_empty_room(path, room_paths, first_room):
    """Fill the removed background with the first room, from ``first_room`` on, that stays clear of the person."""
    samples = list(read_clip(path))
    K = samples[0].K
    farthest_mm = np.max([sample.depth for sample in samples], axis=0)
    is_person = farthest_mm > 0
    rays = (np.indices(farthest_mm.shape)[::-1].T - K[:2, 2]) / K.diagonal()[:2]
    rooms = [room for room_path in room_paths for room in _read_stills(room_path)]
    for index in range(first_room, first_room + len(rooms)):
        room = rooms[index % len(rooms)]
        height, width = room.depth.shape
        columns, rows = np.rint(rays * room.K.diagonal()[:2] + room.K[:2, 2]).astype(int).T
        background = room.depth[rows.clip(0, height - 1), columns.clip(0, width - 1)]
        is_overlap = is_person & (background > 0) & (background < farthest_mm + MIN_ROOM_CLEARANCE_MM)
        if is_overlap.sum() < MAX_ROOM_OVERLAP * is_person.sum():
            return _add_background(samples, background)
    raise SystemExit(f"every empty room intersects the person of {path}")


def hold_still(path, index, frame_count, is_mirrored, depth_scale):
    """Repeat one frame of an empty room with independent sensor noise. ``depth_scale`` scales the whole scene."""
    depth, K = _read_stills(path)[index][:2]
    if is_mirrored:
        depth = depth[:, ::-1]
        K = K.copy()
        K[0, 2] = depth.shape[1] - 1 - K[0, 2]
    depth_mm = depth * np.float32(depth_scale)
    sigma_mm = NOISE_FLOOR_MM + NOISE_MM_PER_SQUARE_M * (depth_mm / 1000) ** 2
    is_edge = maximum_filter(depth_mm, 2) - minimum_filter(depth_mm, 2) > MIN_EDGE_STEP_MM
    dropout = np.where(depth > 0, np.where(is_edge, EDGE_DROPOUT_PROBABILITY, DROPOUT_PROBABILITY), 1)
    # Each frame takes a random window of two pools, which is several times faster than new random numbers.
    rng = np.random.default_rng(index)
    normal_pool = rng.standard_normal(2 * depth.size, np.float32)
    uniform_pool = rng.random(2 * depth.size, np.float32)
    for frame, offset in enumerate(rng.integers(depth.size, size=frame_count)):
        normal, uniform = (pool[offset:][: depth.size].reshape(depth.shape) for pool in (normal_pool, uniform_pool))
        noisy_mm = (depth_mm + sigma_mm * normal).clip(0, 65535) * (uniform >= dropout)
        yield Sample(noisy_mm.astype(np.uint16), K, frame / FRAME_RATE_HZ, NO_SKELETONS)


def count_frames(path):
    return len(_read_stills(path))


@cache
def _read_stills(path):
    return list(read_clip(path))


def _add_background(samples, background):
    return [sample._replace(depth=np.where(sample.depth > 0, sample.depth, background)) for sample in samples]
