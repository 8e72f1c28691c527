import numpy as np
import pytest

from pose_hybrid_ros.predictors.mlp import Network


@pytest.mark.parametrize("seed", range(5))
def test_a_perceptron_agrees_with_numpy(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 70, 4).astype(np.int32)
    layers = [rng.normal(0, 0.3, (height + 1, width)) for height, width in zip(sizes, sizes[1:])]
    network = Network.from_layers(layers)
    assert all(np.abs(stored - layer).max() < 0.006 for stored, layer in zip(network.to_layers(), layers, strict=True))
    inputs = values = rng.normal(size=(rng.integers(1, 12), sizes[0])).astype(np.float32)
    for layer in network.to_layers():
        outputs = values @ layer[:-1] + layer[-1]
        values = np.maximum(outputs, 0)
    np.testing.assert_allclose(network(inputs), outputs, atol=1e-4)


def test_a_perceptron_is_stored_under_the_keys_of_format_1():
    arrays = Network.from_layers([np.ones((3, 2))]).to_arrays("arm")
    assert set(arrays) == {"arm.sizes", "arm.weights", "arm.steps", "arm.biases"}
