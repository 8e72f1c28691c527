"""Clothed bodies of all ages and builds, from the Anny body model."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..core.errors import InputError
from . import rig
from .rig import FOREARM, PALM, RIGHT, SEGMENTS, SHIN, SKULL, THIGH, UPPER_ARM

_CHILD_FRACTION = 0.12
# Anny's bones that the rig lacks, by the suffix of their names, and the segments that take their weights.
_MERGED_BONES = {"HipJoint": "Hips", "ToeBase": "Foot", "Thumb": "Hand", "FingerBase": "Hand", "HandFinger1": "Hand"}


class Bodies(NamedTuple):
    """B bodies in the rest pose that share one mesh of V vertices and F faces. Lengths are metres."""

    vertices: np.ndarray  #: (B, V, 3)
    pivots: np.ndarray  #: (B, 21, 3) the centre of rotation of each segment
    to_t_pose: np.ndarray  #: (B, 21, 3, 3) the rotation of each segment from the rest pose to the T-pose
    landmarks: np.ndarray  #: (B, 3, 3) the centres of the skull, the left palm and the right palm
    heights: np.ndarray  #: (B,)
    weights: np.ndarray  #: (V, 21) skinning weights
    faces: np.ndarray  #: (F, 3) int32, anticlockwise from outside
    is_hair: np.ndarray  #: (F,) bool: the face is on the scalp


def make_bodies(count: int, rng: Generator) -> Bodies:
    try:
        import anny
        import torch
    except ImportError:
        raise InputError("making bodies needs the body model: pip install anny==0.6.2") from None

    model = anny.Anny(rig="cmu_mb", topology="notoes_collapse10pc")
    phenotypes, heights = _sample_phenotypes(count, rng)
    with torch.no_grad():
        output = model(phenotype_kwargs={name: torch.tensor(values) for name, values in phenotypes.items()})
    vertices = output["rest_vertices"].numpy()
    bone_heads = output["rest_bone_heads"].numpy()
    bones = list(model.bone_labels)

    # Leg length varies more among people than in Anny.
    hip_heights = bone_heads[:, [bones.index("LeftUpLeg")], 2]
    leg_shortening = rng.normal(0.035, 0.04, (count, 1))
    for points in (vertices, bone_heads):
        points[..., 2] += leg_shortening * np.maximum(hip_heights - points[..., 2], 0)
    scales = (heights / np.ptp(vertices[..., 2], axis=1))[:, None, None] * np.ones(3)
    scales[..., :2] *= rng.uniform(0.95, 1.12, (count, 1, 1))
    vertices = vertices * scales
    bone_heads = bone_heads * scales

    bone_weights = np.zeros((vertices.shape[1], len(bones)))
    vertex_indices = np.arange(len(bone_weights))[:, None]
    np.add.at(bone_weights, (vertex_indices, model.vertex_bone_indices.numpy()), model.vertex_bone_weights.numpy())
    weights = bone_weights @ np.eye(len(SEGMENTS))[[_get_segment_index(bone) for bone in bones]]
    pivots = bone_heads[:, [bones.index(name) for name in SEGMENTS]]
    finger_bones = [bones.index(f"{side}HandFinger1") for side in ("Left", "Right")]
    knuckles = bone_heads[:, finger_bones]

    skull_vertices = vertices[:, weights[:, SKULL] > 0.9]
    skull_centres = (skull_vertices.max(1) + skull_vertices.min(1)) / 2
    palm_centres = 0.3 * pivots[:, [PALM, PALM + RIGHT]] + 0.7 * knuckles
    skull_offsets = vertices[0] - skull_centres[0]
    is_scalp = (weights[:, SKULL] > 0.5) & (skull_offsets[:, 2] + 0.8 * skull_offsets[:, 1] > 0)

    for side, bone in enumerate(finger_bones):  # 0 is an open hand, and 1 a fist
        finger_flexion = rng.uniform(0, 0.8, (count, 1, 1)) * bone_weights[:, [bone]]
        vertices += finger_flexion * (knuckles[:, [side]] - vertices)
    faces = model.faces.numpy().astype(np.int32)
    clothed_vertices = [
        _add_clothes(body_vertices, body_pivots, faces, weights, is_scalp, rng)
        for body_vertices, body_pivots in zip(vertices, pivots)
    ]
    return Bodies(
        vertices=np.ascontiguousarray(clothed_vertices, np.float32),
        pivots=np.ascontiguousarray(pivots, np.float32),
        to_t_pose=np.ascontiguousarray(_compute_t_pose_rotations(pivots, knuckles), np.float32),
        landmarks=np.ascontiguousarray(np.concatenate([skull_centres[:, None], palm_centres], axis=1), np.float32),
        heights=np.ascontiguousarray(heights, np.float32),
        weights=np.ascontiguousarray(weights, np.float32),
        faces=faces,
        is_hair=is_scalp[faces].all(1),
    )


def _sample_phenotypes(count: int, rng: Generator) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return Anny's shape parameters, each in 0 to 1, and the standing heights in metres."""
    is_child = rng.random(count) < _CHILD_FRACTION
    ages = np.where(is_child, rng.uniform(0.2, 0.45, count), rng.uniform(0.5, 1.0, count))
    child_heights = 0.55 + 2.3 * ages + rng.normal(0, 0.05, count)
    adult_heights = rng.normal(1.7, 0.11, count).clip(1.45, 2)
    phenotypes = {
        "gender": rng.beta(0.4, 0.4, count),
        "age": ages,
        "muscle": rng.beta(2, 2.5, count),
        "weight": rng.beta(2, 1.6, count),
        "height": rng.uniform(0.25, 0.6, count),
        "proportions": rng.random(count),
    }
    return phenotypes, np.where(is_child, child_heights, adult_heights)


def _get_segment_index(bone: str) -> int:
    for suffix, segment in _MERGED_BONES.items():
        if bone.endswith(suffix):
            side = "Left" if bone.startswith("L") else "Right"
            return SEGMENTS.index(segment if segment == "Hips" else side + segment)
    return SEGMENTS.index(bone)


def _compute_t_pose_rotations(pivots: np.ndarray, knuckles: np.ndarray) -> np.ndarray:
    rotations = np.tile(np.eye(3), (*pivots.shape[:2], 1, 1))
    for side, lateral in ((0, [1.0, 0, 0]), (1, [-1.0, 0, 0])):
        down = [0, 0, -1.0]
        for left_segment, target in {
            UPPER_ARM: lateral,
            FOREARM: lateral,
            PALM: lateral,
            THIGH: down,
            SHIN: down,
        }.items():
            segment = left_segment + side * RIGHT
            end = knuckles[:, side] if left_segment == PALM else pivots[:, segment + 1]
            parent_rotation = rotations[:, rig.PARENTS[segment]]
            direction = np.einsum("bij,bj->bi", parent_rotation, end - pivots[:, segment])
            rotations[:, segment] = rig.align_directions(direction, np.array(target)) @ parent_rotation
    return rotations


def _add_clothes(
    vertices: np.ndarray,
    pivots: np.ndarray,
    faces: np.ndarray,
    weights: np.ndarray,
    is_scalp: np.ndarray,
    rng: Generator,
) -> np.ndarray:
    """Displace one body's ``vertices`` by clothes between skin-tight and a winter coat, with folds, shoes and hair."""
    corners = vertices[faces]
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, None])

    top_m, trousers_m = rng.gamma(2, 0.007, 2).clip(0.002, 0.045)
    thicknesses = np.zeros(len(SEGMENTS))
    thicknesses[: rig.NECK_BASE] = top_m
    thicknesses[rig.NECK_BASE : SKULL] = top_m * rng.choice([0, 0.5, 1.5])  # a collar or a scarf
    arm_thicknesses = [top_m, top_m, top_m * rng.choice([0.1, 1]), 0.003]
    leg_thicknesses = [trousers_m, trousers_m * rng.uniform(0.5, 1.8), 0.012]
    thicknesses[rig.COLLAR :] = (arm_thicknesses + leg_thicknesses) * 2
    folds = np.sin(vertices @ rng.normal(0, 18, (3, 6)) + rng.uniform(0, 7, 6)).mean(1)
    displacements = (weights @ thicknesses) * (1 + 1.5 * folds) + is_scalp * rng.gamma(1.5, 0.009) * (1 + folds)
    clothed = vertices + rig.normalize(normals) * displacements[:, None]

    # A loose top hangs from the chest and the shoulder blades instead of following the waist.
    trunk_weights = weights[:, : rig.NECK_BASE].sum(1) * (1 - weights[:, [FOREARM, SHIN]].sum(1))
    hem_height = pivots[THIGH, 2] - rng.uniform(0, 0.1)
    is_covered = (trunk_weights > 0.5) & (clothed[:, 2] > hem_height) & (clothed[:, 2] < pivots[rig.CHEST, 2])
    outline = clothed[is_covered, :2]
    offsets = outline - (outline.max(0) + outline.min(0)) / 2
    relative_radii = np.linalg.norm(offsets / (np.ptp(outline, axis=0) / 2), axis=1, keepdims=True)
    clothed[is_covered, :2] += rng.random() * offsets * (1 / relative_radii.clip(0.6, 1) - 1)
    return clothed
