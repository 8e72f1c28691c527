"""Training data and calibration for both papers' methods: silhouettes with the papers' ten joints."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from ..camera.crop import FAR, extract_crop, unproject_cells
from ..core.errors import InputError
from ..core.settings import Settings
from ..core.skeleton import JOINTS, MIRROR
from ..pose.baselines import UPPER_BODY
from ..pose.baselines.depth_lifter import DepthLifter, compute_confidence_feature
from ..pose.baselines.poselets import Poselets
from ..pose.baselines.reference import Reference
from ..pose.baselines.silhouette import UPPER_JOINT_COUNT, Silhouette, project_to_cells
from ..pose.parts import BACKGROUND
from ..synthesis.scene import LabelledFrame
from ..synthesis.scene_sampler import SceneConstraints
from .calibration import fit_logistic_regression
from .dataset import TrainingDataset
from .labels import label_parts, perturb_proposal, select_required_people, transform_to_crop
from .proposal_sampling import create_resampler

BaselineModel = TypeVar("BaselineModel", Reference, Poselets)

_VIEWS = ((4, 2.6), (15, 3.2), (30, 2.1))  # yaw from the camera in degrees, and distance in metres
#: The fraction of scenes with each constraint. Both papers are about upright people whose upper body is in view.
SCENE_MIXTURE = (
    *(
        (0.12, SceneConstraints(3, posture, yaw_deg, distance_m))
        for posture in ("standing", "moving")
        for yaw_deg, distance_m in _VIEWS
    ),
    (0.28, SceneConstraints(3)),
)
_CALIBRATION_SCENE_COUNT = 700
_CALIBRATION_REGULARIZATION = 0.005
_MIN_SILHOUETTE_CELLS = 150
_MAX_CORRECT_ERROR_M = 0.1
_UPPER_BODY_MIRROR = [UPPER_BODY.index(MIRROR[joint]) for joint in UPPER_BODY]


class UpperBodies(NamedTuple):
    images: np.ndarray  #: (I, SIZE, SIZE) uint8 silhouettes
    distances: np.ndarray  #: (I,) metres
    joints: np.ndarray  #: (I, 10, 3) metres in the crop; NaN where unlabelled

    def iterate_examples(self) -> Iterator[tuple[Silhouette, np.ndarray]]:
        for image, distance, joints in zip(self.images, self.distances, self.joints):
            yield Silhouette(image.astype(np.int16), float(distance)), joints

    def project_joints(self) -> np.ndarray:
        """Return the (I, 10, 2) column and row of the joints."""
        return np.array([project_to_cells(joints, distance) for distance, joints in zip(self.distances, self.joints)])

    def append_mirrored(self) -> UpperBodies:
        """Return these examples followed by their mirror images."""
        return UpperBodies(
            images=np.concatenate([self.images, self.images[..., ::-1]]),
            distances=np.tile(self.distances, 2),
            joints=np.concatenate([self.joints, self.joints[:, _UPPER_BODY_MIRROR] * (-1, 1, 1)]),
        )


def collect_upper_bodies(
    dataset: TrainingDataset, stream_name: str, scene_count: int, is_held_out: bool = False
) -> UpperBodies:
    """``stream_name`` selects the random scenes."""
    batches = []
    for index, (fraction, constraints) in enumerate(SCENE_MIXTURE, 1):
        batch_name = f"people for {stream_name}, {index} of {len(SCENE_MIXTURE)}"
        count = round(fraction * scene_count)
        batches.append(dataset.collect_examples(batch_name, extract_examples, count, constraints, is_held_out))
    bodies = UpperBodies._make(map(np.concatenate, zip(*batches)))
    for joint, is_labelled in zip(UPPER_BODY, np.isfinite(bodies.joints).any(axis=(0, 2))):
        if not is_labelled:
            joint_kind = JOINTS[joint].split("_")[-1]
            raise InputError(f"the papers' methods need labels for the {joint_kind}; no frame has one")
    return bodies


def extract_examples(frame: LabelledFrame, rng: np.random.Generator) -> list[tuple]:
    """Return each person's image, distance and joints. The mask is the depth around the labelled skeleton."""
    resampler = create_resampler(frame)
    examples = []
    for person in select_required_people(frame):
        crop = extract_crop(resampler, perturb_proposal(person, rng), frame.up)
        joints = transform_to_crop(person, crop)[0]
        mask = crop.image < FAR
        cells = np.argwhere(mask)[:, ::-1].astype(np.int32, order="C")
        mask[mask] = label_parts(unproject_cells(crop.image, crop.distance, cells), joints) != BACKGROUND
        silhouette = Silhouette.from_crop(crop, mask)
        if np.count_nonzero(silhouette.mask) >= _MIN_SILHOUETTE_CELLS:
            examples.append((silhouette.image.astype(np.uint8), silhouette.distance, joints[UPPER_BODY]))
    return examples


def grow_trees(grow: Callable[..., Any], jobs: Sequence[tuple], dataset: TrainingDataset) -> list[Any]:
    """Call ``grow`` with each job's arguments, in threads so that they share the images."""
    pending = Parallel(dataset.jobs, prefer="threads", return_as="generator")(delayed(grow)(*job) for job in jobs)
    return list(tqdm(pending, "trees", len(jobs), disable=None))


def fit_depth_lifter(bodies: UpperBodies) -> DepthLifter:
    """Return a lifter with each joint's median depth behind the surface, and no calibration."""
    lifter = DepthLifter(np.zeros(UPPER_JOINT_COUNT), np.zeros((2, UPPER_JOINT_COUNT, 2)))
    insets_m = []
    for silhouette, joints in bodies.iterate_examples():
        cells = np.nan_to_num(project_to_cells(joints, silhouette.distance))
        insets_m.append(joints[:, 2] - lifter.lift_cells(silhouette, cells)[UPPER_BODY, 2])
    return lifter._replace(insets_m=np.nanmedian(insets_m, axis=0))


def calibrate_confidence(model: BaselineModel, dataset: TrainingDataset, last_step_setting: str) -> BaselineModel:
    """Fit the confidence on held-out bodies, with the boolean setting ``last_step_setting`` off and on."""
    bodies = collect_upper_bodies(dataset, "calibration", _CALIBRATION_SCENE_COUNT, is_held_out=True)
    calibration = []
    for is_enabled in (False, True):
        keywords: dict[str, Any] = {last_step_setting: is_enabled}
        settings = Settings(**keywords)
        features = []
        errors_m = []
        for silhouette, joints in bodies.iterate_examples():
            result = model.compute_heatmaps(silhouette, settings)
            estimates = model.lifter.lift_cells(silhouette, result.cells)[UPPER_BODY]
            features.append(compute_confidence_feature(result.support))
            errors_m.append(np.linalg.norm(estimates - joints, axis=1))
        calibration.append(list(map(fit_confidence, np.transpose(features), np.transpose(errors_m))))
    return model._replace(lifter=model.lifter._replace(calibration=np.array(calibration)))


def fit_confidence(features: np.ndarray, errors_m: np.ndarray) -> np.ndarray:
    """Return the gain and bias of the logit that a joint is correct. NaN errors are ignored."""
    is_labelled = np.isfinite(errors_m)
    inputs = np.column_stack([features, np.ones(len(errors_m))])
    is_correct = errors_m[is_labelled] < _MAX_CORRECT_ERROR_M
    return fit_logistic_regression(inputs[is_labelled], is_correct, np.zeros(2), _CALIBRATION_REGULARIZATION)
