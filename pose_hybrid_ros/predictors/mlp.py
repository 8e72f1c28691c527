"""A small multilayer perceptron with 8-bit weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.archive import get_validated_array
from ..core.errors import InputError
from ..core.jit import kernel

OUTPUT_UNIT_M = 0.1  #: metres in one unit of an output that moves a joint

#: For each field of ``Network``, its key in a model file and its type.
_STORED_FIELDS = {
    "sizes": ("sizes", np.int32),
    "weights": ("weights", np.int8),
    "weight_scales": ("steps", np.float32),
    "biases": ("biases", np.float32),
}


class Network(NamedTuple):
    """Rectified linear layers, the last one linear. Weights are bytes, since loading them takes most of the time."""

    sizes: np.ndarray  #: (layers + 1,) int32
    weights: np.ndarray  #: int8; for each layer in turn (inputs, outputs)
    weight_scales: np.ndarray  #: float32; for each layer and input, the value of a weight of 1
    biases: np.ndarray  #: float32; for each layer and output

    @classmethod
    def from_layers(cls, layers: Sequence[np.ndarray]) -> Network:
        """Quantise ``layers``, each (inputs + 1, outputs) with the biases in the last row."""
        scales = [np.maximum(np.abs(layer[:-1]).max(axis=1), 1e-6) / 127 for layer in layers]
        weights = [np.rint(layer[:-1] / scale[:, None]).ravel() for layer, scale in zip(layers, scales)]
        return cls(
            sizes=np.array([len(scales[0]), *(layer.shape[1] for layer in layers)], np.int32),
            weights=np.concatenate(weights).astype(np.int8),
            weight_scales=np.concatenate(scales).astype(np.float32),
            biases=np.concatenate([layer[-1] for layer in layers]).astype(np.float32),
        )

    def to_layers(self) -> list[np.ndarray]:
        """Return the layers as ``from_layers`` takes them."""
        input_counts = self.sizes[:-1]
        output_counts = self.sizes[1:]
        weights = np.split(self.weights, np.cumsum(input_counts * output_counts)[:-1])
        scales = np.split(self.weight_scales, np.cumsum(input_counts)[:-1])
        biases = np.split(self.biases, np.cumsum(output_counts)[:-1])
        return [np.vstack([w.reshape(len(s), -1) * s[:, None], b]) for w, s, b in zip(weights, scales, biases)]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Map (N, inputs) float32 to (N, outputs)."""
        return _run_layers(self.sizes, self.weights, self.weight_scales, self.biases, inputs)

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.{key}": getattr(self, field) for field, (key, _) in _STORED_FIELDS.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str, input_count: int, output_count: int) -> Network:
        network = cls(
            **{
                field: get_validated_array(arrays, f"{name}.{key}", dtype, None)
                for field, (key, dtype) in _STORED_FIELDS.items()
            }
        )
        sizes = network.sizes.tolist()
        if min(sizes) < 1 or (sizes[0], sizes[-1]) != (input_count, output_count):
            raise InputError(
                f"invalid model: {name}.sizes is {sizes[:16]}, expected {input_count} inputs and {output_count} outputs"
            )
        lengths = [len(network.weights), len(network.weight_scales), len(network.biases)]
        expected = [sum(a * b for a, b in zip(sizes, sizes[1:])), sum(sizes[:-1]), sum(sizes[1:])]
        if lengths != expected:
            raise InputError(f"invalid model: {name} has {lengths} weights, scales and biases, expected {expected}")
        return network


def sigmoid(logits: np.ndarray | float) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


@kernel
def _run_layers(
    sizes: np.ndarray, weights: np.ndarray, scales: np.ndarray, biases: np.ndarray, inputs: np.ndarray
) -> np.ndarray:
    """BLAS is slower here: at these sizes its threads cost more than they gain, and it cannot skip zero inputs."""
    f4 = np.float32
    for layer in range(len(sizes) - 1):
        input_count = sizes[layer]
        output_count = sizes[layer + 1]
        outputs = np.empty((len(inputs), output_count), np.float32)
        row_starts = np.empty(input_count + 4, np.int64)
        values = np.empty(input_count + 4, np.float32)
        for example in range(len(inputs)):
            active_count = 0
            for i in range(input_count):
                row_starts[active_count] = i * output_count
                values[active_count] = inputs[example, i] * scales[i]
                active_count += (inputs[example, i] > 0) | ((layer == 0) & (inputs[example, i] != 0))
            for i in range(active_count, active_count + 4):
                row_starts[i] = 0
                values[i] = 0
            sums = outputs[example]
            for j in range(output_count):
                sums[j] = biases[j]
            for i in range(0, active_count, 4):
                row0, row1 = weights[row_starts[i] :], weights[row_starts[i + 1] :]
                row2, row3 = weights[row_starts[i + 2] :], weights[row_starts[i + 3] :]
                value0, value1, value2, value3 = values[i], values[i + 1], values[i + 2], values[i + 3]
                for j in range(output_count):
                    sums[j] += value0 * f4(row0[j]) + value1 * f4(row1[j]) + value2 * f4(row2[j]) + value3 * f4(row3[j])
        weights = weights[input_count * output_count :]
        scales = scales[input_count:]
        biases = biases[output_count:]
        inputs = outputs
    return inputs
