"""Perceptrons with known outputs, for testing the stages around them."""

import numpy as np

from pose_hybrid_ros.predictors.mlp import Network


def create_linear_network(input_count, biases, weights=()):
    """Return a network whose outputs are ``biases``, plus each (input, output, weight) of ``weights``."""
    layer = np.zeros((input_count + 1, len(biases)))
    layer[-1] = biases
    for input_index, output_index, weight in weights:
        layer[input_index, output_index] = weight
    return Network.from_layers([layer])
