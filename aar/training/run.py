"""What all the stages of a training run share, and how they pass over the data in parallel."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from aar.acoustic.topology import Topology
from aar.acoustic.tree import DecisionTree
from aar.config import Config
from aar.decoding.word_hmms import with_cross_word_context
from aar.progress import track
from aar.signal.chunks import FILTERBANK, Chunk
from aar.signal.frontend import FrontEnd
from aar.text.g2p_rules import Rules
from aar.training.dataset import SpeakerBatch, TrainingSet
from aar.workers import Workers

_TASK_FRAMES = 20_000  # tasks do not depend on the number of cores, so neither do the sums


@dataclass(frozen=True)
class TrainingRun:
    """Work that goes to a cluster takes this with it, so it holds no data."""

    corpus: str  # for messages
    config: Config
    rules: Rules
    front_end: FrontEnd
    topology: Topology
    folder: Path  # for the features
    workers: Workers

    def map[Result](
        self, work: Callable[[SpeakerBatch], Result], data: TrainingSet, label: str
    ) -> Iterable[Result]:
        return track(self.workers.map(work, data.batches), label, len(data.batches))

    def accumulate(
        self, add: Callable[..., None], data: TrainingSet, shapes: Sequence[Any], label: str
    ) -> list[np.ndarray]:
        """Sum statistics of these shapes; `add(batch, *statistics)` adds one batch's."""

        def accumulate_task(batches: list[SpeakerBatch]) -> list[np.ndarray]:
            statistics = [np.zeros(shape) for shape in shapes]
            for batch in batches:
                add(batch, *statistics)
            return statistics

        tasks: list[list[SpeakerBatch]] = []
        for batch in data.batches:
            if not tasks or TrainingSet(tasks[-1]).frames >= _TASK_FRAMES:
                tasks.append([])
            tasks[-1].append(batch)
        totals = accumulate_task([])
        for statistics in track(self.workers.map(accumulate_task, tasks), label, len(tasks)):
            for total, part in zip(totals, statistics, strict=True):
                total += part
        return totals

    def save_inputs(self, chunk: Chunk, name: str) -> dict[str, Path]:
        """Keep those that only the networks take. Returns where each is."""
        held = [key for key in (FILTERBANK, *self.front_end.encoders) if key in chunk.inputs]
        paths = {key: self.folder / f"{name}-{key}.npy" for key in held}
        for key, path in paths.items():
            np.save(path, chunk.inputs[key].astype(np.float16, copy=False))
        return paths

    def states(self, batch: SpeakerBatch, tree: DecisionTree) -> np.ndarray:
        """The tied state of each run of frames in the batch's alignment."""
        contexts = self.topology.words[0][batch.aligned.rows]
        return tree.states(with_cross_word_context(contexts, batch.aligned.neighbours))

    def frame_states(self, batch: SpeakerBatch, tree: DecisionTree) -> np.ndarray:
        return np.repeat(self.states(batch, tree), batch.aligned.lengths)
