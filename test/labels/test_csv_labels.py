import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pose_hybrid_ros import JOINTS, InputError
from pose_hybrid_ros.core.joint_names import parse_joint_name
from pose_hybrid_ros.labels.csv_labels import read_csv

CLEAN = """stamp,frame_id,person,joint,x,y,z,u,v,confidence
1700000000.000000001,caméra,3,head,0.1,-0.5,2.25,10.5,20.5,0.9
1700000000.000000001,caméra,3,left_hand,0.4,0.125,2,,,
1700000000.5,caméra,,,,,,,,
"""
HEADER, HEAD, HAND, NOBODY = CLEAN.splitlines(keepends=True)
VARIANTS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "title and gaps": "sep=,\nWalk, second take\n\n"
    + HEADER
    + ",,,\n"
    + HEAD
    + "# checked\n"
    + HAND
    + NOBODY
    + "\n \n",
    "capitals": CLEAN.replace(HEADER, HEADER.title().replace("_", " ")).replace("left_hand", "Left Hand"),
    "pandas": "".join(
        f"{i or ''},{line}" for i, line in enumerate((HEADER, HEAD, HAND.replace(",3,", ",3.0,"), NOBODY))
    ),
    "missing marks": CLEAN.replace("2,,,", "2,NaN,NA,#N/A"),
    "joined and shuffled": HEADER + NOBODY + HAND + HEADER + HEAD + HAND,
    "units": CLEAN.replace("stamp,", "Timestamp [s],")
    .replace("x,y,z", "X (m),y (m),z (cm)")
    .replace("2.25", "225")
    .replace("0.125,2,", "0.125,200,"),
    "invisible characters": CLEAN.replace("head", "\u200bhead\u00a0").replace("3,left", "3\u200e,left"),
    "decomposed accents": CLEAN.replace("caméra,3,left", "came\u0301ra,3,left"),
    "joint with a trailing dot": CLEAN.replace("head", "Head."),
    "short rows": HEADER + HEAD + HAND.rstrip(",\n") + "\n" + NOBODY.rstrip(",\n"),
}


def read_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    return read_csv(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    "form, encoding", [*((form, "utf-8") for form in VARIANTS), ("tabs", "utf-16"), ("clean", "cp1252")]
)
def test_every_form_gives_the_same_joints(tmp_path, form, encoding):
    timeline = read_text(tmp_path, VARIANTS[form], encoding)
    assert timeline.stamps_ns == [1_700_000_000_000_000_001, 1_700_000_000_500_000_000]
    first, second = (timeline.find_nearest(stamp, 0).people for stamp in timeline.stamps_ns)
    assert first.joints[first.has_position].tolist() == [[0.1, -0.5, 2.25], [0.4, 0.125, 2]]
    assert np.flatnonzero(first.has_position).tolist() == [JOINTS.index("head"), JOINTS.index("left_hand")]
    assert first.pixels[0, 0].tolist() == [10.5, 20.5] and first.confidence[0, 0] == 0.9
    assert len(second.ids) == 0


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "no header"),
        (HEADER, "no rows"),
        (CLEAN.replace(",z,", ",depth,"), "must include x, y, z"),
        (CLEAN.replace(",z,", ",z (ft),"), "the unit of z is 'ft'"),
        (CLEAN + HEADER.replace("x,y", "y,x"), "line 5: a second header has other columns"),
        (CLEAN.replace(",u,", ",x,"), "two columns named x"),
        (CLEAN.replace("2.25", "far"), "line 2: z must be a number, got 'far'"),
        (CLEAN.replace("2.25", "inf"), "line 2: z must be a number"),
        (CLEAN.replace("2.25", ""), "line 2: x, y and z must be given together"),
        (CLEAN.replace("2.25", "2,25"), "line 2: the row has 11 cells"),
        (CLEAN.replace("10.5", '"1,050"'), "line 2: '1,050' has another decimal mark"),
        (CLEAN.replace("1700000000.5", "1700000000500000000"), "line 4: stamp must be a time in seconds"),
        (CLEAN.replace("1700000000.5", ""), "line 4: stamp must be"),
        (CLEAN.replace("1700000000.5", "#VALUE!"), "line 4: stamp must be a number"),
        (CLEAN.replace("head", "head (old)"), "line 2: 'head (old)' is not the name of a joint alone"),
        (CLEAN.replace("left_hand", "head"), "line 3: head has two positions"),
        (CLEAN.replace("3,left", ",left"), "line 3: the person is empty in some rows"),
        (CLEAN.replace("caméra,3,left", "map,3,left"), "two frames"),
        (CLEAN.replace("head", "nose").replace("left_hand", "7"), "has no known joint name"),
        (CLEAN.replace("0.9", '"0.9'), "unexpected end of data"),
    ],
)
def test_what_is_ambiguous_is_refused_by_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    "first_id, second_id, person_count",
    [
        ("ann", "Ann", 1),
        ("ANN.", "ann", 1),
        ("Ann  Lee", "ann lee .", 1),
        ("03", "3.", 1),
        ("\uff41nn", "ann", 1),
        ("ann", "anna", 2),
        ("1.5", "1", 2),
        ("10", "1", 2),
    ],
)
def test_spellings_of_one_id_are_one_person(tmp_path, first_id, second_id, person_count):
    timeline = read_text(
        tmp_path, HEADER + HEAD.replace(",3,", f",{first_id},") + HAND.replace(",3,", f",{second_id},")
    )
    assert len(timeline.find_nearest(timeline.stamps_ns[0], 0).people.ids) == person_count


def test_an_id_inside_a_joints_name_may_differ_in_case(tmp_path):
    timeline = read_text(tmp_path, "stamp,joint,x,y,z\n1,Ann/head,0,0,2\n1,ann/neck,0,0.2,2\n")
    assert timeline.find_nearest(10**9, 0).people.has_position.sum(axis=1).tolist() == [2]


def test_other_tools_extra_joints_are_named_and_left_out(tmp_path, caplog):
    timeline = read_text(tmp_path, CLEAN.replace("head", "nose"))
    assert timeline.find_nearest(timeline.stamps_ns[0], 0).people.has_position.sum() == 1
    assert "'nose'" in caplog.text


@pytest.mark.parametrize(
    "name, joint, person",
    [
        ("left_hand_3", "left_hand", "3"),
        ("l_wrist_front_2", "left_wrist", "front_2"),
        ("body_abcde", "pelvis", "abcde"),
        ("/ann/HandLeft", "left_hand", "ann"),
        ("ELBOW_RIGHT", "right_elbow", ""),
        ("RShoulder", "right_shoulder", ""),
    ],
)
def test_joints_are_known_by_trackers_names(name, joint, person):
    assert parse_joint_name(name) == (JOINTS.index(joint), person)


@pytest.mark.parametrize(
    "name",
    [
        "head_1_link",
        "l_wrist_flex_link",
        "head_camera_frame",
        "left_hand_tip",
        "neck_length_b3",
        "l_knee_valgus_b3",
        "torso_3",
        "hand",
        "",
    ],
)
def test_robot_links_and_other_points_are_no_joints(name):
    assert parse_joint_name(name) is None


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text('019.,;-eE"\n\r\0 _²٣x', max_size=6))
def test_any_edit_gives_joints_or_a_clear_error(tmp_path_factory, start, length, text):
    with contextlib.suppress(InputError):
        timeline = read_text(tmp_path_factory.getbasetemp(), CLEAN[:start] + text + CLEAN[start + length :])
        assert not np.isinf(timeline.find_nearest(timeline.stamps_ns[0], 0).people.joints).any()
