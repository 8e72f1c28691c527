"""The joints, their order, and the bones between them."""

from __future__ import annotations

import numpy as np

SIDES = ("left", "right")
JOINTS = (
    "head",
    "neck",
    "pelvis",
    *(f"{side}_{kind}" for kind in ("shoulder", "elbow", "wrist", "hand", "hip", "knee", "ankle") for side in SIDES),
)
N_JOINTS = len(JOINTS)

HEAD, NECK, PELVIS = 0, 1, 2
# Of a pair of joints these are the left one; add 1 for the right.
SHOULDER, ELBOW, WRIST, HAND, HIP, KNEE, ANKLE = range(3, N_JOINTS, 2)

#: (parent, child) indices: a tree rooted at the pelvis, parents first.
BONES = (
    (PELVIS, NECK),
    (NECK, HEAD),
    *((NECK, SHOULDER + side) for side in (0, 1)),
    *((PELVIS, HIP + side) for side in (0, 1)),
    *((joint + side, joint + 2 + side) for joint in (SHOULDER, ELBOW, WRIST, HIP, KNEE) for side in (0, 1)),
)

#: ``joints[MIRROR]`` exchanges left and right.
MIRROR = np.array([HEAD, NECK, PELVIS, *(joint + side for joint in range(SHOULDER, N_JOINTS, 2) for side in (1, 0))])
