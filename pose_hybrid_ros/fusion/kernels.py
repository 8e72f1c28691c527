"""The arithmetic of fusion. A skeleton is (17, 3) metres in the world, with NaN for joints that a method lacks."""

from __future__ import annotations

import numpy as np

from ..core.jit import inner_kernel, kernel
from ..core.skeleton import BONES, ELBOW, HAND, HIP, KNEE, MIRROR, N_JOINTS, NECK, PELVIS, SHOULDER

#: The columns of an observed joint, after x, y and z.
WEIGHT, CONFIDENCE = 3, 4
#: The columns of a track's per-camera table. A camera without a current observation has an expiry of -inf.
TIME, EXPIRY, SCORE, VELOCITY = 0, 1, 2, 3
#: The bones of constant length, as (parent, child), parents first.
LIMB_BONES = np.array([bone for bone in BONES if ELBOW <= bone[1] <= HAND + 1 or bone[1] >= KNEE])

MIN_CONFIDENCE = 0.02
RANGE_SCALE_M = 4.0  # an observation at this range has half the weight
TORSO_RADIUS_M = 0.2  # a limb joint within it of the torso's axis, and behind it, is hidden from the camera
HIDDEN_WEIGHT = 0.3
AGE_SCALE_S = 0.06  # an observation of this age has half the weight: a hand moves 10 cm in that time
INLIER_RADIUS_M = 0.12  # observations of a joint that are further apart are alternatives, and are not averaged
PREVIOUS_POSITION_BONUS = 0.25  # of the support of the alternative near the last result, against flicker
MAX_LENGTH_WEIGHT = 10.0  # confident seconds over which a bone's length is averaged
BONE_ITERATION_COUNT = 4


@inner_kernel
def _compute_squared_distance(first: np.ndarray, second: np.ndarray) -> float:
    return (first[0] - second[0]) ** 2 + (first[1] - second[1]) ** 2 + (first[2] - second[2]) ** 2


@inner_kernel
def _is_behind_torso(joints: np.ndarray, joint: int) -> bool:
    """Return whether the ray from the camera, at the origin, passes through the torso before it reaches the joint."""
    squared_range = joints[joint, 0] ** 2 + joints[joint, 1] ** 2 + joints[joint, 2] ** 2
    for step in range(3):
        along = squared_norm = 0.0
        for axis in range(3):
            centre = joints[NECK, axis] + (0.2 + 0.4 * step) * (joints[PELVIS, axis] - joints[NECK, axis])
            along += centre * joints[joint, axis]
            squared_norm += centre * centre
        if along < squared_range and squared_norm - along**2 / squared_range < TORSO_RADIUS_M**2:
            return True
    return False


@kernel
def make_observations(joints: np.ndarray, confidence: np.ndarray, camera_pose: np.ndarray) -> np.ndarray:
    """Convert (P, 17, 3) joints in a camera's frame to (P, 17, 5) world positions, weights and confidences.

    The weight is the odds that the joint is correct, reduced with range and where the torso hides the joint.
    """
    observations = np.zeros((len(joints), N_JOINTS, 5))
    for person in range(len(joints)):
        for joint in range(N_JOINTS):
            point, observed = joints[person, joint], observations[person, joint]
            squared_range = point[0] ** 2 + point[1] ** 2 + point[2] ** 2
            if not squared_range < np.inf:
                observed[0] = observed[1] = observed[2] = np.nan
                continue
            for axis in range(3):
                row = camera_pose[axis]
                observed[axis] = row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3]
            probability = confidence[person, joint]
            probability = min(probability, 1.0) if probability > MIN_CONFIDENCE else MIN_CONFIDENCE
            observed[CONFIDENCE] = probability
            observed[WEIGHT] = probability / (1.1 - probability) / (1 + squared_range / RANGE_SCALE_M**2)
            if joint >= SHOULDER and _is_behind_torso(joints[person], joint):
                observed[WEIGHT] *= HIDDEN_WEIGHT
    return observations


@kernel
def compute_torso_distances(observations: np.ndarray, skeletons: np.ndarray) -> np.ndarray:
    """Return the (P, T) weighted mean distances of head, neck and pelvis; inf where none is known in both."""
    distances = np.empty((len(observations), len(skeletons)))
    for row in range(len(observations)):
        for column in range(len(skeletons)):
            total = total_weight = 0.0
            for joint in range(SHOULDER):
                distance = np.sqrt(_compute_squared_distance(observations[row, joint], skeletons[column, joint]))
                if distance < np.inf:
                    weight = 0.1 + observations[row, joint, CONFIDENCE]
                    total += weight * distance
                    total_weight += weight
            distances[row, column] = total / total_weight if total_weight else np.inf
    return distances


@kernel
def store_observation(observation: np.ndarray, skeleton: np.ndarray, stored: np.ndarray) -> float:
    """Copy a (17, 5) observation to ``stored``, with the arms and the legs each on the sides nearer to ``skeleton``.

    Return the camera's vote on the sides of ``skeleton``, from -1 (exchanged) to 1 (the same).
    """
    for joint in range(SHOULDER):
        for column in range(5):
            stored[joint, column] = observation[joint, column]
    vote = 0.0
    for start, end in ((SHOULDER, HIP), (HIP, N_JOINTS)):
        gain = 0.0
        for joint in range(start, end):
            same = np.sqrt(_compute_squared_distance(observation[joint], skeleton[joint]))
            exchanged = np.sqrt(_compute_squared_distance(observation[joint], skeleton[MIRROR[joint]]))
            if same + exchanged < np.inf:
                gain += observation[joint, CONFIDENCE] * (exchanged - same)
        for joint in range(start, end):
            for column in range(5):
                stored[joint, column] = observation[joint if gain >= 0 else MIRROR[joint], column]
        if start == SHOULDER:
            vote = min(max(gain, -1.0), 1.0)
    return vote


@inner_kernel
def _shift_to_mode(candidates: np.ndarray, count: int, seed: np.ndarray, mode: np.ndarray) -> None:
    """Write the weighted mean of the candidates near ``seed`` to ``mode``, with their total weight and confidence."""
    x = y = z = total_weight = 0.0
    failure_probability = 1.0
    for index in range(count):
        candidate = candidates[index]
        proximity = 1 / (1 + (_compute_squared_distance(candidate, seed) / INLIER_RADIUS_M**2) ** 2)
        weight = candidate[WEIGHT] * proximity
        x += weight * candidate[0]
        y += weight * candidate[1]
        z += weight * candidate[2]
        total_weight += weight
        failure_probability *= 1 - candidate[CONFIDENCE] * proximity
    mode[0], mode[1], mode[2] = x / total_weight, y / total_weight, z / total_weight
    mode[WEIGHT] = total_weight
    mode[CONFIDENCE] = 1 - failure_probability


@kernel
def fuse_observations(
    observations: np.ndarray,
    table: np.ndarray,
    time_s: float,
    skeleton: np.ndarray,
    confidence: np.ndarray,
    velocity: np.ndarray,
) -> float:
    """Combine the (C, 17, 5) observations that are current at ``time_s``, and return the highest score among them.

    ``skeleton`` is the prediction on entry and the result on return. Each joint is the mode of its observations with
    the most weight. Three seeds are tried, so the cost is linear in the number of cameras.
    """
    camera_weights = np.zeros(len(table))
    mean_velocity = np.zeros(3)
    score = total_weight = 0.0
    for camera in range(len(table)):
        if table[camera, EXPIRY] >= time_s:
            camera_weights[camera] = 1 / (1 + ((time_s - table[camera, TIME]) / AGE_SCALE_S) ** 2)
            weight = camera_weights[camera] * (1e-6 + observations[camera, NECK, WEIGHT])
            total_weight += weight
            score = max(score, table[camera, SCORE])
            for axis in range(3):
                mean_velocity[axis] += weight * table[camera, VELOCITY + axis]
    for axis in range(3):
        velocity[axis] = mean_velocity[axis] / total_weight

    candidates = np.empty((len(table), 5))
    modes = np.empty((3, 5))
    for joint in range(N_JOINTS):
        count = heaviest = 0
        for camera in range(len(table)):
            observed = observations[camera, joint]
            if camera_weights[camera] and observed[WEIGHT]:
                for axis in range(3):
                    candidates[count, axis] = observed[axis] + velocity[axis] * (time_s - table[camera, TIME])
                candidates[count, WEIGHT] = observed[WEIGHT] * camera_weights[camera]
                candidates[count, CONFIDENCE] = observed[CONFIDENCE]
                if candidates[count, WEIGHT] > candidates[heaviest, WEIGHT]:
                    heaviest = count
                count += 1
        if not count:
            skeleton[joint, 0] = skeleton[joint, 1] = skeleton[joint, 2] = np.nan
            confidence[joint] = 0.0
            continue
        # Seeds: the heaviest observation, the heaviest that disagrees with it, and the nearest to the prediction.
        rival = nearest = heaviest
        total_weight = 0.0
        for index in range(count):
            candidate = candidates[index]
            total_weight += candidate[WEIGHT]
            is_distinct = _compute_squared_distance(candidate, candidates[heaviest]) > INLIER_RADIUS_M**2
            if is_distinct and (rival == heaviest or candidate[WEIGHT] > candidates[rival, WEIGHT]):
                rival = index
            squared_distance = _compute_squared_distance(candidate, skeleton[joint])
            if squared_distance < _compute_squared_distance(candidates[nearest], skeleton[joint]):
                nearest = index
        best = 0
        best_support = -1.0
        for index, seed in enumerate((heaviest, rival, nearest)):
            _shift_to_mode(candidates, count, candidates[seed], modes[index])
            support = modes[index, WEIGHT]
            if _compute_squared_distance(modes[index], skeleton[joint]) < INLIER_RADIUS_M**2:
                support *= 1 + PREVIOUS_POSITION_BONUS
            if support > best_support:
                best, best_support = index, support
        _shift_to_mode(candidates, count, modes[best], modes[best])
        for axis in range(3):
            skeleton[joint, axis] = modes[best, axis]
        confidence[joint] = modes[best, CONFIDENCE] * np.sqrt(modes[best, WEIGHT] / total_weight)
    return score


@kernel
def constrain_limb_lengths(skeleton: np.ndarray, confidence: np.ndarray, lengths: np.ndarray, step_s: float) -> None:
    """Update ``lengths``, (bones, 2) metres and weight, and enforce them by moving the less certain end of a bone."""
    for bone in range(len(LIMB_BONES)):
        parent, child = LIMB_BONES[bone, 0], LIMB_BONES[bone, 1]
        length = np.sqrt(_compute_squared_distance(skeleton[parent], skeleton[child]))
        if length < np.inf:
            weight = step_s * (confidence[parent] * confidence[child]) ** 2 + 1e-9
            lengths[bone, 1] = min(lengths[bone, 1] + weight, MAX_LENGTH_WEIGHT)
            lengths[bone, 0] += (length - lengths[bone, 0]) * weight / lengths[bone, 1]
    for iteration in range(BONE_ITERATION_COUNT):
        for bone in range(len(LIMB_BONES)):
            parent, child = LIMB_BONES[bone, 0], LIMB_BONES[bone, 1]
            length = np.sqrt(_compute_squared_distance(skeleton[parent], skeleton[child]))
            if not 1e-6 < length < np.inf:
                continue
            child_fraction = (1.02 - confidence[child]) / (2.04 - confidence[parent] - confidence[child])
            if iteration == BONE_ITERATION_COUNT - 1:  # moving only the children leaves every length exact
                child_fraction = 1.0
            for axis in range(3):
                correction = (lengths[bone, 0] / length - 1) * (skeleton[child, axis] - skeleton[parent, axis])
                skeleton[child, axis] += child_fraction * correction
                skeleton[parent, axis] -= (1 - child_fraction) * correction
