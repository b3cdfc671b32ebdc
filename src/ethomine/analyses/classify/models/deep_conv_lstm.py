"""DeepConvLSTM (Ordóñez and Roggen 2016), in JAX. It reads a window's raw samples.

Four convolutions of 64 filters, each 5 samples long and shared by all channels, feed two LSTM
layers of 128 cells. A softmax on the last step gives the behaviour.
"""

import os

import jax
import jax.numpy as jnp
import numpy as np
import optax

from ethomine.analyses.classify.features.windows import SAMPLES_PER_WINDOW, FeatureMatrix
from ethomine.analyses.classify.models.classifier import ModelArrays, TrainingOptions, TrainingSet
from ethomine.analyses.classify.models.scaling import fit_scaler, standardise_features
from ethomine.core.geometry import Floats

# XLA sizes its pool of threads by this when it first computes. Folds run in parallel instead.
os.environ.setdefault("PJRT_NPROC", "1")

CONVOLUTION_COUNT, FILTER_COUNT, KERNEL_SIZE = 4, 64, 5
LSTM_COUNT, CELL_COUNT = 2, 128
BATCH_SIZE, LEARNING_RATE, DROPOUT = 100, 0.001, 0.5

LayerWeights = dict[str, jax.Array]
_OPTIMISER = optax.rmsprop(LEARNING_RATE, decay=0.9)


def initialise_weights(
    channel_count: int, class_count: int, rng: np.random.Generator
) -> ModelArrays:
    """Draw variance-preserving weights. The last row of each layer is its bias."""
    shapes = {
        f"convolution{n}": (KERNEL_SIZE * (FILTER_COUNT if n else 1), FILTER_COUNT)
        for n in range(CONVOLUTION_COUNT)
    }
    shapes |= {
        f"lstm{n}": (CELL_COUNT if n else FILTER_COUNT * channel_count, 4 * CELL_COUNT)
        for n in range(LSTM_COUNT)
    }
    shapes |= {f"memory{n}": (CELL_COUNT, 4 * CELL_COUNT) for n in range(LSTM_COUNT)}
    shapes["softmax"] = (CELL_COUNT, class_count)
    weights = {}
    for name, (fan_in, fan_out) in shapes.items():
        sd = np.sqrt((2 if name.startswith("convolution") else 1) / fan_in)
        matrix = rng.normal(0, sd, (fan_in, fan_out))
        weights[name] = np.vstack([matrix, np.zeros(fan_out)]).astype(np.float32)
    return weights


def _apply_dense(layer: jax.Array, inputs: jax.Array) -> jax.Array:
    return inputs @ layer[:-1] + layer[-1]


def _apply_dropout(inputs: jax.Array, key: jax.Array | None, layer: int) -> jax.Array:
    if key is None:
        return inputs
    mask = jax.random.bernoulli(jax.random.fold_in(key, layer), 1 - DROPOUT, inputs.shape)
    return inputs * mask / (1 - DROPOUT)


def _apply_lstm(layer: jax.Array, recurrent: jax.Array, inputs: jax.Array) -> jax.Array:
    """Run over steps × windows × inputs. The forget gate has a bias of 1."""
    State = tuple[jax.Array, jax.Array]

    def advance_cell(state: State, projected: jax.Array) -> tuple[State, jax.Array]:
        gates = jnp.split(projected + _apply_dense(recurrent, state[0]), 4, axis=-1)
        input_gate, forget_gate = jax.nn.sigmoid(gates[0]), jax.nn.sigmoid(gates[1] + 1)
        cell = forget_gate * state[1] + input_gate * jnp.tanh(gates[3])
        output = jax.nn.sigmoid(gates[2]) * jnp.tanh(cell)
        return (output, cell), output

    zeros = jnp.zeros((inputs.shape[1], CELL_COUNT))
    return jax.lax.scan(advance_cell, (zeros, zeros), _apply_dense(layer, inputs))[1]


@jax.jit
def run_network(
    weights: LayerWeights, samples: jax.Array, key: jax.Array | None = None
) -> jax.Array:
    """Return the logits of windows × channels × samples; with a `key`, under dropout."""
    hidden = samples.transpose(2, 0, 1)[..., None]
    for n in range(CONVOLUTION_COUNT):
        step_count = len(hidden) - KERNEL_SIZE + 1
        patches = jnp.concatenate([hidden[i : i + step_count] for i in range(KERNEL_SIZE)], axis=-1)
        hidden = jax.nn.relu(_apply_dense(weights[f"convolution{n}"], patches))
    hidden = hidden.reshape(*hidden.shape[:2], -1)
    for n in range(LSTM_COUNT):
        hidden = _apply_dropout(hidden, key, n)
        hidden = _apply_lstm(weights[f"lstm{n}"], weights[f"memory{n}"], hidden)
    return _apply_dense(weights["softmax"], _apply_dropout(hidden[-1], key, LSTM_COUNT))


@jax.jit
def _train_batch(
    weights: LayerWeights, state: optax.OptState, batch: tuple[jax.Array, ...], key: jax.Array
) -> tuple[LayerWeights, optax.OptState]:
    samples, labels, sample_weights = batch

    def compute_loss(weights: LayerWeights) -> jax.Array:
        logits = run_network(weights, samples, key)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
        return (sample_weights * losses).mean()

    updates, state = _OPTIMISER.update(jax.grad(compute_loss)(weights), state)
    return optax.apply_updates(weights, updates), state


def _reshape_by_channel(values: FeatureMatrix) -> FeatureMatrix:
    """Return all samples × channels. Features hold each channel's samples side by side."""
    samples = values.reshape(len(values), -1, SAMPLES_PER_WINDOW).transpose(0, 2, 1)
    return samples.reshape(-1, samples.shape[2])


def _prepare_samples(parameters: ModelArrays, values: FeatureMatrix) -> FeatureMatrix:
    scaled = standardise_features(parameters, _reshape_by_channel(values))
    return scaled.reshape(len(values), SAMPLES_PER_WINDOW, -1).transpose(0, 2, 1)


def _extract_weights(parameters: ModelArrays) -> LayerWeights:
    return {k: jnp.asarray(v) for k, v in parameters.items() if k not in ("centre", "spread")}


def _split_batches(rows: np.ndarray) -> np.ndarray:
    """Pad the last batch with the first rows, so that one compiled shape serves all."""
    return np.resize(rows, (-(-len(rows) // BATCH_SIZE), BATCH_SIZE))


def fit_parameters(data: TrainingSet, options: TrainingOptions) -> ModelArrays:
    """Minimise the weighted cross-entropy by RMSProp."""
    scaler = fit_scaler(_reshape_by_channel(data.values))
    samples, sample_weights = (
        _prepare_samples(scaler, data.values),
        data.compute_weights(options.balance),
    )
    rng = np.random.default_rng(options.seed)
    weights = _extract_weights(initialise_weights(samples.shape[1], data.class_count, rng))
    state = _OPTIMISER.init(weights)
    for _ in range(options.epochs):
        for rows in _split_batches(rng.permutation(len(samples))):
            key = jax.random.key(rng.integers(2**31))
            batch = (samples[rows], data.labels[rows], sample_weights[rows])
            weights, state = jax.block_until_ready(_train_batch(weights, state, batch, key))
    return scaler | {name: np.asarray(layer) for name, layer in weights.items()}


def compute_logits(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the logits."""
    weights, samples = _extract_weights(parameters), _prepare_samples(parameters, values)
    logits = [
        np.asarray(run_network(weights, samples[rows]))
        for rows in _split_batches(np.arange(len(values)))
    ]
    return np.concatenate(logits)[: len(values)].astype(np.float64)


def compute_importance(parameters: ModelArrays, values: FeatureMatrix) -> Floats:
    """Return the mean absolute gradient of the top logit, over evenly spaced windows."""
    weights = _extract_weights(parameters)
    rows = np.linspace(0, len(values) - 1, BATCH_SIZE).astype(int)
    samples = _prepare_samples(parameters, values[rows])
    gradients = jax.grad(lambda inputs: run_network(weights, inputs).max(axis=1).sum())(samples)
    return np.abs(np.asarray(gradients, np.float64)).mean(axis=0).ravel()
