import numpy as np
import pytest
from demo_clip import DEPTH, TRUTH, K, compute_joint_accuracy, remove_person

from pose_hybrid_ros import Frame, InputError, Lens, PoseEstimator
from pose_hybrid_ros.core.skeleton import ELBOW, HAND, MIRROR, NECK


def estimate_still(depth=DEPTH[20], K=K, camera_pose=None, mask=None, **settings):
    return PoseEstimator(track=False, **settings)(depth, K, camera_pose=camera_pose, mask=mask)


@pytest.mark.parametrize("method", ["hybrid", "votes"])
def test_both_people_are_found_nearest_first(method):
    estimator = PoseEstimator(method=method, track=False)
    frames = [estimator(depth, K) for depth in DEPTH[::3]]
    assert [len(people) for people in frames] == [2] * len(frames)
    assert np.mean([compute_joint_accuracy(people, truth) for people, truth in zip(frames, TRUTH[::3])]) > 0.9
    assert any(len(person.extrema.points) for people in frames for person in people) == (method == "hybrid")


def test_pixels_are_the_joints_projected_and_trusted_extrema_are_at_hands():
    trusted = 0
    for person in (person for depth in DEPTH[::10] for person in estimate_still(depth)):
        np.testing.assert_allclose(person.pixels, (person.joints / person.joints[:, 2:] @ K.T)[:, :2])
        for point, part in zip(*(array[person.extrema.trusted] for array in person.extrema[:2])):
            assert np.linalg.norm(point - person.joints[part - ELBOW + HAND]) < 0.15
            trusted += 1
    assert trusted >= 12


@pytest.mark.parametrize("missing", [0, np.nan, np.inf, -np.inf])
def test_metres_with_any_mark_for_no_reading_give_what_millimetres_do(missing):
    metres = np.where(DEPTH[20] > 0, DEPTH[20] / 1000, missing)
    for ours, theirs in zip(estimate_still(metres), estimate_still(), strict=True):
        assert np.abs(ours.joints - theirs.joints).mean() < 0.01


def test_a_mirrored_image_exchanges_left_and_right():
    assert compute_joint_accuracy(estimate_still(DEPTH[20, :, ::-1]), TRUTH[20][:, MIRROR] * (-1, 1, 1)) > 0.85


@pytest.mark.parametrize("up", [(), (0, 1, 0)])
def test_an_upside_down_camera_is_right(up):
    estimator = PoseEstimator(up=up)
    for depth in DEPTH[:31]:
        people = estimator(depth[::-1, ::-1], K)
    assert compute_joint_accuracy(people, TRUTH[30] * (-1, -1, 1)) > 0.85 and estimator.up[1] > 0.9


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("track", "frames"), [(False, 1), (True, 36)])
def test_people_who_lie_across_the_view_are_found(side, track, frames):
    estimator = PoseEstimator(track=track, up=(0, -1, 0))
    across = np.array([[K[1, 1], 0, K[1, 2]], [0, K[0, 0], K[0, 2]], [0, 0, 1]])
    for depth in DEPTH[20 : 20 + frames]:
        people = estimator(np.rot90(depth, side), across)
    assert compute_joint_accuracy(people, TRUTH[19 + frames][..., [1, 0, 2]] * (side, -side, 1)) > 0.8


def test_an_empty_room_has_nobody():
    assert not estimate_still(np.minimum(remove_person(20, 0), remove_person(20, 1)))


def test_range_boxes_masks_and_the_number_of_people_choose_who_is_reported():
    def only(person, people):
        return len(people) == 1 and np.linalg.norm(people[0].joints[NECK] - TRUTH[20, person, NECK]) < 0.1

    between = np.linalg.norm(TRUTH[20, :, NECK], axis=1).mean()
    box = np.array([TRUTH[20, 0, NECK] + 0.5, TRUTH[20, 0, NECK] - 0.5])
    assert only(0, estimate_still(max_range=between)) and only(1, estimate_still(min_range=between))
    assert only(1, estimate_still(exclude=box)) and only(0, estimate_still(mask=remove_person(20, 1) > 0))
    pose = np.array([[0, 0, 1, 5], [-1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]])
    assert only(1, estimate_still(exclude=box @ pose[:3, :3].T + pose[:3, 3], camera_pose=pose))
    assert len(estimate_still(max_people=1)) == 1


def test_joints_past_the_edge_of_the_image_have_low_confidence():
    person = estimate_still(DEPTH[20, :150])[0]
    assert person.confidence[-2:].max() < 0.5 and person.confidence[NECK] > 0.8


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"depth": np.zeros((4, 4, 3), np.uint16)}, "one channel"),
        ({"depth": np.zeros((4, 4), np.uint8)}, "16-bit"),
        ({"depth": np.zeros((0, 4), np.uint16)}, "empty"),
        ({"K": np.zeros((3, 3))}, "not calibrated"),
        ({"K": K.T}, "transposed"),
        ({"K": K + [0, np.nan, 0] * np.eye(3)[:, :1]}, "intrinsics"),
        ({"stamp": np.nan}, "stamp"),
        ({"camera_pose": np.eye(3)}, "4x4"),
        ({"camera_pose": np.diag([2, 1, 1, 1])}, "rotation"),
        ({"mask": np.ones((2, 2), bool)}, "mask"),
    ],
)
def test_bad_input_names_its_cause_and_loses_no_track(arguments, cause):
    estimator = PoseEstimator()
    ids = [person.id for person in estimator(DEPTH[0], K)]
    with pytest.raises(InputError, match=cause):
        estimator(**{"depth": DEPTH[1], "K": K, **arguments})
    assert [person.id for person in estimator(DEPTH[1], K)] == ids != []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_peeple": 2}, "no setting"),
        ({"method": "x"}, "one of"),
        ({"up": (0, 0, 0)}, "up"),
        ({"model": "/no"}, "exist"),
    ],
)
def test_a_bad_setting_changes_nothing(settings, cause):
    estimator = PoseEstimator(max_people=3)
    with pytest.raises(InputError, match=cause):
        estimator.configure(**settings)
    assert estimator.settings == PoseEstimator(max_people=3).settings


@pytest.mark.parametrize("coefficients", [None, (0.05, 0, 0.004, 0.006, 0)])
def test_the_setting_mirrored_gives_the_real_scene_and_the_pixels_of_the_input(coefficients):
    last_column = DEPTH.shape[2] - 1
    flipped_K = K.copy()
    flipped_K[0, 2] = last_column - K[0, 2]
    lens = flipped_lens = None
    if coefficients:
        lens = Lens(K, coefficients, "plumb_bob", DEPTH[20].shape)
        flipped_lens = Lens(flipped_K, np.multiply(coefficients, (1, 1, 1, -1, 1)), "plumb_bob", DEPTH[20].shape)
    control, estimator = PoseEstimator(), PoseEstimator(mirrored=True)
    expected = control.estimate(Frame.from_depth(DEPTH[20], K, lens=lens))[0]
    person = estimator.estimate(Frame.from_depth(DEPTH[20, :, ::-1], flipped_K, lens=flipped_lens))[0]
    assert np.abs(person.joints - expected.joints).mean() < 0.01
    assert np.abs(last_column - person.pixels[:, 0] - expected.pixels[:, 0]).mean() < 1.5
    assert np.mean(estimator.compute_instance_mask()[:, ::-1] != control.compute_instance_mask()) < 0.01


def test_warming_up_leaves_no_track_and_uses_no_id():
    estimator = PoseEstimator(max_people=1)
    estimator.warm_up()
    assert not estimator.fits
    assert [person.id for person in estimator(DEPTH[0], K)] == [1]
