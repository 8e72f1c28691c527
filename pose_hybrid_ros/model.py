"""The learnt parameters of the methods ``hybrid`` and ``votes``, and their file."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .core.archive import get_validated_array, read_archive, write_archive
from .core.errors import InputError
from .core.skeleton import N_JOINTS
from .detection import screening
from .detection.screening import Screener, ScreeningView
from .pose import arm_selection, person_score, refine, votes
from .pose.parts import N_PARTS
from .predictors.mlp import Network
from .predictors.voting import VotingForest

SHIPPED_DIRECTORY = Path(__file__).parent / "models"
_KIND = "hybrid"
_FORMAT = 2
REFINEMENT_STAGE_COUNT = 2
_MAX_LABEL_OFFSET_M = 1.0
#: For each part of a model, its key in the file or the prefix of its keys.
_KEYS = {
    "proposal_forest": "finder",
    "screening_network": "screen",
    "screening_view": "screen_view",
    "joint_forest": "forest",
    "refinement_networks": "body",
    "arm_network": "arm",
    "correction_network": "correction",
    "label_offsets": "label_offsets",
    "confidence_calibration": "calibration",
    "score_weights": "verdict",
}


class Model(NamedTuple):
    """Format 2 adds the screening view and the two fields that tuning sets."""

    proposal_forest: VotingForest
    screening_network: Screener
    joint_forest: VotingForest
    refinement_networks: tuple[Network, ...]  #: applied in turn
    arm_network: Network
    #: (2, 17) float64: the gain and the bias that calibrate each joint's logit
    confidence_calibration: np.ndarray = np.array([np.ones(N_JOINTS), np.zeros(N_JOINTS)])
    #: float64: the weights of the score features in the logit of a person
    score_weights: np.ndarray = np.eye(person_score.FEATURE_COUNT)[person_score.NETWORK_LOGIT]
    correction_network: Network | None = None  #: moves the joints after arm selection
    #: (17, 3) metres along the torso's axes, from each fitted joint to where the user's labels put it
    label_offsets: np.ndarray | None = None

    def save(self, path: Path) -> None:
        arrays = {
            _KEYS["confidence_calibration"]: self.confidence_calibration,
            _KEYS["score_weights"]: self.score_weights,
            _KEYS["screening_view"]: np.array(self.screening_network.view),
            **self.proposal_forest.to_arrays(_KEYS["proposal_forest"]),
            **self.screening_network.network.to_arrays(_KEYS["screening_network"]),
            **self.joint_forest.to_arrays(_KEYS["joint_forest"]),
            **self.arm_network.to_arrays(_KEYS["arm_network"]),
        }
        for index, network in enumerate(self.refinement_networks):
            arrays |= network.to_arrays(f"{_KEYS['refinement_networks']}{index}")
        if self.correction_network:
            arrays |= self.correction_network.to_arrays(_KEYS["correction_network"])
        if self.label_offsets is not None:
            arrays[_KEYS["label_offsets"]] = self.label_offsets
        write_archive(path, _KIND, arrays, _FORMAT)

    @classmethod
    def load(cls, path: Path | str = "") -> Model:
        """Read a file, or the shipped model. Every array is validated, since the kernels check no bounds."""
        if not path:
            return _load_shipped_model()
        arrays = read_archive(Path(path).expanduser(), _KIND, _FORMAT)
        refinement_keys = [f"{_KEYS['refinement_networks']}{index}" for index in range(REFINEMENT_STAGE_COUNT)]
        correction_key = _KEYS["correction_network"]
        has_correction = any(key.startswith(correction_key) for key in arrays)
        return cls(
            proposal_forest=VotingForest.from_arrays(arrays, _KEYS["proposal_forest"], 2, N_JOINTS, N_PARTS),
            screening_network=_read_screener(arrays),
            joint_forest=VotingForest.from_arrays(
                arrays, _KEYS["joint_forest"], votes.VOTES_PER_LEAF, N_JOINTS, N_PARTS
            ),
            refinement_networks=tuple(_read_refinement_network(arrays, key) for key in refinement_keys),
            arm_network=Network.from_arrays(
                arrays, _KEYS["arm_network"], arm_selection.INPUT_COUNT, arm_selection.OUTPUT_COUNT
            ),
            correction_network=_read_refinement_network(arrays, correction_key) if has_correction else None,
            label_offsets=_read_label_offsets(arrays),
            confidence_calibration=get_validated_array(
                arrays, _KEYS["confidence_calibration"], np.float64, 2, N_JOINTS
            ),
            score_weights=get_validated_array(arrays, _KEYS["score_weights"], np.float64, person_score.FEATURE_COUNT),
        )


def _read_screener(arrays: Mapping[str, np.ndarray]) -> Screener:
    network = Network.from_arrays(arrays, _KEYS["screening_network"], screening.INPUT_COUNT, screening.OUTPUT_COUNT)
    key = _KEYS["screening_view"]
    if arrays["format"].item() == 1:
        return Screener(network, screening.UPPER_BODY_VIEW)
    cell_m, centre_fraction = get_validated_array(arrays, key, np.float64, 2).tolist()
    if not (0.01 <= cell_m <= 0.2 and 0 <= centre_fraction <= 1):
        raise InputError(f"invalid model: {key} is {[cell_m, centre_fraction]}, expected 0.01 to 0.2 and 0 to 1")
    return Screener(network, ScreeningView(cell_m, centre_fraction))


def _read_refinement_network(arrays: Mapping[str, np.ndarray], key: str) -> Network:
    return Network.from_arrays(arrays, key, refine.INPUT_COUNT, refine.OUTPUT_COUNT)


def _read_label_offsets(arrays: Mapping[str, np.ndarray]) -> np.ndarray | None:
    key = _KEYS["label_offsets"]
    if key not in arrays:
        return None
    offsets = get_validated_array(arrays, key, np.float64, N_JOINTS, 3)
    if np.abs(offsets).max() > _MAX_LABEL_OFFSET_M:
        raise InputError(f"invalid model: {key} has a value above {_MAX_LABEL_OFFSET_M} m")
    return offsets


@lru_cache(maxsize=1)
def _load_shipped_model() -> Model:
    return Model.load(SHIPPED_DIRECTORY / "forest.npz")
