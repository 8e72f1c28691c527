"""The indices and the record type that the fit's kernels share.

Positions are metres in the fit frame: the crop's axes without its reflection, with the origin at the camera.
"""

from __future__ import annotations

import numpy as np

from ...core.skeleton import N_JOINTS

# Links of the torso. Link 0 is the base frame, and links 1 to 6 move the pelvis relative to it.
PELVIS_LINK, NECK_PITCH_LINK, NECK_ROLL_LINK = 6, 12, 13
LINK_COUNT = 61
# Links of a limb, as offsets from its first rotation.
FLEXION, ABDUCTION, TWIST, UPPER_LENGTH, HINGE, LOWER_LENGTH = range(6)

#: A pose vector has one value for each link, then the base frame's x, y and z axes and its origin.
POSE_SIZE = LINK_COUNT + 12
ORIGIN = 3  #: the row of a (4, 3) frame that follows its three axes

TORSO_CAPSULE_COUNT, CAPSULES_PER_LIMB, CAPSULE_COUNT = 8, 3, 20
LIMB_COUNT = 4  #: left arm, right arm, left leg, right leg
#: A block is a set of links that is optimised together. Blocks 0 to 3 are the limbs.
BOTH_ARMS, BOTH_LEGS, WHOLE_BODY = 4, 5, 6

#: Rows of ``poses``: the pose being optimised, the best so far, the last frame's, and the best of the opposite facing.
CURRENT, BEST, PREVIOUS, OPPOSITE = range(4)
#: First rows in ``joints`` of the networks' joints, the track's prediction, the fit, and the smoothed output.
MEASURED, PREDICTED, FITTED, SMOOTHED = range(0, 4 * N_JOINTS, N_JOINTS)

MAX_POINT_COUNT = 720  #: no multiple of 256, with which the rows of an array would compete for cache sets
POINT_ALIGNMENT = 16  #: the point count is padded to a multiple, so that vector loops have no remainder
MAX_START_COUNT = 12  #: for one limb
GRID_SIZE = 56  #: blocks of crop cells a side; each gives at most one point
FEATURE_COUNT = 13  #: of a joint's confidence

#: One person's state and the fit's scratch memory. Fixed shapes let a kernel take it as one pointer.
STATE_DTYPE = np.dtype(
    [
        # Kept between frames.
        ("poses", "f8", (4, POSE_SIZE)),
        ("joints", "f8", (4 * N_JOINTS, 3)),
        ("rest_values", "f8", (LINK_COUNT,)),  # the mean of each link's prior
        ("mean_lengths", "f8", (LINK_COUNT,)),
        ("length_weights", "f8", (LINK_COUNT,)),
        ("output_lengths", "f8", (LINK_COUNT,)),
        ("scale", "f8"),  # relative to the reference adult
        ("age_s", "f8"),
        ("facing_logit", "f8"),  # the log-odds that left and right are correct
        # Results.
        ("confidence", "f8", (N_JOINTS,)),
        ("features", "f8", (N_JOINTS, FEATURE_COUNT)),  # of the confidence
        ("residual_m", "f8"),
        ("height_m", "f8"),
        ("height_std_m", "f8"),
        ("is_swapped", "i8"),  # whether the input's left is the track's right
        ("capsules", "f8", (CAPSULE_COUNT, 8)),  # start, start to end, radius at the start, its increase
        # The frame's observations.
        ("joint_weights", "f8", (2 * N_JOINTS,)),  # of the MEASURED and PREDICTED joints
        ("measured_confidence", "f8", (N_JOINTS,)),
        ("has_previous", "i8"),  # 0 in a track's first frame
        ("evidence_weight", "f8"),  # of this frame on the facing, from 0 to 1
        ("velocity", "f8", (3,)),
        ("floor", "f8", (4,)),
        ("crop_distance", "f8"),
        ("mirror_sign", "f8"),
        ("hole_weight", "f8"),  # how far a cell without a reading counts as free space
        ("point_count", "i8"),
        ("points", "f4", (4, MAX_POINT_COUNT)),  # x, y, z, weight
        ("depth_grid", "f4", (GRID_SIZE, GRID_SIZE)),  # metres; see points.py for the special values
        # Scratch memory.
        ("frames", "f8", (LINK_COUNT, 4, 3)),
        ("equations", "f8", (LINK_COUNT, 6, 7)),  # upper triangle of the Hessian, and the gradient, for a twist
        ("factors", "f8", (LINK_COUNT, 19)),
        ("keys", "i4", (CAPSULE_COUNT + 1, MAX_POINT_COUNT)),  # distance and capsule; the last row is their minimum
        ("pairs", "f4", (12, MAX_POINT_COUNT)),  # a row of ``capsules`` and a point; then their residual
        ("statistics", "f8", (CAPSULE_COUNT, 4)),
        ("starts", "f8", (MAX_START_COUNT, 6)),  # a limb's middle and end joints
        ("start_count", "i8"),
        ("point_blocks", "u2", (MAX_POINT_COUNT,)),
        ("labels", "u1", (GRID_SIZE * GRID_SIZE,)),
        ("queue", "i2", (GRID_SIZE * GRID_SIZE,)),
    ],
    align=True,
)
#: Columns of ``statistics``: the points' weight, and the axis samples' energy and visibility.
SUPPORT, FREE_SPACE_COST, HIDDEN_FRACTION, OUTSIDE_FRACTION = range(4)
