"""Train a TDNN on the alignment, by LF-MMI with cross-entropy regularisation."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import repeat

import numpy as np

from aar.config import NetworkSettings
from aar.neural.ctc import ctc_gradient
from aar.neural.denominator import FRAME_WEIGHT, estimate_denominator
from aar.neural.examples import Minibatch, NnetExamples
from aar.neural.lf_mmi import mmi_gradient
from aar.neural.muon import Muon
from aar.neural.tdnn import SUBSAMPLING, Layers, Tdnn, backward, forward
from aar.progress import track

_SHARD = 8  # examples. Shards do not depend on the number of cores, so neither does the TDNN
_HOUR = 360_000  # frames
_WARMUP_STEPS, _CURVE_STEPS = 30, 10
_RANDOM_VALUES = 2**22


def scaled_epochs(examples: NnetExamples, settings: NetworkSettings) -> float:
    """With less speech, more epochs of a narrower network: the cost follows the speech."""
    return settings.epochs / np.clip(len(examples.states) / _HOUR, 0.05, 9) ** 0.5


def initial_tdnn(
    examples: NnetExamples, states: int, phones: int, settings: NetworkSettings
) -> Tdnn:
    random = np.random.default_rng(0)
    frames = len(examples.states)
    growth = np.clip(frames / _HOUR, 0.01, 9) ** 0.25
    width = 16 * max(round(settings.width * growth / 16), 1)
    sample = examples.draw(examples.epoch(random)[:250], random, undo_fmllr=False).inputs
    prior = (np.bincount(examples.states, minlength=states) + 1) / (frames + states)
    biases = np.append(np.log(prior), np.zeros(phones + 1 if settings.ctc else 0))
    layers = Layers(
        random.normal(0, sample.shape[1] ** -0.5, (sample.shape[1] + 1, width)),
        random.normal(0, (6 * width) ** -0.5, (settings.depth, 3 * width + 1, width)),
        np.vstack([np.zeros((width, len(biases))), biases]),
    )
    return Tdnn(
        mean=sample.mean(axis=0),
        std=sample.std(axis=0) + np.float32(1e-4),
        layers=Layers(*(part.astype(np.float32) for part in layers)),
        denominator=estimate_denominator(examples.states, prior),
        curve=np.zeros(0, np.float32),
    )


def train_tdnn(tdnn: Tdnn, examples: NnetExamples, settings: NetworkSettings, cores: int) -> Tdnn:
    """The TDNN after more training. The learning rate warms up, holds, and decays to zero."""
    random = np.random.default_rng(len(tdnn.curve))
    epochs = [examples.epoch(random) for _ in range(int(settings.epochs) + 1)]
    shards = 2 ** int(np.clip(np.log2(len(examples.states) / _HOUR) / 2 + 0.75, 1, 3))
    steps = max(int(settings.epochs * len(epochs[0]) / (shards * _SHARD)), 1)
    batches = np.resize(np.concatenate(epochs), (steps, shards, _SHARD))

    layers = Layers(*map(np.copy, tdnn.layers))
    layers.hidden[:] /= 1 - settings.dropout  # makes up for what is dropped
    tdnn = replace(tdnn, layers=layers)
    optimisers = [Muon(matrix, orthogonal=matrix is not layers.last) for matrix in layers.matrices]

    def shard(starts: np.ndarray, shard_random: np.random.Generator) -> tuple[Layers, float]:
        minibatch = examples.draw(starts, shard_random)
        return _gradient(tdnn, minibatch, examples.ctc.labels, settings, shard_random)

    def update(layer: int, gradients: list[Layers], learning_rate: float) -> None:
        first, *others = (gradient.matrices[layer] for gradient in gradients)
        optimisers[layer].step(sum(others, first), learning_rate)

    errors = []
    with ThreadPoolExecutor(cores) as pool:
        for step, batch in enumerate(track(batches, "Learning")):
            gradients, error_rates = zip(*pool.map(shard, batch, random.spawn(shards)), strict=True)
            schedule = min((step + 1) / _WARMUP_STEPS, 1, (1 - step / steps) / 0.7)
            last_first = reversed(range(len(optimisers)))
            list(pool.map(update, last_first, repeat(gradients), repeat(settings.rate * schedule)))
            errors.append(np.mean(error_rates))
    curve = [np.mean(errors[at : at + _CURVE_STEPS]) for at in range(0, steps, _CURVE_STEPS)]
    layers.hidden[:] *= 1 - settings.dropout
    return replace(tdnn, curve=np.append(tdnn.curve, curve).astype(np.float32))


def _gradient(
    tdnn: Tdnn,
    minibatch: Minibatch,
    ctc_labels: np.ndarray,
    settings: NetworkSettings,
    random: np.random.Generator,
) -> tuple[Layers, float]:
    """The gradient on some examples laid end to end, and their frame error rate."""

    def random_slice(values: np.ndarray, like: np.ndarray) -> np.ndarray:
        start = random.integers(len(values) - like.size)
        return values[start : start + like.size].reshape(like.shape)

    noise, kept = _random_values(settings.noise, settings.dropout)
    rows, aligned = minibatch.inputs, minibatch.states
    rows -= tdnn.mean
    rows /= tdnn.std
    rows += random_slice(noise, rows)
    all_logits, trace = forward(tdnn.layers, rows, lambda like: random_slice(kept, like))
    # Each of these views is overwritten with its gradient.
    logits, ctc_logits = all_logits[:, : tdnn.states], all_logits[:, tdnn.states :]
    targets = aligned.reshape(-1, SUBSAMPLING)
    outputs = np.arange(len(logits))
    best = logits.argmax(axis=1)
    logits -= logits[outputs, best, None]

    scores = (logits - np.log(tdnn.denominator.prior)) * FRAME_WEIGHT
    d_mmi = mmi_gradient(scores.reshape(len(aligned), -1, tdnn.states), aligned, tdnn.denominator)
    mmi_weight = settings.sequence
    d_logits = np.exp(logits, out=logits)  # of cross-entropy: the softmax, less the targets
    d_logits *= (1 - mmi_weight) / d_logits.sum(axis=1, keepdims=True)
    for states in targets.T:
        d_logits[outputs, states] -= (1 - mmi_weight) / SUBSAMPLING
    d_logits += np.float32(mmi_weight / SUBSAMPLING) * d_mmi.reshape(d_logits.shape)
    if tdnn.has_ctc:
        by_example = ctc_logits.reshape(*minibatch.earliest.shape, -1)
        d_ctc = ctc_gradient(by_example, ctc_labels, minibatch.earliest, minibatch.latest)
        ctc_logits[:] = np.float32(settings.ctc) * d_ctc.reshape(ctc_logits.shape)
    return backward(tdnn.layers, trace, all_logits), float((targets != best[:, None]).mean())


@cache
def _random_values(noise: float, dropout: float) -> tuple[np.ndarray, np.ndarray]:
    """Slices of these stand in for fresh random numbers, which would cost more than the layers."""
    random = np.random.default_rng(0)
    return (
        random.standard_normal(_RANDOM_VALUES, np.float32) * np.float32(noise),
        (random.random(_RANDOM_VALUES, np.float32) >= dropout).astype(np.float32),
    )
