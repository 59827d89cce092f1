"""Find utterances whose audio is the same, even at another level or through another codec.

A coarse fingerprint finds each one's nearest other. Their waveforms then decide, since two takes of
one sentence share its outline but never its detail.
"""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from aar.files.audio import read_samples
from aar.training.dataset import SpeakerBatch, TrainingSet

_CEPSTRA = slice(1, 9)  # the columns that are compared; energy is alike in all speech
_BINS = 12  # of time, in a fingerprint
_SLACK = 25  # frames by which two copies' ends may differ
_ALIKE, _SAME = 0.7, 0.7  # correlations: of fingerprints, and of waveforms
_RATE = 8000  # Hz; every codec keeps this much
_FINER = 4  # lags to a sample, since a copy may start between two
_BLOCK = 512  # utterances at a time


def find_duplicates(data: TrainingSet) -> list[np.ndarray]:
    """Each group of copies, as places among the data's utterances."""
    places = [(batch, number) for batch in data.batches for number in range(len(batch.chunks))]
    prints = np.array([_fingerprint(_cepstra(*place)) for place in places])
    lengths = np.array([np.ptp(batch.chunks[number].segments) for batch, number in places])
    sources = [item.utterance.source for item in data.utterances]
    pairs = [
        (one, other)
        for one, other in _nearest_pairs(prints, lengths)
        if _correlation(read_samples(sources[one], _RATE), read_samples(sources[other], _RATE))
        > _SAME
    ]
    if not pairs:
        return []
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), (len(places), len(places)))
    _, groups = connected_components(links, directed=False)
    members = np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1])
    return [group for group in members if len(group) > 1]


def _cepstra(batch: SpeakerBatch, number: int) -> np.ndarray:
    """(frames, cepstra) from the utterance's first speech to its last."""
    segments = batch.timeline.starts[number] + batch.chunks[number].segments
    return np.array(np.load(batch.path, mmap_mode="r")[segments[0, 0] : segments[-1, 1], _CEPSTRA])


def _fingerprint(cepstra: np.ndarray) -> np.ndarray:
    """Of length one, with each cepstrum counting alike."""
    edges = np.linspace(0, len(cepstra), _BINS, endpoint=False).astype(int)
    sums = np.add.reduceat(cepstra - cepstra.mean(axis=0), edges)
    return (sums / (np.linalg.norm(sums, axis=0) * sums.shape[1] ** 0.5 + 1e-9)).ravel()


def _nearest_pairs(prints: np.ndarray, lengths: np.ndarray) -> list[tuple[int, int]]:
    """For each utterance, the most alike of those that are about as long and sort before it."""
    order, pairs = lengths.argsort(kind="stable"), list[tuple[int, int]]()
    prints, lengths = prints[order], lengths[order]
    for start in range(0, len(order), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(order)))
        columns = np.arange(lengths.searchsorted(lengths[start] - 2 * _SLACK), rows[-1] + 1)
        likeness = np.where(columns < rows[:, None], prints[rows] @ prints[columns].T, 0)
        alike = likeness.max(axis=1) > _ALIKE
        nearest = columns[likeness.argmax(axis=1)]
        pairs += zip(order[rows[alike]], order[nearest[alike]], strict=True)
    return pairs


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Of two waveforms at the best lag. Their slopes are taken, or a like pitch would pass."""
    one, other = np.diff(one), np.diff(other)
    size = next_fast_len(len(one) + len(other), real=True)
    spectrum = rfft(one, size) * rfft(other, size).conj()
    by_lag = _FINER * irfft(spectrum, _FINER * size)
    return float(np.abs(by_lag).max() / (np.linalg.norm(one) * np.linalg.norm(other)))
