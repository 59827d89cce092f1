"""Train a network on the annotation: by sequence (see `sequence`), steadied by frame errors."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import repeat

import numpy as np

from aar.config import NetworkSettings
from aar.neural.denominator import FRAME_WEIGHT, estimate_denominator
from aar.neural.examples import CHUNK, NnetExamples
from aar.neural.lf_mmi import mmi_gradient
from aar.neural.muon import Muon
from aar.neural.tdnn import DILATIONS, SUBSAMPLING, Layers, Tdnn, backward, forward
from aar.progress import track

_SHARD = 16  # chunks. Shards do not depend on the number of cores, so neither does the network
_HOUR = 360_000  # frames
_WARM_STEPS, _CURVE_STEPS = 30, 10
_RANDOM_VALUES = 2**22


def epochs_due(examples: NnetExamples, settings: NetworkSettings) -> float:
    """With less speech, more passes over a narrower network: the cost follows the speech."""
    return settings.epochs / np.clip(len(examples.labels) / _HOUR, 0.05, 9) ** 0.5


def initial_tdnn(examples: NnetExamples, states: int, settings: NetworkSettings) -> Tdnn:
    random, labels = np.random.default_rng(0), examples.labels
    growth = np.clip(len(labels) / _HOUR, 0.01, 9) ** 0.25
    width = 16 * max(round(settings.width * growth / 16), 1)
    sample = replace(examples, voices=None).draw(examples.pass_over(random)[:500], random)[0]
    prior = (np.bincount(labels, minlength=states) + 1) / (len(labels) + states)
    layers = Layers(
        random.normal(0, sample.shape[1] ** -0.5, (sample.shape[1] + 1, width)),
        random.normal(0, (6 * width) ** -0.5, (len(DILATIONS), 3 * width + 1, width)),
        np.vstack([np.zeros((width, states)), np.log(prior)]),
    )
    return Tdnn(
        sample.mean(axis=0),
        sample.std(axis=0) + np.float32(1e-4),
        Layers(*(part.astype(np.float32) for part in layers)),
        estimate_denominator(labels, prior),
        np.zeros(0, np.float32),
    )


def train_tdnn(
    network: Tdnn, examples: NnetExamples, settings: NetworkSettings, cores: int
) -> Tdnn:
    """The network after more training. The rate rises, holds, and falls to nothing."""
    random = np.random.default_rng(len(network.curve))
    passes = [examples.pass_over(random) for _ in range(int(settings.epochs) + 1)]
    shards = 2 ** int(np.clip(np.log2(len(examples.labels) / _HOUR) / 2 + 0.75, 1, 3))
    steps = max(int(settings.epochs * len(passes[0]) / (shards * _SHARD)), 1)
    batches = np.resize(np.concatenate(passes), (steps, shards, _SHARD))

    layers = Layers(*map(np.copy, network.layers))
    layers.hidden[:] /= 1 - settings.dropout  # makes up for what is dropped
    network, matrices, errors = replace(network, layers=layers), layers.matrices, []
    optimisers = [Muon(m, orthogonal=m is not layers.last) for m in matrices]

    def shard(starts: np.ndarray, own: np.random.Generator) -> tuple[Layers, float]:
        return _gradient(network, *examples.draw(starts, own), settings, own)

    def update(number: int, gradients: list[Layers], rate: float) -> None:
        first, *others = (gradient.matrices[number] for gradient in gradients)
        optimisers[number].step(sum(others, first), rate)

    with ThreadPoolExecutor(cores) as pool:
        for step, batch in enumerate(track(batches, "Learning")):
            gradients, wrong = zip(*pool.map(shard, batch, random.spawn(shards)), strict=True)
            rate = settings.rate * min((step + 1) / _WARM_STEPS, 1, (1 - step / steps) / 0.7)
            list(pool.map(update, reversed(range(len(matrices))), repeat(gradients), repeat(rate)))
            errors.append(np.mean(wrong))
    curve = [np.mean(errors[at : at + _CURVE_STEPS]) for at in range(0, steps, _CURVE_STEPS)]
    layers.hidden[:] *= 1 - settings.dropout
    return replace(network, curve=np.append(network.curve, curve).astype(np.float32))


def _gradient(
    network: Tdnn,
    rows: np.ndarray,
    labels: np.ndarray,
    settings: NetworkSettings,
    random: np.random.Generator,
) -> tuple[Layers, float]:
    """The gradient on some chunks laid end to end, and the share of frames that were wrong."""

    def some(values: np.ndarray, like: np.ndarray) -> np.ndarray:
        return values[random.integers(len(values) - like.size) :][: like.size].reshape(like.shape)

    noise, kept = _random_values(settings.noise, settings.dropout)
    rows -= network.mean
    rows /= network.std
    rows += some(noise, rows)
    logits, trace = forward(network.layers, rows, lambda added: some(kept, added))
    pairs, outputs = labels.reshape(-1, SUBSAMPLING), np.arange(len(logits))
    best = logits.argmax(axis=1)
    logits -= logits[outputs, best, None]

    scores = (logits - np.log(network.denominator.prior)) * FRAME_WEIGHT
    by_sequence = mmi_gradient(
        scores.reshape(len(labels), CHUNK // SUBSAMPLING, -1), labels, network.denominator
    )
    slope = np.exp(logits, out=logits)
    slope *= (1 - settings.sequence) / slope.sum(axis=1, keepdims=True)
    for states in pairs.T:
        slope[outputs, states] -= (1 - settings.sequence) / SUBSAMPLING
    slope += np.float32(settings.sequence / SUBSAMPLING) * by_sequence.reshape(slope.shape)
    return backward(network.layers, trace, slope), float((pairs != best[:, None]).mean())


@cache
def _random_values(noise: float, dropout: float) -> tuple[np.ndarray, np.ndarray]:
    """Slices of these stand in for fresh random numbers, which would cost more than the layers."""
    random = np.random.default_rng(0)
    return (
        random.standard_normal(_RANDOM_VALUES, np.float32) * np.float32(noise),
        (random.random(_RANDOM_VALUES, np.float32) >= dropout).astype(np.float32),
    )
