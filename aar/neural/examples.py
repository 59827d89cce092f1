"""A network's training frames, kept in one file and drawn in short, perturbed chunks."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.acoustic.tree import FIRST_SPEECH_STATE
from aar.neural.tdnn import SUBSAMPLING

CHUNK = 64  # frames
_SPEED = 0.1  # a chunk is read up to this much faster or slower
_SPAN = int(CHUNK * (1 + _SPEED)) + 2 * SUBSAMPLING  # the most frames that a chunk covers
_QUIET_KEPT = 0.15  # share of the chunks that hold little speech
_MOVED = 0.5  # share of the chunks that are given another's voice


class InverseFmllr(NamedTuple):
    """Ways to undo adaptation, so that the network also learns voices as they come."""

    matrices: np.ndarray  # (voices, size + 1, size) from adapted features to a speaker's own
    offsets: np.ndarray  # (clips, size) the error of a mean taken from one clip alone


@dataclass(frozen=True)
class NnetExamples:
    path: Path  # float16 rows, each of one or of STRIDE frames
    size: int  # values in a row
    row_frames: int
    labels: np.ndarray  # (frames,) states
    voices: InverseFmllr | None

    @classmethod
    def write(
        cls, path: Path, clips: Iterable[tuple[np.ndarray, np.ndarray]], voices: InverseFmllr | None
    ) -> "NnetExamples":
        """From (rows, frame labels). With `voices` a row is a frame, and otherwise an output."""
        labels, size, row_frames = [], 0, 1 if voices else SUBSAMPLING
        with path.open("wb") as file:
            for rows, states in clips:
                labels.append(states[: len(states) // SUBSAMPLING * SUBSAMPLING])
                file.write(rows[: len(labels[-1]) // row_frames].astype(np.float16).tobytes())
                size = rows.shape[1]
        return cls(path, size, row_frames, np.concatenate(labels), voices)

    def pass_over(self, random: np.random.Generator) -> np.ndarray:
        """The first frames of chunks that cover the speech once, shuffled."""
        last = len(self.labels) - _SPAN
        starts = np.arange(random.integers(min(CHUNK, last)), last, CHUNK)
        covered = self.labels[starts[0] :][: len(starts) * CHUNK].reshape(-1, CHUNK)
        spoken = (covered >= FIRST_SPEECH_STATE).mean(axis=1) > 0.25
        return random.permutation(starts[spoken | (random.random(len(starts)) < _QUIET_KEPT)])

    def draw(
        self, starts: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Inputs (chunks × outputs, inputs) and labels (chunks, frames)."""
        count, per_row = len(starts), self.row_frames
        speeds = 1 + random.uniform(-_SPEED, _SPEED, (count, 1))
        offsets = np.rint(np.arange(CHUNK) * speeds).astype(int) + starts[:, None] % per_row
        spans = np.empty((count, _SPAN // per_row, self.size), np.float16)
        with self.path.open("rb", buffering=0) as file:
            for span, start in zip(spans, starts // per_row, strict=True):
                file.seek(start * span[0].nbytes)
                file.readinto(span.data)
        rows = spans[np.arange(count)[:, None], offsets[:, ::per_row] // per_row].astype(np.float32)
        if self.voices:
            moved = np.flatnonzero(random.random(count) < _MOVED)
            matrices, shifts = (
                own[random.integers(len(own), size=len(moved))] for own in self.voices
            )
            rows[moved] = rows[moved] @ matrices[:, :-1] + matrices[:, -1:] + shifts[:, None]
        labels = self.labels[(starts - starts % per_row)[:, None] + offsets]
        return rows.reshape(count * CHUNK // SUBSAMPLING, -1), labels
