import logging

import numpy as np
import pytest

from pose_hybrid_ros.predictors.mlp import sigmoid
from pose_hybrid_ros.training.optimizer import (
    TrainingExamples,
    backpropagate,
    create_network,
    quantise_inputs,
    train_network,
)


def test_a_network_settles_on_the_likelier_of_two_corrections_and_predicts_its_probability(caplog):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(20_000, 4)).astype(np.float32)
    corrections = (inputs[:, :3] + 8 * (rng.random((20_000, 1)) < 0.25))[:, None].astype(np.float32)
    examples = TrainingExamples(quantise_inputs(inputs), corrections, np.float32(inputs[:, 3:] > 0))
    with caplog.at_level(logging.INFO, "pose_hybrid_ros"):
        network = train_network(create_network((4, 48, 5), rng), examples, 40, rng, "test", learning_rate_scale=5)
    outputs = network(inputs)
    assert np.median(np.abs(outputs[:, :3] - inputs[:, :3])) < 0.08
    assert np.mean(sigmoid(outputs[:, 3])) == pytest.approx(0.75, abs=0.04)
    assert np.mean((outputs[:, 4] > 0) == (inputs[:, 3] > 0)) > 0.97
    _, initial_loss, final_loss, held_out_loss = caplog.records[-1].args
    assert max(final_loss, held_out_loss) < 0.8 * initial_loss


@pytest.mark.parametrize("seed", range(3))
def test_gradients_agree_with_finite_differences(seed):
    rng = np.random.default_rng(seed)
    layers = [rng.normal(0, 0.5, shape).astype(np.float32) for shape in ((6, 7), (8, 10))]
    inputs = rng.normal(size=(4, 5)).astype(np.float32)
    corrections = rng.normal(0, 3, (4, 2, 3)).astype(np.float32)
    labels = rng.random((4, 2)).astype(np.float32)
    corrections[0, 1] = labels[1, 0] = np.nan
    gradients = [np.zeros_like(layer) for layer in layers]
    backpropagate(layers, inputs, corrections, labels, gradients)
    unused = [np.zeros_like(layer) for layer in layers]
    for layer, gradient in zip(layers, gradients):
        for index in np.ndindex(layer.shape):
            losses = []
            for step in (1e-3, -2e-3):
                layer[index] += step
                losses.append(backpropagate(layers, inputs, corrections, labels, unused))
            layer[index] += 1e-3
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-3, abs=0.02)
