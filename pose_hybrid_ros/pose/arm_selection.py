"""Selection of each arm among hypotheses from the skeleton, the Hough peaks, the geodesic extrema and the track.

One perceptron moves each hypothesis onto the depth and scores it, so an extremum becomes a hand only where it gives a
better arm than the votes do.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..body.person import PATH_POINTS, Extrema
from ..camera.crop import Crop, compute_distance, project_to_cell
from ..core.jit import inner_kernel, kernel
from ..core.skeleton import ELBOW, HAND, HEAD, NECK, PELVIS, SHOULDER, WRIST
from ..predictors.mlp import OUTPUT_UNIT_M, Network
from .parts import ARM, PART_LIMBS, PART_RANKS
from .patch_features import sample_relative_depth, write_offset, write_patch
from .refine import RefinedPose
from .votes import GRID, PEAKS, STRIDE, Votes

INPUT_COUNT = 8 * 3 + 2 + 11 * 4 + 2 * 4 + 81 + 25 + 49 + 11 * 5 + 49 + 1
#: Outputs: the corrections of elbow, wrist and hand; then the logits that each is within 10 cm.
LOGIT_OFFSET, OUTPUT_COUNT = 9, 12
_MAX_HYPOTHESES = 2 * (2 + PEAKS + 3)
_DUPLICATE_DISTANCE_M = 0.07  # hypotheses whose hands are nearer than this count as one
_FINGERTIP_TO_PALM_M = 0.07
_FINGERTIP_TO_ELBOW_M = 0.38
_MAX_ARM_LENGTH_M = 0.85  # from the shoulder to the fingertip
_UPPER_ARM_LENGTH_M = 0.27
_ELBOW_TO_HAND_M = 0.31
_AVERAGING_RADIUS_M = 0.1  # hypotheses whose hands are this near to the best one's are averaged with it
_TEMPORAL_LOGIT_BONUS = 1.0  # for a hand that stays where the track predicts it: less flicker, more lag


class ArmHypotheses(NamedTuple):
    sides: np.ndarray  #: (H,) 0 for the left arm, 1 for the right
    arms: np.ndarray  #: (H, 3, 3) elbow, wrist and hand in the crop


def select_arms(
    network: Network, crop: Crop, votes: Votes, pose: RefinedPose, extrema: Extrema, predicted_joints: np.ndarray
) -> RefinedPose:
    """Return ``pose`` with the best arms. ``predicted_joints`` is the track's (17, 3) pose in this crop, or (0, 3)."""
    joints = pose.joints.copy()
    logits = pose.joint_logits.copy()
    hypotheses = generate_arm_hypotheses(votes.peaks, joints, extrema, predicted_joints)
    for _ in range(2):
        outputs = network(extract_arm_inputs(crop, votes, joints, extrema, hypotheses))
        arms = _select_best(hypotheses.sides, hypotheses.arms, outputs, predicted_joints, joints, logits)
        hypotheses = ArmHypotheses(np.arange(2), arms)
    return pose._replace(joints=joints, joint_logits=logits)


def generate_arm_hypotheses(
    peaks: np.ndarray, joints: np.ndarray, extrema: Extrema, predicted_joints: np.ndarray
) -> ArmHypotheses:
    sides, arms = _generate_hypotheses(peaks, joints, extrema.parts, extrema.paths, predicted_joints)
    return ArmHypotheses(sides, arms)


def extract_arm_inputs(
    crop: Crop, votes: Votes, joints: np.ndarray, extrema: Extrema, hypotheses: ArmHypotheses
) -> np.ndarray:
    """Return (H, INPUT_COUNT), with a right arm mirrored to look like a left one."""
    return _extract_inputs(
        crop.image,
        crop.distance,
        votes.peaks,
        votes.parts,
        joints,
        extrema.points,
        extrema.parts,
        hypotheses.sides,
        hypotheses.arms,
    )


@inner_kernel
def _append_hypothesis(
    sides: np.ndarray, arms: np.ndarray, count: int, side: int, elbow: np.ndarray, hand: np.ndarray
) -> int:
    """Append an arm unless it is a duplicate or the arrays are full, and return the new count."""
    for other in range(count):
        is_same_hand = compute_distance(arms[other, 2], hand) < _DUPLICATE_DISTANCE_M
        is_same_elbow = compute_distance(arms[other, 0], elbow) < 2 * _DUPLICATE_DISTANCE_M
        if sides[other] == side and is_same_hand and is_same_elbow:
            return count
    if count == len(sides):
        return count
    sides[count] = side
    for k in range(3):
        arms[count, 0, k] = elbow[k]
        arms[count, 1, k] = 0.22 * elbow[k] + 0.78 * hand[k]
        arms[count, 2, k] = hand[k]
    return count + 1


@inner_kernel
def _find_elbow(hand: np.ndarray, peaks: np.ndarray, joints: np.ndarray, side: int, elbow: np.ndarray) -> None:
    """Set ``elbow`` to the skeleton's, or to the peak that gives better bone lengths with ``hand``."""
    best_error = abs(compute_distance(joints[ELBOW + side], hand) - _ELBOW_TO_HAND_M) - 0.04
    for k in range(3):
        elbow[k] = joints[ELBOW + side, k]
    for peak in peaks[ELBOW + side]:
        error = abs(compute_distance(peak, hand) - _ELBOW_TO_HAND_M)
        error += abs(compute_distance(peak, joints[SHOULDER + side]) - _UPPER_ARM_LENGTH_M)
        if peak[3] > 0 and error < best_error:
            best_error = error
            for k in range(3):
                elbow[k] = peak[k]


@inner_kernel
def _interpolate_path(path: np.ndarray, distance_m: float, point: np.ndarray) -> bool:
    """Set ``point`` inside the limb, ``distance_m`` along a path on its surface. Return False for a shorter path."""
    for step in range(1, PATH_POINTS):
        length = compute_distance(path[step - 1], path[step])
        fraction = min(distance_m / (length + 1e-9), 1.0)
        for k in range(3):
            point[k] = path[step - 1, k] + fraction * (path[step, k] - path[step - 1, k]) + 0.025 * (k == 2)
        distance_m -= length
        if distance_m <= 0:
            return True
    return False


@kernel
def _generate_hypotheses(
    peaks: np.ndarray, joints: np.ndarray, parts: np.ndarray, paths: np.ndarray, predicted: np.ndarray
) -> tuple:
    sides = np.empty(_MAX_HYPOTHESES, np.int64)
    arms = np.empty((_MAX_HYPOTHESES, 3, 3))
    count = np.int64(0)
    elbow = np.empty(3)
    hand = np.empty(3)
    for side in range(2):
        count = _append_hypothesis(sides, arms, count, side, joints[ELBOW + side], joints[HAND + side])
        if len(predicted):
            count = _append_hypothesis(sides, arms, count, side, predicted[ELBOW + side], predicted[HAND + side])
        for peak in peaks[HAND + side]:
            if peak[3] > 0.05 * peaks[HAND + side, 0, 3]:
                hand[0], hand[1], hand[2] = peak[0], peak[1], peak[2]
                _find_elbow(hand, peaks, joints, side, elbow)
                count = _append_hypothesis(sides, arms, count, side, elbow, hand)
        for extremum in range(len(parts)):
            path = paths[extremum]
            is_assigned = parts[extremum] == ELBOW + side
            is_reachable = compute_distance(path[0], joints[SHOULDER + side]) < _MAX_ARM_LENGTH_M
            if is_assigned or (is_reachable and parts[extremum] != HEAD):
                _interpolate_path(path, _FINGERTIP_TO_PALM_M, hand)
                if not (is_assigned and _interpolate_path(path, _FINGERTIP_TO_ELBOW_M, elbow)):
                    _find_elbow(hand, peaks, joints, side, elbow)
                if is_assigned or compute_distance(hand, joints[HAND + 1 - side]) > 2 * _DUPLICATE_DISTANCE_M:
                    count = _append_hypothesis(sides, arms, count, side, elbow, hand)
    return sides[:count], arms[:count]


@inner_kernel
def _write_bone_strip(
    inputs: np.ndarray, index: int, image: np.ndarray, start: tuple, end: tuple, fractions: tuple, x_sign: float
) -> int:
    """Write the relative depth across a bone, five samples wide, at (first, step, count) ``fractions`` of it."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    spacing = 1.7 * x_sign / (np.sqrt(dx * dx + dy * dy) + 0.5)
    for i in range(int(fractions[2])):
        t = fractions[0] + i * fractions[1]
        for j in range(-2, 3):
            column, row = start[0] + t * dx - j * spacing * dy, start[1] + t * dy + j * spacing * dx
            inputs[index] = sample_relative_depth(image, column, row, start[2] + t * (end[2] - start[2]), 16.0)
            index += 1
    return index


@inner_kernel
def _write_part_patch(inputs: np.ndarray, index: int, parts: np.ndarray, cell: tuple, side: int, x_sign: float) -> int:
    """Write each grid cell's rank along this arm around the hand, negative for the other arm."""
    for i in range(-3, 4):
        for j in range(-3, 4):
            column, row = cell[0] / STRIDE + 0.5 + j * x_sign, cell[1] / STRIDE + 0.5 + i
            if 0 <= column < GRID and 0 <= row < GRID:
                part = parts[int(row), int(column)]
                sign = (PART_LIMBS[part] == ARM + side) - (PART_LIMBS[part] == ARM + 1 - side)
                inputs[index] = sign * (PART_RANKS[part] + 1) / 4
            index += 1
    return index


@kernel
def _extract_inputs(
    image: np.ndarray,
    distance: float,
    peaks: np.ndarray,
    parts: np.ndarray,
    joints: np.ndarray,
    extrema: np.ndarray,
    extremum_parts: np.ndarray,
    sides: np.ndarray,
    arms: np.ndarray,
) -> np.ndarray:
    batch = np.zeros((len(sides), INPUT_COUNT), np.float32)
    for hypothesis in range(len(sides)):
        inputs = batch[hypothesis]
        side = sides[hypothesis]
        other = 1 - side
        x_sign = 1.0 - 2 * side
        shoulder, elbow, hand = joints[SHOULDER + side], arms[hypothesis, 0], arms[hypothesis, 2]
        index = write_offset(inputs, np.int64(0), shoulder, elbow, 0.2, x_sign)
        index = write_offset(inputs, index, elbow, hand, 0.22, x_sign)
        for joint in (HEAD, NECK, PELVIS, SHOULDER + other):
            index = write_offset(inputs, index, shoulder, joints[joint], 0.3, x_sign)
        for joint in (ELBOW + other, HAND + other):
            index = write_offset(inputs, index, hand, joints[joint], 0.25, x_sign)
        inputs[index] = min((compute_distance(shoulder, elbow) - _UPPER_ARM_LENGTH_M) / 0.1, 3.0)
        inputs[index + 1] = min((compute_distance(elbow, hand) - _ELBOW_TO_HAND_M) / 0.1, 3.0)
        index += 2
        peak_counts = ((HAND + side, 3), (WRIST + side, 2), (ELBOW + side, 3), (HAND + other, 2), (ELBOW + other, 1))
        for joint, count in peak_counts:
            for peak in peaks[joint, :count]:
                if peak[3] > 0:
                    write_offset(inputs, index, elbow if joint < WRIST else hand, peak, 0.12, x_sign)
                    inputs[index + 3] = np.log1p(3 * peak[3]) / 2
                index += 4
        nearest_m = 0.3
        for extremum in range(len(extrema)):
            if extremum_parts[extremum] == ELBOW + side:
                inputs[write_offset(inputs, index, hand, extrema[extremum], 0.12, x_sign)] = 1
            if compute_distance(extrema[extremum], hand) < nearest_m:
                nearest_m = compute_distance(extrema[extremum], hand)
                inputs[write_offset(inputs, index + 4, hand, extrema[extremum], 0.12, x_sign)] = 1.5 - 5 * nearest_m
        index += 8
        shoulder_cell = project_to_cell(shoulder, distance)
        elbow_cell = project_to_cell(elbow, distance)
        hand_cell = project_to_cell(hand, distance)
        index = write_patch(inputs, index, image, hand_cell, np.int64(9), 2.2 * x_sign, 2.2, 22.0)
        index = write_patch(inputs, index, image, hand_cell, np.int64(5), 1.2 * x_sign, 1.2, 9.0)
        index = write_patch(inputs, index, image, elbow_cell, np.int64(7), 2.2 * x_sign, 2.2, 20.0)
        index = _write_bone_strip(inputs, index, image, shoulder_cell, elbow_cell, (0.2, 0.25, 3.0), x_sign)
        index = _write_bone_strip(inputs, index, image, elbow_cell, hand_cell, (0.15, 0.19, 8.0), x_sign)
        index = _write_part_patch(inputs, index, parts, hand_cell, side, x_sign)
        inputs[index] = 2 / distance
    return batch


@kernel
def _select_best(
    sides: np.ndarray,
    arms: np.ndarray,
    outputs: np.ndarray,
    predicted: np.ndarray,
    joints: np.ndarray,
    logits: np.ndarray,
) -> np.ndarray:
    """Correct the hypotheses, and write each side's best, averaged with those near it, to ``joints`` and ``logits``."""
    scores = np.empty(len(sides))
    for h in range(len(sides)):
        for j in range(3):
            for k in range(3):
                arms[h, j, k] += OUTPUT_UNIT_M * outputs[h, 3 * j + k] * (1 - 2 * sides[h] if k == 0 else 1)
        scores[h] = outputs[h, LOGIT_OFFSET + 2] + 0.3 * outputs[h, LOGIT_OFFSET]
        if len(predicted):
            deviation_m = compute_distance(arms[h, 2], predicted[HAND + sides[h]])
            scores[h] += _TEMPORAL_LOGIT_BONUS * np.exp(-((deviation_m / 0.25) ** 2))
    selected = np.zeros((2, 3, 3))
    for side in range(2):
        best = -1
        for h in range(len(sides)):
            if sides[h] == side and (best < 0 or scores[h] > scores[best]):
                best = h
        total_weight = 0.0
        for h in range(len(sides)):
            if h == best or (sides[h] == side and compute_distance(arms[h, 2], arms[best, 2]) < _AVERAGING_RADIUS_M):
                weight = np.exp(scores[h] - scores[best])
                total_weight += weight
                for j in range(3):
                    for k in range(3):
                        selected[side, j, k] += (arms[h, j, k] - selected[side, j, k]) * weight / total_weight
        for j in range(3):
            logits[ELBOW + 2 * j + side] = outputs[best, LOGIT_OFFSET + j]
            for k in range(3):
                joints[ELBOW + 2 * j + side, k] = selected[side, j, k]
    return selected
