import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_hybrid_ros import Frame
from pose_hybrid_ros.camera.crop import FAR, TorsoProposal, extract_crop, unproject_cells
from pose_hybrid_ros.camera.resampler import OUTSIDE, DepthResampler
from pose_hybrid_ros.detection.gravity import IMAGE_UP
from pose_hybrid_ros.predictors.hough import find_peaks

K = np.array([[300.0, 0, 161], [0, 290, 118], [0, 0, 1]])


def plane(normal, distance):
    """Metres, and NaN where the plane normal·x = distance is not seen."""
    rows, columns = np.indices((240, 320))
    depth = distance / (np.dstack([columns, rows, np.ones(rows.shape)]) @ np.linalg.inv(K).T @ normal)
    return DepthResampler(Frame.from_depth(np.where((depth > 0) & (depth < 9), depth, np.nan), K))


@pytest.mark.parametrize("seed", range(6))
def test_the_cells_of_any_crop_lie_on_the_surface(seed):
    rng = np.random.default_rng(seed)
    normal = Rotation.from_rotvec(rng.normal(0, 0.25, 3)).apply([0, 0, 1])
    neck, pelvis = rng.normal((0, 0, 2.5), 0.3, (2, 3))
    crop = extract_crop(plane(normal, 2.5), TorsoProposal(neck, pelvis, seed % 2 == 1), IMAGE_UP)
    cells = np.argwhere((crop.image > OUTSIDE) & (crop.image < FAR))[:, ::-1].astype(np.int32, order="C")
    assert len(cells) > 3000 and np.linalg.det(crop.rotation) == pytest.approx(-1 if crop.mirrored else 1)
    assert np.abs(unproject_cells(crop.image, crop.distance, cells) @ crop.rotation.T @ normal - 2.5).max() < 0.02


@pytest.mark.parametrize("seed", range(6))
def test_planted_clusters_of_votes_are_found_in_order(seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-0.2, 0.2, (3, 3)) + [(-0.8, 0, 2), (0, 0, 2), (0.8, 0, 2)]
    points = np.r_[np.repeat(centres, (120, 70, 35), axis=0) + rng.normal(0, 0.02, (225, 3)), rng.normal(0, 2, (80, 3))]
    votes, peaks = np.c_[points, np.ones(len(points))].T.astype(np.float32, order="C"), np.empty((3, 4), np.float32)
    find_peaks(votes, len(points), 0.11, peaks)
    np.testing.assert_allclose(peaks[:, :3], centres, atol=0.015)
