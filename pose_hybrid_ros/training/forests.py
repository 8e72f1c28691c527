"""Training of the two voting forests: one proposes torsos in a whole frame, and one finds joints in a crop."""

from __future__ import annotations

import numpy as np

from ..camera.crop import CELL, unproject_cells
from ..camera.resampler import OUTSIDE
from ..core.skeleton import NECK, PELVIS
from ..detection.proposals import render_search_view
from ..pose.fitter import extract_pose_crop
from ..pose.parts import ARM, BACKGROUND, LEG, N_PARTS, PART_LIMBS, PART_RANKS
from ..pose.votes import VOTES_PER_LEAF, select_grid_voters
from ..predictors.trees import POSITION_FEATURE
from ..predictors.voting import MAX_DEPTH_DIFFERENCE_CM, VotingForest
from ..synthesis.scene import MAX_PEOPLE, LabelledFrame
from .dataset import TrainingDataset
from .labels import find_detectable_people, label_parts, perturb_proposal, transform_to_crop
from .proposal_sampling import create_resampler, sample_roll
from .tree_grower import TreeConfig, sample_offsets
from .voting import ForestConfig, VoterExamples, grow_forest

_PROPOSAL_FRAME_COUNT = 60_000
_JOINT_FRAME_COUNT = 50_000
_CANVAS_SHAPE = (120, 152)  # the pixels of a search view that are stored
_VOTERS_PER_VIEW = 240
_VOTERS_PER_CROP = 160

# The sampling weight of a voter on each part. Arms are few cells and matter most; legs say little about the neck.
_IS_ARM = (PART_LIMBS >= ARM) & (PART_LIMBS < LEG)
_IS_LEG = PART_LIMBS >= LEG
_JOINT_PART_WEIGHTS = np.where(_IS_ARM, 2.0 + 0.7 * PART_RANKS, np.where(_IS_LEG, 0.8, 1.0))
_JOINT_PART_WEIGHTS[BACKGROUND] = 0.3
_PROPOSAL_PART_WEIGHTS = np.where(_IS_LEG, 2.0, np.where(_IS_ARM, 4.0, 9.0))
_PROPOSAL_PART_WEIGHTS[:3] = 1.0, 16.0, 16.0  # background, head, neck
_MIN_HEADLESS_WEIGHT = 8.0  # for someone whose head is not visible, since their legs are all that can vote
_WITHOUT_SIDE = np.r_[0:3, np.tile(np.arange(3, 3 + (N_PARTS - 3) // 2), 2)]  # maps each right part to the left one


def train_proposal_forest(dataset: TrainingDataset) -> VotingForest:
    rng = dataset.create_rng("proposal forest")
    columns = dataset.collect_examples(
        "search views", _extract_view_voters, _PROPOSAL_FRAME_COUNT, label="search views"
    )
    tree_config = TreeConfig(
        sample_offsets((8, 18, 35), rng), MAX_DEPTH_DIFFERENCE_CM, max_features=160, max_depth=22, min_samples_leaf=45
    )
    config = ForestConfig(tree_config, sample_fractions=(0.2, 0.5, 0.5), radius_cm=16.0, votes_per_leaf=2)
    return grow_forest(VoterExamples(*columns), config, rng, dataset.jobs)


def train_joint_forest(dataset: TrainingDataset, tree_count: int = 3, max_depth: int = 26) -> VotingForest:
    rng = dataset.create_rng("joint forest")
    columns = dataset.collect_examples("crop voters", _extract_crop_voters, _JOINT_FRAME_COUNT, label="crops")
    offsets = sample_offsets((6, 14, 28, 45), rng)
    directions = rng.normal(size=offsets[::12, :3].shape) ** 3
    directions *= 32 / np.linalg.norm(directions, axis=1, keepdims=True) * (100 * CELL, 100 * CELL, 1)
    offsets[::12] = np.c_[directions, np.full(len(directions), POSITION_FEATURE)]
    tree_config = TreeConfig(
        offsets, MAX_DEPTH_DIFFERENCE_CM, max_features=220, max_depth=max_depth, min_samples_leaf=40
    )
    fractions = (0.25, *[0.4] * (tree_count - 1))
    config = ForestConfig(tree_config, sample_fractions=fractions, radius_cm=10.0, votes_per_leaf=VOTES_PER_LEAF)
    return grow_forest(VoterExamples(*columns), config, rng, dataset.jobs)


def _sample_stratified(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``count`` ascending indices, with as few repeats as the ``weights`` allow."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends, (np.arange(count) + rng.random(count)) * ends[-1] / count).clip(0, len(ends) - 1)


def _extract_view_voters(frame: LabelledFrame, rng: np.random.Generator) -> list[tuple]:
    view = render_search_view(create_resampler(frame), sample_roll(rng))
    top, left = (np.maximum(np.subtract(view.image.shape, _CANVAS_SHAPE), 0) // 2).tolist()
    window = view.image[top + 1 : top + _CANVAS_SHAPE[0] - 1, left + 1 : left + _CANVAS_SHAPE[1] - 1]
    image = np.full(_CANVAS_SHAPE, OUTSIDE, np.int16)
    image[1 : 1 + window.shape[0], 1 : 1 + window.shape[1]] = window
    voters = view.voters - (left, top, 0)
    points = view.points[:, :3]

    weights = np.full(len(voters), _PROPOSAL_PART_WEIGHTS[BACKGROUND])
    parts = np.zeros(len(voters), np.uint8)
    owners = np.zeros(len(voters), np.uint8)
    torsos_cm = np.full((MAX_PEOPLE, 2, 3), np.nan, np.float32)
    is_detectable = find_detectable_people(frame)
    for person, joints in enumerate(frame.joints[:MAX_PEOPLE] @ view.rotation):
        nearby = np.flatnonzero(np.square(points - joints[PELVIS]).sum(axis=1) < 1.5)
        labels = label_parts(points[nearby], joints)
        on_body = nearby[labels != BACKGROUND]
        parts[on_body] = _WITHOUT_SIDE[labels[labels != BACKGROUND]]
        owners[on_body] = person
        min_weight = 0 if frame.required[person] else _MIN_HEADLESS_WEIGHT
        weights[on_body] = (
            np.maximum(_PROPOSAL_PART_WEIGHTS[parts[on_body]], min_weight) if is_detectable[person] else 0
        )
        torsos_cm[person] = 100 * joints[[NECK, PELVIS]]
    weights *= ((voters[:, :2] > 0) & (voters[:, :2] <= window.shape[::-1])).all(axis=1)
    if np.count_nonzero(weights) < 40:
        return []
    drawn = _sample_stratified(weights, _VOTERS_PER_VIEW, rng)
    return [
        (image, voters[drawn].astype(np.int16), parts[drawn], _to_centimetres(points[drawn]), owners[drawn], torsos_cm)
    ]


def _extract_crop_voters(frame: LabelledFrame, rng: np.random.Generator) -> list[tuple]:
    resampler = create_resampler(frame)
    examples = []
    for person in frame.joints[find_detectable_people(frame)]:
        crop = extract_pose_crop(resampler, perturb_proposal(person, rng), frame.up)
        joints, _ = transform_to_crop(person, crop)
        voters = select_grid_voters(crop.image)
        points = unproject_cells(crop.image, crop.distance, voters)
        parts = label_parts(points, joints).astype(np.uint8)
        if np.count_nonzero(parts) >= 20:
            drawn = _sample_stratified(_JOINT_PART_WEIGHTS[parts], _VOTERS_PER_CROP, rng)
            example = VoterExamples(
                images=crop.image.astype(np.uint8),
                voters=voters[drawn].astype(np.int16),
                parts=parts[drawn],
                points=_to_centimetres(points[drawn]),
                owners=np.zeros(len(drawn), np.uint8),
                joints=100 * joints[None].astype(np.float32),
            )
            examples.append(example)
    return list(examples)


def _to_centimetres(metres: np.ndarray) -> np.ndarray:
    return np.rint(100 * metres).astype(np.int16)
