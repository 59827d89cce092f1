"""What keyword search keeps of some recordings: all their chunks' arrays, laid end to end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aar.model.model import Model
from aar.neural.tdnn import SUBSAMPLING
from aar.recognition.decoder import Decoded
from aar.transcript import TimedWord

LAYOUT = 1  # raise it when the arrays change their meaning, and indexes are made again
CTC_STEP = 0.0625  # nats in one step of `ctc`
_FAINTEST_ARC = 0.002  # fainter ones would be three quarters of the arcs, and find little more
_SLACK = 0.05  # seconds by which the paths may differ on where a word ends


class Shard(NamedTuple):
    """Arcs are sorted by their sources, and go from a node to a later one."""

    recordings: np.ndarray  # (nodes,) the number of the recording that each node is in
    times: np.ndarray  # (nodes,) seconds into it
    onsets: np.ndarray  # (nodes,) the same, but after any pause there
    rows: np.ndarray  # (nodes,) of `ctc`
    sources: np.ndarray  # (arcs,)
    targets: np.ndarray
    words: np.ndarray  # subwords, as the lexicon numbers them
    posteriors: np.ndarray
    ctc: np.ndarray  # (outputs, labels) uint8 steps below the best label; no labels without CTC

    @classmethod
    def of(cls, parts: Sequence[Decoded], model: Model) -> Shard:
        """For one recording."""
        step, chunks = model.front_end({}).extractor.step, []
        for part in parts:
            kept, logits = part.posteriors > _FAINTEST_ARC, part.ctc_logits
            lattice = part.lattice.select(kept)
            used, numbers = np.unique([lattice.sources, lattice.targets], return_inverse=True)
            sources, targets = numbers.reshape(2, -1).astype(np.int32)
            frames = lattice.frames[used]
            times = part.start + frames * step
            steps = (logits.max(axis=1, keepdims=True, initial=-np.inf) - logits) / CTC_STEP
            chunk = cls(
                recordings=np.zeros(len(used), np.int32),
                times=times.astype(np.float32),
                onsets=_onsets(times, part.words).astype(np.float32),
                rows=(frames // SUBSAMPLING).astype(np.int32),
                sources=sources,
                targets=targets,
                words=lattice.words.astype(np.int32),
                posteriors=part.posteriors[kept].astype(np.float32),
                ctc=steps.round().clip(max=255).astype(np.uint8),
            )
            chunks.append(chunk)
        return _end_to_end([_EMPTY, *chunks])

    @classmethod
    def joined(cls, recordings: Sequence[Shard]) -> Shard:
        return _end_to_end(
            [r._replace(recordings=r.recordings + n) for n, r in enumerate(recordings)]
        )

    def check(self, recordings: int, words: int) -> None:
        """The compiled loops check no indices, and a folder from elsewhere may hold an index."""
        nodes, arcs = len(self.times), len(self.words)
        limits = [(self.recordings, nodes, recordings), (self.rows, nodes, 2**31)]
        limits += [
            (self.sources, arcs, nodes),
            (self.targets, arcs, nodes),
            (self.words, arcs, words),
        ]
        fits = all(
            values.dtype == np.int32
            and values.shape == (size,)
            and (values.view("u4") < limit).all()
            for values, size, limit in limits
        )
        shapes = (self.onsets.shape, self.posteriors.shape, self.ctc.ndim)
        if not fits or shapes != ((nodes,), (arcs,), 2):
            raise ValueError("its arrays do not fit each other")


_INTEGERS, _REALS = np.zeros(0, np.int32), np.zeros(0, np.float32)
_EMPTY = Shard(
    recordings=_INTEGERS, times=_REALS, onsets=_REALS, rows=_INTEGERS, sources=_INTEGERS,
    targets=_INTEGERS, words=_INTEGERS, posteriors=_REALS, ctc=np.zeros((0, 0), np.uint8),
)  # fmt: skip


def _onsets(times: np.ndarray, best: Sequence[TimedWord]) -> np.ndarray:
    """An arc holds the pause before its word. The best path says where such a pause ends."""
    if not best:
        return times
    following = np.searchsorted([word.end - _SLACK for word in best], times)
    return np.maximum(times, np.array([*(word.start for word in best), 0])[following])


def _end_to_end(parts: Sequence[Shard]) -> Shard:
    nodes = np.cumsum([0, *(len(part.times) for part in parts)]).tolist()
    rows = np.cumsum([0, *(len(part.ctc) for part in parts)]).tolist()
    moved = [
        p._replace(sources=p.sources + node, targets=p.targets + node, rows=p.rows + row)
        for p, node, row in zip(parts, nodes, rows, strict=False)
    ]
    *columns, outputs = zip(*moved, strict=True)
    ctc = np.concatenate([own for own in outputs if len(own)] or [_EMPTY.ctc])
    return Shard(*map(np.concatenate, columns), ctc)  # type: ignore[call-arg]
