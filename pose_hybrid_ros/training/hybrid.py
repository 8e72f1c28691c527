"""The training recipes of the model that `hybrid` and `votes` share."""

from __future__ import annotations

from pathlib import Path

from ..model import Model
from .calibration import calibrate_confidence, calibrate_score
from .dataset import TrainingDataset
from .forests import train_joint_forest, train_proposal_forest
from .perceptrons import train_perceptrons
from .screening import train_screener
from .tuning import tune_model


def train(dataset: TrainingDataset, path: Path) -> None:
    """Train from nothing where there is a studio, and otherwise tune the shipped model to the user's frames."""
    if not dataset.studio:
        tune_model(Model.load(), dataset).save(path)
        return
    proposal_forest = train_proposal_forest(dataset)
    screener = train_screener(dataset, proposal_forest)
    model = train_perceptrons(dataset, proposal_forest, screener, train_joint_forest(dataset))
    calibrate_confidence(calibrate_score(model, dataset), dataset).save(path)
