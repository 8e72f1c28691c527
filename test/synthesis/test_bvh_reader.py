import gzip

import mannequin
import numpy as np
import pytest

from pose_hybrid_ros import InputError
from pose_hybrid_ros.synthesis import rig
from pose_hybrid_ros.synthesis.mocap import read_bvh, read_bvh_directory


def test_channel_rotates_its_joint_and_the_descendants(tmp_path):
    text = mannequin.make_bvh_text(elbow_angle=-90).replace("\n", "\r\n")
    (tmp_path / "a.bvh.gz").write_bytes(gzip.compress(text.encode()))
    poses = read_bvh_directory(tmp_path).poses
    assert len(poses) == 4
    directions = poses[0, [rig.UPPER_ARM, rig.FOREARM, rig.PALM], :, 0]
    np.testing.assert_allclose(directions, [(1, 0, 0), (0, -1, 0), (0, -1, 0)], atol=1e-6)


def test_truncated_file_is_refused_by_name(tmp_path):
    text = mannequin.make_bvh_text()
    path = tmp_path / "truncated.bvh"
    for length in np.random.default_rng(0).integers(len(text) - 4, size=40):
        path.write_text(text[:length])
        with pytest.raises(InputError, match="truncated.bvh"):
            read_bvh(path)


def test_nan_angle_is_refused_by_name(tmp_path):
    path = tmp_path / "gap.bvh"
    path.write_text(mannequin.make_bvh_text(elbow_angle=np.nan))
    with pytest.raises(InputError, match="gap.bvh"):
        read_bvh(path)
