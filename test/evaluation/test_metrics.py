import json

import numpy as np
import pytest
from labelled_data import STANDING, K, make_stamps_ns, make_walk, run_evaluate, save_clip, save_csv
from scipy.spatial.transform import Rotation

from pose_hybrid_ros import JOINTS
from pose_hybrid_ros.io.clips import write_clip

HEAD, LEFT_HAND, LEFT_KNEE = (JOINTS.index(name) for name in ("head", "left_hand", "left_knee"))


def score_predictions(directory, labels, estimates, ids=None, **arrays):
    clip, table = (
        save_clip(directory / "a.npz", labels, **arrays),
        save_csv(directory / "estimates.csv", estimates, ids),
    )
    return run_evaluate(directory, clip, "--predictions", f"tool={table}")["methods"]["tool"]


def test_a_constant_offset_counts_only_in_the_raw_figures(tmp_path):
    estimates = make_walk(10)
    estimates[:, :, HEAD, 0] += 0.12
    estimates[:, :, LEFT_KNEE, 2] += 0.26  # only 15 cm of it is removed
    metrics = score_predictions(tmp_path, make_walk(10), estimates)
    offset_free, raw = metrics["offset_free"], metrics["raw"]
    assert (offset_free["joints"]["head"], raw["joints"]["head"], offset_free["joints"]["knee"]) == (1, 0, 0.5)
    assert (offset_free["within_10cm"], raw["within_10cm"]) == (round(16 / 17, 4), round(15 / 17, 4))
    assert (offset_free["pcp"]["total"], raw["pcp"]["total"], raw["pcp"]["head"]) == (1, round(8 / 9, 4), 0)
    assert metrics["offsets_cm"]["head"] == pytest.approx([12, 0, 0], abs=1e-3)
    assert raw["median_error_cm"]["left_knee"] == pytest.approx(26, abs=1e-3)


def test_the_mean_error_leaves_out_missed_people(tmp_path):
    estimates = make_walk(10)
    estimates[..., 0] += 0.03
    estimates[1, :, HEAD, 0] += 0.17 * 9
    estimates[0] = np.nan
    metrics = score_predictions(tmp_path, make_walk(10), estimates)
    assert metrics["raw"]["mean_error_cm"] == pytest.approx(4)
    assert metrics["offset_free"]["mean_error_cm"] == pytest.approx(1)


@pytest.mark.parametrize(
    "group, yaw_deg, height_scale, kick_m",
    [
        ("turned", -45, 1, 0),
        ("side_or_back", 90, 1, 0),
        ("side_or_back", 180, 1, 0),
        ("kicking", 0, 1, 0.45),
        ("bent", 0, 0.7, 0),
        ("head_low", 0, 0.4, 0),
    ],
)
def test_an_error_counts_in_its_own_view_and_posture(tmp_path, group, yaw_deg, height_scale, kick_m):
    labels = make_walk(10)
    rotation = Rotation.from_euler("y", yaw_deg, degrees=True)
    labels[0, 0] = rotation.apply((STANDING - (0, 0, 3)) * (1, height_scale, 1)) + (0, 0, 3)
    labels[0, 0, JOINTS.index("left_ankle"), 1] -= kick_m
    estimates = labels.copy()
    estimates[0, ..., 2] += 0.2
    groups = score_predictions(tmp_path, labels, estimates)["groups"]
    actual = {key: (row["people"], row["raw"]["within_10cm"]) for key, row in groups.items() if row["people"]}
    assert actual == {"all": (10, 0.9), "frontal": (9, 1), "hard": (1, 0), group: (1, 0)}
    assert groups[group]["offset_free"]["mean_error_cm"] == pytest.approx(20, abs=1e-3)


def test_poses_without_ankles_are_not_classified(tmp_path):
    groups = score_predictions(tmp_path, make_walk(4)[:, :, :7], make_walk(4), joint_names=JOINTS[:7])["groups"]
    assert [key for key, row in groups.items() if row["people"]] == ["all"]


def test_the_json_has_its_documented_keys(tmp_path):
    metrics = score_predictions(tmp_path, make_walk(4), make_walk(4))
    summary = json.loads((tmp_path / "figures.json").read_text())
    assert set(summary) == {
        *("frames", "labelled_frames", "people", "tolerance_s", "pcp_ratios", "distances_m"),
        *("methods", "recordings", "notes"),
    }
    assert set(metrics) == {
        *("offset_free", "raw", "offsets_cm", "confident", "confident_right", "doubtful_right", "groups"),
        *("recall", "false_per_frame", "id_switches", "jitter_cm"),
    }
    assert set(metrics["raw"]) == {
        *("within_10cm", "within_5cm", "mean_error_cm", "upper_body", "active_hands", "joints", "median_error_cm"),
        *("distance_curve", "pcp", "pcp_curve"),
    }
    (recording,) = summary["recordings"]
    assert set(recording) == {"name", "labels", "frames", "sequence", "counts"}
    assert recording["counts"]["tool"] == {"frames": 4, "people": 4, "found": 4, "false": 0, "switches": 0}


def test_a_part_is_matched_up_to_half_its_length(tmp_path):
    estimates = make_walk(10)
    estimates[:2, :, LEFT_HAND, 0] += [[0.16], [0.17]]  # the forearm is 0.33 long
    metrics = score_predictions(tmp_path, make_walk(10), estimates)["raw"]
    assert (metrics["pcp"]["left_forearm"], metrics["pcp"]["right_forearm"], metrics["pcp"]["forearm"]) == (
        0.9,
        1,
        0.95,
    )
    assert metrics["pcp_curve"][-3:] == [round(matched / 90, 4) for matched in (88, 88, 89)]
    assert metrics["distance_curve"][15] == round(168 / 170, 4) and metrics["distance_curve"][18] == 1


def test_only_hands_away_from_their_median_position_are_active(tmp_path):
    labels = make_walk(10)
    labels[:4, :, LEFT_HAND, 1] -= 0.5
    estimates = make_walk(10)
    estimates[0] = labels[0]
    assert score_predictions(tmp_path, labels, estimates)["raw"]["active_hands"] == 0.25


def test_missed_and_false_people_and_switched_ids_are_counted(tmp_path):
    estimates, ids = make_walk(10, 3), np.tile([7, 8, 9], (10, 1))
    estimates[2:, 2] = np.nan  # nobody is there, so it is false twice
    estimates[5, 0] = np.nan
    ids[7:, :2] = [8, 7]
    metrics = score_predictions(tmp_path, make_walk(10, 2), estimates[:, ::-1], ids[:, ::-1])
    assert (metrics["recall"], metrics["false_per_frame"], metrics["id_switches"]) == (0.95, 0.2, 2)
    assert metrics["raw"]["within_10cm"] == 0.95


def test_a_person_who_is_not_required_is_neither_missed_nor_false(tmp_path):
    labels, estimates = make_walk(4, 2)[:, :, [HEAD]], make_walk(4, 2)
    labels[:, 1, 0] = estimates[:, 1, LEFT_KNEE]
    estimates[:2, 1] = np.nan
    metrics = score_predictions(
        tmp_path, labels, estimates, joint_names=["head"], required=np.tile([True, False], (4, 1))
    )
    assert (metrics["recall"], metrics["false_per_frame"], metrics["raw"]["within_10cm"]) == (1, 0, 1)
    assert metrics["raw"]["pcp"]["total"] is None


def test_an_empty_room_has_only_false_people(tmp_path):
    metrics = score_predictions(tmp_path, make_walk(4, 0), make_walk(4))
    assert (metrics["recall"], metrics["false_per_frame"], metrics["raw"]["within_10cm"]) == (None, 1, None)


def test_jitter_is_movement_while_the_label_rests(tmp_path):
    labels = np.tile(STANDING, (10, 1, 1, 1))
    estimates = labels.copy()
    estimates[::2, ..., 2] += 0.02
    assert score_predictions(tmp_path, labels, estimates)["jitter_cm"] == pytest.approx(2)
    assert score_predictions(tmp_path, make_walk(10), estimates)["jitter_cm"] is None


def project_joints(joints):
    return joints[..., :2] / joints[..., 2:] * K.diagonal()[:2] + K[:2, 2]


def test_labels_in_the_image_alone_give_pcp(tmp_path):
    estimates = make_walk(10, 2)
    estimates[:3, 0, HEAD, 0] += 0.12
    metrics = score_predictions(tmp_path, None, estimates[:, ::-1], pixels=project_joints(make_walk(10, 2)))
    assert (metrics["recall"], metrics["raw"]["pcp"]["head"], metrics["raw"]["within_10cm"]) == (1, 0.85, None)


def test_predictions_in_the_image_alone_give_pcp(tmp_path):
    rows = [
        f"{stamp / 1e9},{name},{u},{v}"
        for stamp, (pixels,) in zip(make_stamps_ns(3), project_joints(make_walk(3)))
        for name, (u, v) in zip(JOINTS, pixels)
    ]
    (tmp_path / "flat.csv").write_text("\n".join(["stamp,joint,u,v", *rows]))
    summary = run_evaluate(
        tmp_path, save_clip(tmp_path / "a.npz", make_walk(4)), "--predictions", tmp_path / "flat.csv"
    )
    (metrics,) = summary["methods"].values()
    assert (metrics["offset_free"]["pcp"]["total"], metrics["raw"]["within_10cm"]) == (0.75, None)
    assert "no stamp near 1 labelled frames" in summary["notes"][-1]


def test_the_mean_pose_follows_the_person_but_not_their_hands(tmp_path):
    depth, labels = np.zeros((5, 24, 32), np.uint16), np.tile(STANDING, (5, 1, 1, 1))
    for i in range(5):
        depth[i, 4:20, 14:19] = 2000 + 300 * i
        labels[i, ..., 2] = 2 + 0.3 * i
    labels[0, 0, LEFT_HAND, 1] -= 0.5
    write_clip(tmp_path / "a.npz", depth, K, np.arange(5), joints=labels)
    metrics = run_evaluate(tmp_path, tmp_path / "a.npz", "--method", "mean-pose")["methods"]["mean-pose"]["raw"]
    assert (metrics["within_5cm"], metrics["active_hands"], metrics["pcp"]["total"]) == (round(84 / 85, 4), 0, 0.9778)
