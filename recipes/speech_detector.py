"""Train the bundled speech detector, and show what each threshold loses on held-back scenes.

    python recipes/speech_detector.py CORPORA PACKAGES WORK

CORPORA holds amharic, malayalam and an4, each with a train.tsv. PACKAGES holds a folder for each
Debian package in detector_sources.py: `apt-get download NAME && dpkg-deb -x NAME_*.deb NAME`.
It needs espeak-ng. WORK gets weights.npz, and keeps the decoded audio and the features for a rerun.
"""

import argparse
from pathlib import Path

import numpy as np
from detector_scenes import ROW, Scenes
from detector_sources import load_sources
from scipy.special import expit

from aar.neural.muon import Muon
from aar.neural.speech_detector import LAYERS, speech_log_odds
from aar.neural.tdnn import Layers, backward, forward
from aar.signal.detector_features import RATE, ROW_STEP, detector_features
from aar.signal.non_speech import find_non_speech, speech_rows

SCENE_ROWS = 150
WIDTH, BATCH, LEARNING_RATE, DROPOUT = 128, 16, 0.003, 0.1  # a batch is of scenes


def make_examples(sources, hours, cache):
    """(scenes, rows, size) features and (scenes, rows) labels."""
    if not cache.exists():
        scenes, rows, labels = Scenes(sources, seed=0), [], []
        for _ in range(round(hours * 3600 / (SCENE_ROWS * ROW_STEP))):
            samples, speech = scenes.draw(SCENE_ROWS)
            rows.append(detector_features(samples, RATE).astype(np.float16))
            labels.append(speech)
        np.savez(cache, rows=rows, labels=labels)
    with np.load(cache) as arrays:
        return arrays["rows"], arrays["labels"]


def train(rows, labels, epochs):
    """By cross-entropy. The learning rate warms up, holds, and decays to zero."""
    random, size = np.random.default_rng(0), rows.shape[2]
    layers = Layers(
        random.normal(0, size**-0.5, (size + 1, WIDTH)).astype(np.float32),
        random.normal(0, (6 * WIDTH) ** -0.5, (LAYERS, 3 * WIDTH + 1, WIDTH)).astype("f4"),
        np.zeros((WIDTH + 1, 1), np.float32),
    )
    optimisers = [Muon(matrix, orthogonal=matrix is not layers.last) for matrix in layers.matrices]
    order = np.concatenate([random.permutation(len(rows)) for _ in range(epochs)])
    batches = order[: len(order) // BATCH * BATCH].reshape(-1, BATCH)
    kept = (random.random(2 * BATCH * SCENE_ROWS * WIDTH) >= DROPOUT).astype(np.float32)

    def dropout(like):
        return kept[random.integers(like.size) :][: like.size].reshape(like.shape)

    for step, batch in enumerate(batches):
        logits, trace = forward(layers, rows[batch].reshape(-1, size).astype(np.float32), dropout)
        d_logits = expit(logits) - labels[batch].reshape(-1, 1)
        rate = LEARNING_RATE * min((step + 1) / 50, 1, (1 - step / len(batches)) / 0.7)
        gradients = backward(layers, trace, d_logits).matrices
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.step(gradient, rate)
    layers.hidden[:] *= 1 - DROPOUT
    return layers


def show_thresholds(sources, weights, thresholds=(0, 1, 2, 3), count=300):
    scenes, totals = Scenes(sources, seed=1), np.zeros((len(thresholds), 2, 2))
    for _ in range(count):
        samples, speech = scenes.draw(2 * SCENE_ROWS, turn_seconds=(4, 12))
        log_odds = speech_log_odds(samples, RATE, weights)
        far = np.convolve(speech, np.ones(25), "same") == 0  # a second from any speech
        for total, sure in zip(totals, thresholds, strict=True):
            removed = np.zeros(len(speech), bool)
            for start, end in find_non_speech(samples, RATE, speech_rows(log_odds, sure)):
                removed[round(start / ROW) : round(end / ROW)] = True
            total += [[removed[speech].sum(), speech.sum()], [(~removed[far]).sum(), far.sum()]]
    print("| Log odds that are sure | Speech removed | Other sounds kept |\n|---:|---:|---:|")
    for sure, (lost, kept) in zip(thresholds, totals[..., 0] / totals[..., 1], strict=True):
        print(f"| {sure} | {lost:.2%} | {kept:.2%} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("corpora", "packages", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--hours", type=float, default=30, help="of scenes")
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    (work := options.work).mkdir(parents=True, exist_ok=True)
    sources = load_sources(options.corpora, options.packages, work / "sources.pickle")
    cache = work / f"scenes-{options.hours:g}h.npz"
    layers = train(*make_examples(sources["train"], options.hours, cache), options.epochs)
    halved = {name: part.astype(np.float16) for name, part in layers._asdict().items()}
    np.savez_compressed(work / "weights.npz", **halved)
    show_thresholds(sources["held back"], work / "weights.npz")


if __name__ == "__main__":
    main()
