import warnings

import numpy as np
import pytest
from demo_clip import DEPTH, K
from room_scenes import ROOM_K, create_level_pose, render_room

from pose_hybrid_ros import InputError, PoseEstimator
from pose_hybrid_ros.core.errors import InputWarning, WarningKind

ROOM = render_room(camera_height_m=1.1, wall_distance_m=4.5)


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ({"depth": (ROOM * 4000).astype(np.uint16)}, WarningKind.DEPTH_UNIT),
        ({"depth": ROOM * 1000}, WarningKind.DEPTH_UNIT),
        ({"depth": ROOM.astype(np.uint16)}, WarningKind.DEPTH_UNIT),
        ({"K": ROOM_K * [[0.5], [0.5], [1]]}, WarningKind.INTRINSICS),
        ({"K": ROOM_K * [[2], [2], [1]]}, WarningKind.INTRINSICS),
        ({"K": [1.93, 0, 160, 0, 1.93, 120, 0, 0, 1]}, WarningKind.INTRINSICS),
        ({"camera_pose": np.eye(4)}, WarningKind.CAMERA_POSE),
    ],
)
def test_implausible_input_warns_once_and_good_input_clears_it(arguments, kind):
    estimator = PoseEstimator()
    with pytest.warns(InputWarning) as issued:
        for _ in range(35):
            estimator(**{"depth": ROOM, "K": ROOM_K, **arguments})
    assert [record.message.kind for record in issued].count(kind) == 1
    assert kind in [warning.kind for warning in estimator.warnings]
    for _ in range(35):
        estimator(ROOM, ROOM_K)
    assert not estimator.warnings


def test_floats_in_millimetres_suggest_that_unit():
    with pytest.warns(InputWarning) as issued:
        PoseEstimator()(ROOM * 1000, ROOM_K)
    assert issued[0].message.suggested_unit == 0.001


@pytest.mark.parametrize("camera_height_m", [0.3, 1.2, 2.8])
@pytest.mark.parametrize("has_pose", [False, True])
def test_a_large_empty_hall_gives_no_warning(camera_height_m, has_pose):
    camera_pose = create_level_pose(height_m=camera_height_m) if has_pose else None
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert not PoseEstimator()(render_room((0, -1, 0), camera_height_m, 25.0), ROOM_K, camera_pose=camera_pose)


def test_stamps_in_milliseconds_warn_and_keep_the_ids():
    estimator = PoseEstimator()
    with pytest.warns(InputWarning, match="milliseconds"):
        ids = {person.id for index in range(8) for person in estimator(DEPTH[index], K, index * 33.3)}
    assert ids == {1, 2}


@pytest.mark.parametrize(
    ("arguments", "cause"), [({"K": ROOM_K * 2}, r"K\[2, 2\]"), ({"camera_pose": np.diag([1, 1, -1, 1])}, "reflection")]
)
def test_impossible_calibration_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        PoseEstimator()(**{"depth": ROOM, "K": ROOM_K, **arguments})
