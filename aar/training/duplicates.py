"""Find utterances whose audio is the same, even at another level or through another codec.

A coarse fingerprint finds each one's nearest other. Their frames then decide, since two takes of
one sentence share its outline but never its detail.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from aar.training.voices import TrainingVoice

_CEPSTRA = slice(1, 9)  # the columns that are compared; energy is alike in all speech
_BINS = 12  # of time, in a fingerprint
_SLACK = 25  # frames by which two copies' ends may differ
_ALIKE, _SAME = 0.85, 0.7  # correlations: of fingerprints, and of the changes from frame to frame
_BLOCK = 512  # utterances at a time


def find_duplicates(voices: Sequence[TrainingVoice]) -> list[np.ndarray]:
    """Each group of copies, as places among all the voices' utterances."""
    places = [(voice, number) for voice in voices for number in range(len(voice.clips))]
    prints = np.array([_fingerprint(_cepstra(*place)) for place in places])
    lengths = np.array([np.ptp(voice.clips[number].segments) for voice, number in places])
    pairs = [
        (one, other)
        for one, other in _nearest_pairs(prints, lengths)
        if _correlation(_cepstra(*places[one]), _cepstra(*places[other])) > _SAME
    ]
    if not pairs:
        return []
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), (len(places), len(places)))
    _, groups = connected_components(links, directed=False)
    members = np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()[:-1])
    return [own for own in members if len(own) > 1]


def _cepstra(voice: TrainingVoice, number: int) -> np.ndarray:
    """(frames, cepstra) from the utterance's first speech to its last."""
    segments = voice.starts[number] + voice.clips[number].segments
    return np.array(np.load(voice.path, mmap_mode="r")[segments[0, 0] : segments[-1, 1], _CEPSTRA])


def _fingerprint(cepstra: np.ndarray) -> np.ndarray:
    edges = np.linspace(0, len(cepstra), _BINS, endpoint=False).astype(int)
    sums = np.add.reduceat(cepstra - cepstra.mean(axis=0), edges)
    return _unit(sums).ravel()


def _nearest_pairs(prints: np.ndarray, lengths: np.ndarray) -> list[tuple[int, int]]:
    """For each utterance, the most alike of those that are about as long and sort before it."""
    order, pairs = lengths.argsort(kind="stable"), list[tuple[int, int]]()
    prints, lengths = prints[order], lengths[order]
    for start in range(0, len(order), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(order)))
        columns = np.arange(lengths.searchsorted(lengths[start] - 2 * _SLACK), rows[-1] + 1)
        likeness = np.where(columns < rows[:, None], prints[rows] @ prints[columns].T, 0)
        alike = likeness.max(axis=1) > _ALIKE
        pairs += zip(
            order[rows[alike]], order[columns[likeness.argmax(axis=1)[alike]]], strict=True
        )
    return pairs


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Of the changes from frame to frame, at the best lag."""
    one, other = (_unit(np.diff(cepstra, axis=0)) for cepstra in (one, other))
    padded = np.pad(other, ((_SLACK, _SLACK + len(one)), (0, 0)))
    return max(float(np.vdot(one, padded[lag : lag + len(one)])) for lag in range(2 * _SLACK + 1))


def _unit(values: np.ndarray) -> np.ndarray:
    """Of length one, with each column counting alike."""
    return values / (np.linalg.norm(values, axis=0) * values.shape[1] ** 0.5 + 1e-9)
