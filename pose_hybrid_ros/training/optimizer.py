"""Gradient descent on a perceptron that corrects joints, rates them, and answers binary questions."""

from __future__ import annotations

import logging
import math
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ..core.interrupts import raise_if_interrupted
from ..core.jit import kernel
from ..predictors.mlp import Network

_LOGGER = logging.getLogger(__name__)
_QUANTISATION_STEPS = 40  # of a stored input, in one unit
_BATCH_SIZE = 512
_LEARNING_RATE = 1.6e-3
_WEIGHT_DECAY = 0.06
_WARM_UP_STEPS = 150
_MIN_STEP_COUNT = 60
_VALIDATION_FRACTION = 0.02  # of the examples, from the end
_MAX_VALIDATION_COUNT = 10_000
_QUADRATIC_BELOW = 0.2  # errors, in output units
_LOGARITHMIC_ABOVE = 3.0


class TrainingExamples(NamedTuple):
    """The outputs are the corrections, then whether each is within 1 unit (if there are enough), then the labels."""

    inputs: np.ndarray  #: (N, inputs) int8, from ``quantise_inputs``
    corrections: np.ndarray  #: (N, J, 3) float32; NaN where unknown
    labels: np.ndarray  #: (N, L) float32 from 0 to 1; NaN where unknown


@kernel
def quantise_inputs(inputs: np.ndarray) -> np.ndarray:
    """Return (N, inputs) float32 values in a quarter of the memory."""
    quantised = np.empty(inputs.shape, np.int8)
    for n in range(len(inputs)):
        for i in range(inputs.shape[1]):
            quantised[n, i] = min(max(np.rint(inputs[n, i] * _QUANTISATION_STEPS), -127), 127)
    return quantised


def create_network(sizes: tuple[int, ...], rng: np.random.Generator) -> Network:
    """Return a network with random hidden layers, whose outputs are all 0."""
    layers = [np.zeros((input_count + 1, output_count)) for input_count, output_count in zip(sizes, sizes[1:])]
    for layer in layers[:-1]:
        layer[:-1] = rng.normal(0, math.sqrt(1.5 / len(layer)), layer[:-1].shape)
    return Network.from_layers(layers)


def predict_outputs(network: Network, inputs: np.ndarray) -> np.ndarray:
    """Return the outputs for many quantised inputs."""
    layers = network.to_layers()
    batches = (inputs[i : i + 4096] * np.float32(1 / _QUANTISATION_STEPS) for i in range(0, len(inputs), 4096))
    return np.concatenate([_compute_activations(layers, batch)[-1] for batch in batches])


def train_network(
    initial: Network,
    examples: TrainingExamples,
    epoch_count: float,
    rng: np.random.Generator,
    name: str,
    learning_rate_scale: float = 1.0,
) -> Network:
    """Run AdamW with a linear warm-up and decay, and log the loss on the training and the validation examples."""
    weights, layers = _flatten_layers(initial.to_layers())
    gradients, layer_gradients = _flatten_layers(initial.to_layers())
    moments = np.zeros((2, len(weights)), np.float32)
    validation_count = min(int(_VALIDATION_FRACTION * len(examples.inputs)), _MAX_VALIDATION_COUNT)
    training_count = len(examples.inputs) - validation_count
    mean = examples.inputs[:: training_count // 5000 + 1].mean(axis=0, dtype=np.float32) / _QUANTISATION_STEPS
    layers[0][-1] += mean @ layers[0][:-1]  # centred inputs converge much faster

    def evaluate(indices: np.ndarray) -> float:
        inputs = _dequantise_inputs(examples.inputs, indices, mean)
        loss = backpropagate(layers, inputs, examples.corrections[indices], examples.labels[indices], layer_gradients)
        return loss / max(len(indices), 1)

    step_count = max(round(epoch_count * training_count / _BATCH_SIZE), _MIN_STEP_COUNT)
    order = np.concatenate(
        [rng.permutation(training_count) for _ in range(step_count * _BATCH_SIZE // training_count + 1)]
    )
    losses = []
    for step in tqdm(range(step_count), name, disable=None):
        raise_if_interrupted()
        losses.append(evaluate(order[step * _BATCH_SIZE : (step + 1) * _BATCH_SIZE]))
        schedule = min((step + 1) / _WARM_UP_STEPS, 1) * (1 - step / step_count)
        _apply_adam(weights, gradients, moments, learning_rate_scale * _LEARNING_RATE * schedule, step + 1)
    validation_loss = evaluate(np.arange(training_count, len(examples.inputs)))
    _LOGGER.info("%s: loss from %.3f to %.3f; held out: %.3f", name, losses[0], np.mean(losses[-20:]), validation_loss)
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network.from_layers(layers)


def backpropagate(
    layers: list[np.ndarray],
    inputs: np.ndarray,
    corrections: np.ndarray,
    labels: np.ndarray,
    gradients: list[np.ndarray],
) -> float:
    """Return the summed loss of a batch, and write its gradient for each of the ``layers`` to ``gradients``."""
    activations = _compute_activations(layers, inputs)
    loss, gradient = _compute_loss(activations.pop(), corrections, labels)
    for layer, layer_gradient in zip(layers[::-1], gradients[::-1]):
        layer_inputs = activations.pop()
        np.matmul(layer_inputs.T, gradient, out=layer_gradient[:-1])
        gradient.sum(axis=0, out=layer_gradient[-1])
        if activations:
            gradient = gradient @ layer[:-1].T
            gradient *= layer_inputs > 0
    return loss


def _flatten_layers(layers: list[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return all weights in one array, and the layers as views of it."""
    flat = np.concatenate([layer.ravel() for layer in layers])
    pieces = np.split(flat, np.cumsum([layer.size for layer in layers])[:-1])
    return flat, [piece.reshape(layer.shape) for piece, layer in zip(pieces, layers)]


def _compute_activations(layers: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
    activations = [inputs]
    for layer in layers:
        outputs = activations[-1] @ layer[:-1]
        outputs += layer[-1]
        activations.append(outputs if layer is layers[-1] else np.maximum(outputs, 0, out=outputs))
    return activations


@kernel
def _dequantise_inputs(inputs: np.ndarray, indices: np.ndarray, mean: np.ndarray) -> np.ndarray:
    values = np.empty((len(indices), inputs.shape[1]), np.float32)
    for n in range(len(indices)):
        row = inputs[indices[n]]
        for i in range(len(row)):
            values[n, i] = np.float32(row[i]) * np.float32(1 / _QUANTISATION_STEPS) - mean[i]
    return values


@kernel
def _compute_cross_entropy(logit: float, label: float) -> tuple[float, float]:
    """Return the loss and its derivative by ``logit``."""
    return np.logaddexp(0.0, logit) - logit * label, 1 / (1 + np.exp(-logit)) - label


@kernel
def _compute_loss(outputs: np.ndarray, corrections: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the summed loss and its gradient.

    A correction's loss is concave for large errors, so that it settles on one mode and not between two.
    """
    gradient = np.zeros(outputs.shape, np.float32)
    joint_count = corrections.shape[1]
    first_label = outputs.shape[1] - labels.shape[1]
    label_weight = 1 + joint_count / 2
    loss = 0.0
    for n in range(len(outputs)):
        for j in range(joint_count):
            if np.isnan(corrections[n, j, 0]):
                continue
            squared_error = 0.0
            for k in range(3):
                squared_error += (outputs[n, 3 * j + k] - corrections[n, j, k]) ** 2
            error = np.sqrt(squared_error + _QUADRATIC_BELOW**2)
            loss += _LOGARITHMIC_ABOVE * np.log1p(error / _LOGARITHMIC_ABOVE)
            slope = 1 / (error * (1 + error / _LOGARITHMIC_ABOVE))
            for k in range(3):
                gradient[n, 3 * j + k] = (outputs[n, 3 * j + k] - corrections[n, j, k]) * slope
            if first_label > 3 * joint_count:
                index = 3 * joint_count + j
                value, gradient[n, index] = _compute_cross_entropy(outputs[n, index], np.float32(squared_error < 1))
                loss += value
        for i in range(labels.shape[1]):
            if not np.isnan(labels[n, i]):
                value, derivative = _compute_cross_entropy(outputs[n, first_label + i], labels[n, i])
                loss += label_weight * value
                gradient[n, first_label + i] = label_weight * derivative
    return loss, gradient


@kernel
def _apply_adam(weights: np.ndarray, gradients: np.ndarray, moments: np.ndarray, rate: float, step: int) -> None:
    f4 = np.float32
    means, squares = moments[0], moments[1]
    step_size = f4(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    decay = f4(1 - rate * _WEIGHT_DECAY)
    for i in range(len(weights)):
        gradient = gradients[i] + f4(1e-12)  # keeps the moments of an inactive unit from slow denormal numbers
        means[i] += f4(0.1) * (gradient - means[i])
        squares[i] += f4(0.01) * (gradient * gradient - squares[i])
        weights[i] = weights[i] * decay - step_size * means[i] / (np.sqrt(squares[i]) + f4(1e-4))
