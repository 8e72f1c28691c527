"""Torso proposals: a forest on a small view of the whole frame votes for necks and pelvises."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..camera.crop import TorsoProposal
from ..camera.resampler import DepthResampler
from ..core.jit import kernel
from ..pose.parts import N_PARTS
from ..predictors.hough import find_peaks
from ..predictors.trees import ONE_PIXEL
from ..predictors.voting import MIN_VOTE_WEIGHT, WEIGHT_SCALE, VotingForest

FOCAL = 120.0  #: pixels: a head at 6 m is still four wide
NO_READING = 2000  #: centimetres
#: Radians from upright of the other views. The forest is best on upright people, and someone who lies, or is seen from
#: overhead, is upright in one of these.
SEARCH_ROLL_ANGLES = (math.pi / 2, -math.pi / 2, math.pi)
_MAX_TANGENT = 1.75  # of the angle off the optical axis: a field of view of 120 degrees
_VOTER_SPACING_CM = 6.0  # time, against the number of votes for a half-hidden person
_VOTER_PERIODS = np.ones(N_PARTS, np.uint32)
_MIN_DEPTH_CM = 30
_MAX_DEPTH_CM = 1050
_PEAK_RADIUS_M = 0.2  # votes within this distance agree
_MIN_PEAK_MASS = 0.25  # in votes of full weight from all trees


class SearchView(NamedTuple):
    """The whole frame at a low resolution, upright or rolled."""

    image: np.ndarray  #: int16 centimetres
    rotation: np.ndarray  #: (3, 3) whose columns are its axes in the optical frame
    centre: tuple[float, float]  #: the column and row of the optical axis
    voters: np.ndarray  #: (N, 3) int32 column, row, scale
    points: np.ndarray  #: (N, 4) float32: each voter in metres along its axes, and the area that it represents

    @property
    def top(self) -> np.ndarray:
        """The (3,) direction of its top in the optical frame."""
        return -self.rotation[:, 1]

    def subsample_voters(self, step: int) -> SearchView:
        """Return the view with one in ``step`` of the voters, each representing the area of all."""
        points = self.points[::step] * np.array([1, 1, 1, step], np.float32)
        return self._replace(voters=self.voters[::step].copy(), points=points)


def render_search_view(resampler: DepthResampler, roll: float) -> SearchView:
    """``roll`` is the clockwise angle in radians from the image's top to the view's."""
    cos, sin = math.cos(roll), math.sin(roll)
    (fx, _, cx), (_, fy, cy), _ = resampler.K.tolist()
    height, width = resampler.size
    corners = [((u - cx) / fx, (v - cy) / fy) for u in (0, width) for v in (0, height)]
    xs = [min(max(cos * x + sin * y, -_MAX_TANGENT), _MAX_TANGENT) * FOCAL for x, y in corners]
    ys = [min(max(cos * y - sin * x, -_MAX_TANGENT), _MAX_TANGENT) * FOCAL for x, y in corners]
    # The view has a border outside the frame, to which features beyond its edge are clamped.
    column, row = 1.5 - min(xs), 1.5 - min(ys)
    shape = (int(max(ys) + row) + 3, int(max(xs) + column) + 3)
    rotation = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    image = resampler(rotation, (FOCAL, column, row), shape, 0, NO_READING)
    voters, points = _select_voters(image, column, row)
    return SearchView(image, rotation, (column, row), voters, points)


def find_torso_proposals(forest: VotingForest, view: SearchView, max_count: int) -> list[tuple[TorsoProposal, float]]:
    """Return up to ``max_count`` torsos with the mass of their votes, strongest first."""
    _, indices, leaves = forest.predict_leaves(view.image, view.voters, _VOTER_PERIODS)
    torsos, masses = _vote_for_torsos(forest.votes, leaves, view.points.take(indices, axis=0), max_count)
    pairs = zip(torsos @ view.rotation.T, masses.tolist())
    return [(TorsoProposal(torso[0], torso[1]), mass) for torso, mass in pairs if mass > _MIN_PEAK_MASS]


@kernel
def _select_voters(image: np.ndarray, centre_column: float, centre_row: float) -> tuple[np.ndarray, np.ndarray]:
    """Space the voters about evenly over the surfaces, at any distance."""
    capacity = (image.shape[0] // 2 + 1) * (image.shape[1] // 2 + 1)
    voters = np.empty((capacity, 3), np.int32)
    points = np.empty((capacity, 4), np.float32)
    count = 0
    for row in range(0, image.shape[0], 2):
        for column in range(0, image.shape[1], 2):
            z = image[row, column]
            if _MIN_DEPTH_CM <= z <= _MAX_DEPTH_CM:
                step = 2 if 3 * z > _VOTER_SPACING_CM * FOCAL else 4 if 7 * z > _VOTER_SPACING_CM * FOCAL else 8
                if (row | column) & (step - 1) == 0:
                    voters[count, 0], voters[count, 1] = column, row
                    voters[count, 2] = ONE_PIXEL * FOCAL / z
                    points[count, 0] = (column - centre_column) * z / (100 * FOCAL)
                    points[count, 1] = (row - centre_row) * z / (100 * FOCAL)
                    points[count, 2] = z / 100
                    points[count, 3] = min((step * z / (_VOTER_SPACING_CM * FOCAL)) ** 2, 2.5)
                    count += 1
    return voters[:count], points[:count]


@kernel
def _vote_for_torsos(
    leaf_votes: np.ndarray, leaves: np.ndarray, points: np.ndarray, max_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """A leaf's first vote is for the neck. Its second, for the pelvis, counts for the peak that the first is in."""
    f4 = np.float32
    votes = np.empty((4, leaves.size), np.float32)
    spines = np.empty((3, leaves.size), np.float32)
    count = 0
    for tree in range(len(leaves)):
        for voter in range(len(points)):
            leaf = leaves[tree, voter]
            if leaf_votes[leaf, 0, 4] >= MIN_VOTE_WEIGHT:
                for k in range(3):
                    votes[k, count] = points[voter, k] + leaf_votes[leaf, 0, 1 + k] / 100
                    spines[k, count] = (leaf_votes[leaf, 1, 1 + k] - leaf_votes[leaf, 0, 1 + k]) / 100
                votes[3, count] = points[voter, 3] * leaf_votes[leaf, 0, 4] / (WEIGHT_SCALE * len(leaves))
                count += 1
    peaks = np.empty((max_count, 4), np.float32)
    find_peaks(votes, np.int64(count), _PEAK_RADIUS_M, peaks)
    torsos = np.empty((max_count, 2, 3))
    masses = np.empty(max_count)
    for peak in range(max_count):
        x, y, z = peaks[peak, 0], peaks[peak, 1], peaks[peak, 2]
        dx = dy = dz = f4(0)
        total = f4(1e-9)
        for i in range(count):
            u, v, w = votes[0, i] - x, votes[1, i] - y, votes[2, i] - z
            weight = votes[3, i] * f4(u * u + v * v + w * w < f4(_PEAK_RADIUS_M**2))
            dx, dy, dz = dx + weight * spines[0, i], dy + weight * spines[1, i], dz + weight * spines[2, i]
            total += weight
        torsos[peak, 0, 0], torsos[peak, 0, 1], torsos[peak, 0, 2] = x, y, z
        torsos[peak, 1, 0], torsos[peak, 1, 1], torsos[peak, 1, 2] = x + dx / total, y + dy / total, z + dz / total
        masses[peak] = peaks[peak, 3]
    return torsos, masses
