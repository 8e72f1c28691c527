"""One frame's stages, drawn like the papers' figures: votes, geodesic distances, assignment and result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..body.person import Extrema
from ..camera.crop import SIZE
from ..core.errors import InputError
from ..core.settings import Settings
from ..core.skeleton import BONES, ELBOW, HAND, HIP, JOINTS, MIRROR, SHOULDER
from ..estimator import PoseEstimator
from ..io.stamped_frame import StampedFrame
from ..pose import baselines
from ..pose.baselines.reference import build_silhouette_graph
from ..pose.baselines.silhouette import Silhouette, project_to_cells
from ..pose.fitter import PoseEstimate
from ..pose.geodesic.graph import UNREACHED, Graph, dijkstra, find_nearest_vertex
from ..pose.geodesic.repair import build_repaired_graph
from .predictors import Method

COLUMN_COUNT = 7
_MARGIN_CELLS = 8  # around the body
_UPPER_BODY_BONES = [
    *((first + side, last + side) for first, last in ((ELBOW, HAND), (SHOULDER, HIP)) for side in (0, 1)),
    *(bone for bone in BONES if set(bone) <= set(baselines.UPPER_BODY)),
    (HIP, HIP + 1),
]


class Panel(NamedTuple):
    title: str
    draw: Callable[[Axes], object]  #: draws over the body


def render_stage_figure(stamped: StampedFrame, methods: Sequence[Method]) -> Figure:
    """Draw each method's stages for the nearest person, from this frame alone."""
    estimates = []
    panel_lists = []
    for method in methods:
        estimator = PoseEstimator(**{**method.settings, "track": False})
        if not estimator.estimate(stamped.frame, camera_pose=stamped.camera_pose):
            raise InputError(f"{method.name} finds nobody in this frame")
        estimates.append(estimator.fits[0])
        panel_lists.append(_build_panels(estimates[-1], estimator.settings))
    row_counts = [ceil(len(panels) / COLUMN_COUNT) for panels in panel_lists]
    figure = Figure((1.7 * COLUMN_COUNT, 2.3 * sum(row_counts)), constrained_layout=True)
    grid = figure.add_gridspec(sum(row_counts), COLUMN_COUNT)
    for method, estimate, panels, first_row in zip(methods, estimates, panel_lists, np.cumsum([0, *row_counts])):
        for index, panel in enumerate(panels, first_row * COLUMN_COUNT):
            axes = figure.add_subplot(grid[divmod(index, COLUMN_COUNT)])
            _draw_panel(axes, estimate, panel)
            if index % COLUMN_COUNT == 0:
                axes.set_ylabel(method.name.replace("$", r"\$"), fontweight="bold")
    return figure


def compute_geodesic_distances(graph: Graph) -> np.ndarray:
    """Return (V,) metres along the surface from the centre of mass; NaN for an unreachable vertex."""
    distances = np.full(len(graph.points), UNREACHED, np.float32)
    if len(distances):
        parents = np.empty(len(graph.points), np.int32)
        penalties = np.where(graph.neighbours[:, 3] < 0, distances, np.float32(0))  # excludes isolated vertices
        origin = find_nearest_vertex(graph.points, graph.points.mean(axis=0), penalties)
        dijkstra(graph.neighbours, graph.lengths, origin, distances, parents)
    return np.where(distances < UNREACHED, distances, np.nan)


def _build_panels(estimate: PoseEstimate, settings: Settings) -> list[Panel]:
    crop = estimate.crop
    votes = estimate.detection.votes
    joint_order = MIRROR if estimate.side_swap_logit > 0 else range(len(JOINTS))
    joint_names = [JOINTS[joint].replace("_", " ") for joint in joint_order]
    project = partial(_project_points, distance=crop.distance)
    if settings.method in ("hybrid", "votes"):
        graph = build_repaired_graph(crop, votes.parts, settings.edge_limit)
        stride = SIZE // len(votes.parts)
        bones = list(BONES)
        part_colours = np.where(votes.parts, votes.parts * 7 % 20, np.nan)  # neighbouring parts get distinct hues
        panels = [
            Panel("crop", lambda axes: axes.imshow(crop.image, "gray_r", vmin=60, vmax=220)),
            Panel("body parts", partial(_draw_overlay, part_colours, "tab20")),
            Panel("Hough peaks", partial(_draw_peaks, project(votes.peaks[..., :3]), votes.peaks[..., 3])),
        ]
    else:
        silhouette = Silhouette.from_crop(crop, estimate.mask)
        graph = build_silhouette_graph(silhouette, settings.edge_limit)
        stride = 1
        bones = _UPPER_BODY_BONES
        result = baselines.load_method(settings.method, settings.model).compute_heatmaps(silhouette, settings)
        panels = [
            Panel(joint_names[joint], partial(_draw_heatmap, heatmap))
            for joint, heatmap in zip(baselines.UPPER_BODY, result.heatmaps)
        ]
    if len(estimate.extrema.points):
        distance_image = np.full((SIZE // stride, SIZE // stride), np.nan)
        distance_image[graph.cells[:, 1] // stride, graph.cells[:, 0] // stride] = compute_geodesic_distances(graph)
        extrema = estimate.extrema.moved(crop.rotation.T)
        panels += [
            Panel("geodesic distance", partial(_draw_overlay, distance_image, "viridis")),
            Panel("assignment", partial(_draw_assignment, extrema, project(extrema.paths), joint_names)),
        ]
    return [*panels, Panel("result", partial(_draw_bones, project(estimate.joints @ crop.rotation), bones))]


def _project_points(points: np.ndarray, distance: float) -> np.ndarray:
    return project_to_cells(np.array(points, float).reshape(-1, 3), distance).reshape(*points.shape[:-1], 2)


def _draw_panel(axes: Axes, estimate: PoseEstimate, panel: Panel) -> None:
    """Draw the panel over the body in grey, undoing the crop's mirroring."""
    mask = estimate.mask
    axes.imshow(np.where(mask, estimate.crop.image, np.nan), "gray_r", vmin=40, vmax=260, alpha=0.55)
    panel.draw(axes)
    rows, columns = np.nonzero(mask if mask.any() else ~mask)
    x_limits = (columns.min() - 2 * _MARGIN_CELLS, columns.max() + 2 * _MARGIN_CELLS)
    y_limits = (rows.max() + _MARGIN_CELLS, rows.min() - _MARGIN_CELLS)
    axes.set(xlim=x_limits[::-1] if estimate.crop.mirrored else x_limits, ylim=y_limits, xticks=[], yticks=[])
    axes.set_title(panel.title, fontsize="medium")


def _draw_overlay(image: np.ndarray, colour_map: str, axes: Axes) -> None:
    """``image`` spans the crop, with an integer stride."""
    start = -SIZE / len(image) / 2
    axes.imshow(image, colour_map, extent=(start, start + SIZE, start + SIZE, start), interpolation="nearest")


def _draw_heatmap(heatmap: np.ndarray, axes: Axes) -> None:
    normalized = heatmap / max(heatmap.max(), 1e-20)
    axes.imshow(normalized, "turbo", alpha=np.minimum(2.5 * np.sqrt(normalized), 1), vmin=0, vmax=1)


def _draw_peaks(cells: np.ndarray, masses: np.ndarray, axes: Axes) -> None:
    """The area of a peak is proportional to its fraction of the joint's votes."""
    fractions = masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-9)
    columns, rows = cells.reshape(-1, 2).T
    axes.scatter(columns, rows, s=45 * fractions.ravel(), c=np.indices(fractions.shape)[0].ravel(), cmap="tab20")


def _draw_assignment(extrema: Extrema, paths: np.ndarray, joint_names: list[str], axes: Axes) -> None:
    for path, part, is_trusted in zip(paths, extrema.parts, extrema.trusted):
        axes.plot(*path.T, color="black", linewidth=1.2)
        axes.plot(*path[0], "o", color="tab:green" if is_trusted else "tab:red", markersize=5)
        if part >= 0:
            offset = (0, -10 if part == HIP else 5)  # the feet are often side by side
            axes.annotate(
                joint_names[part], path[0], offset, textcoords="offset points", ha="center", fontsize="x-small"
            )


def _draw_bones(cells: np.ndarray, bones: list[tuple[int, int]], axes: Axes) -> None:
    for bone in bones:
        axes.plot(*cells[list(bone)].T, "o-", color="tab:orange", linewidth=1.5, markersize=3)
