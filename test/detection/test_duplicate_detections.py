from types import SimpleNamespace

import numpy as np
import pytest
from standing_person import build_standing_person

from pose_hybrid_ros.core.skeleton import ANKLE, KNEE
from pose_hybrid_ros.detection.duplicates import is_same_person

ADULT = build_standing_person().joints


def create_detection(joints, joint_logits=3.0):
    return SimpleNamespace(joints=joints, refined=SimpleNamespace(joint_logits=np.full(17, joint_logits, np.float32)))


def test_a_child_in_front_of_an_adult_is_another_person():
    feet = ADULT[ANKLE : ANKLE + 2].mean(axis=0)
    child = (ADULT - feet) * 0.65 + feet - (0, 0, 0.3)
    assert not is_same_person(create_detection(ADULT), create_detection(child))


@pytest.mark.parametrize(("offset_m", "is_same"), [(0.1, True), (0.38, False)])
def test_people_whose_shoulders_touch_are_distinct(offset_m, is_same):
    assert is_same_person(create_detection(ADULT), create_detection(ADULT + np.array([offset_m, 0, 0]))) == is_same


def test_legs_with_a_guessed_torso_are_the_person_who_has_those_legs():
    joints = ADULT.copy()
    joints[:KNEE] += (0.3, 0, 0.3)
    legs = create_detection(joints, np.where(np.arange(17) >= KNEE, 3.0, -4.0))
    assert is_same_person(legs, create_detection(ADULT))
