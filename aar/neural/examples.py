"""A TDNN's training frames, kept in one file and drawn as short, augmented examples."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.acoustic.tree import FIRST_SPEECH_STATE
from aar.neural.ctc import TOLERANCE, CtcTargets
from aar.neural.tdnn import SUBSAMPLING

EXAMPLE_FRAMES = 128
_SPEED_PERTURBATION = 0.1  # an example is read up to this much faster or slower
_SPAN = int(EXAMPLE_FRAMES * (1 + _SPEED_PERTURBATION)) + 2 * SUBSAMPLING  # most frames it covers
_QUIET_KEPT = 0.15  # share of the examples that hold little speech
_MOST_DEGRADED = 0.5  # share of an epoch; clean examples take the place of the other copies
_AUGMENTED = 0.25  # share of the clean examples that get a random speaker's inverse fMLLR


class InverseFmllr(NamedTuple):
    """Inverse-fMLLR augmentation undoes adaptation, so the TDNN also learns unadapted speech."""

    matrices: np.ndarray  # (speakers, size + 1, size) from adapted features to unadapted ones
    offsets: np.ndarray  # (chunks, size) the error of a CMN mean taken from one chunk alone


class LabelledChunk(NamedTuple):
    rows: np.ndarray
    states: np.ndarray  # (frames,)
    ctc: CtcTargets
    degraded: bool  # whether it is a copy of another, in another condition


class Minibatch(NamedTuple):
    inputs: np.ndarray  # (examples × outputs, inputs)
    states: np.ndarray  # (examples, frames)
    earliest: np.ndarray  # (examples, outputs) the CTC nodes that each output lies between
    latest: np.ndarray


@dataclass(frozen=True)
class NnetExamples:
    path: Path  # float16 rows: one for each frame with `fmllr`, and otherwise for each output
    size: int  # values in a row
    states: np.ndarray  # (frames,)
    degraded: np.ndarray  # (frames,) bool
    ctc: CtcTargets
    fmllr: InverseFmllr | None

    @classmethod
    def write(
        cls,
        path: Path,
        chunks: Iterable[LabelledChunk],
        fmllr: InverseFmllr | None,
    ) -> NnetExamples:
        all_states, labels, nodes, degraded, size, earlier_labels = [], [], [], [], 0, 0
        with path.open("wb") as file:
            for rows, states, ctc, is_copy in chunks:
                outputs = len(states) // SUBSAMPLING
                frames = outputs * SUBSAMPLING
                all_states.append(states[:frames])
                degraded.append(np.full(frames, is_copy))
                labels.append(ctc.labels)
                nodes.append(2 * earlier_labels + ctc.nodes[:frames].astype(np.int32))
                earlier_labels += len(ctc.labels)
                file.write(rows[: frames if fmllr else outputs].astype(np.float16).tobytes())
                size = rows.shape[1]
        joined = CtcTargets(np.concatenate(labels), np.concatenate(nodes))
        return cls(path, size, np.concatenate(all_states), np.concatenate(degraded), joined, fmllr)

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        """The first frames of examples that cover the speech about once, shuffled."""
        last = len(self.states) - _SPAN
        starts = np.arange(random.integers(min(EXAMPLE_FRAMES, last)), last, EXAMPLE_FRAMES)
        states = self.states[starts[:, None] + np.arange(EXAMPLE_FRAMES)]
        spoken = (states >= FIRST_SPEECH_STATE).mean(axis=1) > 0.25
        starts = random.permutation(starts[spoken | (random.random(len(starts)) < _QUIET_KEPT)])
        copied, clean = np.flatnonzero(self.degraded[starts]), starts[~self.degraded[starts]]
        surplus = copied[int(_MOST_DEGRADED * len(starts)) :]
        if len(clean):
            starts[surplus] = np.resize(clean, len(surplus))
        return random.permutation(starts)

    def draw(
        self, starts: np.ndarray, random: np.random.Generator, undo_fmllr: bool = True
    ) -> Minibatch:
        """The examples, speed-perturbed."""
        count = len(starts)
        per_row = 1 if self.fmllr else SUBSAMPLING  # frames
        speeds = 1 + random.uniform(-_SPEED_PERTURBATION, _SPEED_PERTURBATION, (count, 1))
        frames = np.rint(np.arange(EXAMPLE_FRAMES) * speeds).astype(int) + starts[:, None] % per_row
        spans = np.empty((count, _SPAN // per_row, self.size), np.float16)
        with self.path.open("rb", buffering=0) as file:
            for span, start in zip(spans, starts // per_row, strict=True):
                file.seek(start * span[0].nbytes)
                file.readinto(span.data)
        rows = spans[np.arange(count)[:, None], frames[:, ::per_row] // per_row].astype(np.float32)
        if self.fmllr and undo_fmllr:
            chosen = np.flatnonzero((random.random(count) < _AUGMENTED) & ~self.degraded[starts])
            matrices = random.choice(self.fmllr.matrices, len(chosen))
            offsets = random.choice(self.fmllr.offsets, len(chosen))
            adapted = np.s_[chosen, :, : offsets.shape[1]]  # the filterbank comes after them
            rows[adapted] = rows[adapted] @ matrices[:, :-1] + matrices[:, -1:] + offsets[:, None]
        frames += (starts - starts % per_row)[:, None]
        return Minibatch(
            inputs=rows.reshape(count * EXAMPLE_FRAMES // SUBSAMPLING, -1),
            states=self.states[frames],
            earliest=self.ctc.nodes.take(frames[:, ::SUBSAMPLING] - TOLERANCE, mode="clip"),
            latest=self.ctc.nodes.take(frames[:, 1::SUBSAMPLING] + TOLERANCE, mode="clip"),
        )
