"""Score a lattice's arcs by CTC.

CTC has its own idea of where words end, so each node is a window of outputs, and a path may cross
it anywhere. An arc then costs what the best path through it loses to the best through its source.
Those costs add up to a path's own CTC score wherever its neighbours agree on the crossing.
"""

from typing import NamedTuple

import numpy as np

from aar.decoding.lattice import Lattice
from aar.kernel import kernel
from aar.neural.ctc import BLANK
from aar.neural.tdnn import SUBSAMPLING
from aar.ragged import ranges, starts_of

REACH = 6  # outputs before and after a node
_FLOOR = -12.0  # nats below an output's best label; the most that one output can cost
_NO_PATH = -1e4


class _Arcs(NamedTuple):
    """In topological order."""

    sources: np.ndarray
    targets: np.ndarray
    labels: np.ndarray
    starts: np.ndarray  # (arcs + 1,) into the labels

    def reversed(self) -> _Arcs:
        fields = (self.targets, self.sources, self.labels, len(self.labels) - self.starts)
        return _Arcs(*(field[::-1].copy() for field in fields))


def ctc_arc_scores(
    lattice: Lattice, word_labels: tuple[np.ndarray, np.ndarray], logits: np.ndarray
) -> np.ndarray:
    """(arcs,) log probabilities, from `logits` (outputs, labels)."""
    # The margins are certain blanks, so that the first and last nodes have whole windows too.
    log_probs = np.full((len(logits) + 2 * REACH, logits.shape[1]), _FLOOR, np.float32)
    log_probs[:, BLANK] = 0
    log_probs[REACH:-REACH] = np.maximum(logits - logits.max(axis=1, keepdims=True), _FLOOR)
    windows = lattice.frames // SUBSAMPLING  # where each starts in those rows
    windows[-1] = len(logits)
    starts, vocabulary_labels = word_labels
    counts = starts[lattice.words + 1] - starts[lattice.words]
    labels = vocabulary_labels[ranges(starts[lattice.words], counts)]
    arcs = _Arcs(lattice.sources, lattice.targets, labels, starts_of(counts))
    forward, after_arc = _viterbi(log_probs, windows, arcs, start=0)
    last = len(windows) - 1
    backward, _ = _viterbi(log_probs[::-1].copy(), len(logits) - windows, arcs.reversed(), last)
    backward = backward[:, ::-1]
    through_arc = (after_arc + backward[arcs.targets]).max(axis=1)
    return through_arc - (forward + backward).max(axis=1)[arcs.sources]


@kernel
def _viterbi(
    log_probs: np.ndarray, windows: np.ndarray, arcs: _Arcs, start: int
) -> tuple[np.ndarray, np.ndarray]:
    """The best scores up to each place in a window: for each node, and at the end of each arc."""
    sources, targets, labels, starts = arcs
    counts, width = np.diff(starts), 2 * REACH + 1
    at_node = np.full((len(windows), width), _NO_PATH, np.float32)
    at_node[start, : REACH + 1] = 0
    after_arc = np.full((len(sources), width), _NO_PATH, np.float32)
    # Scores in each label, from 1, and in the blank after each. Blank 0 comes before them all.
    in_label, in_blank = np.empty((2, counts.max() + 1), np.float32)
    spelled = np.empty(counts.max() + 1, np.int64)
    for arc in range(len(sources)):
        source, target, count = sources[arc], targets[arc], counts[arc]
        for index in range(count + 1):
            in_label[index] = in_blank[index] = _NO_PATH
            spelled[index] = labels[starts[arc] + index - 1] if index else BLANK
        for output in range(windows[source], windows[target] + width):
            if output < windows[source] + width:
                in_blank[0] = max(in_blank[0], at_node[source, output - windows[source]])
            place = output - windows[target]
            if place >= 0:
                after_arc[arc, place] = max(in_label[count], in_blank[count])
                at_node[target, place] = max(at_node[target, place], after_arc[arc, place])
                if place == width - 1:
                    break
            blank = log_probs[output, BLANK]
            for index in range(count, 0, -1):
                best = max(in_label[index], in_blank[index - 1])
                if spelled[index] != spelled[index - 1]:
                    best = max(best, in_label[index - 1])
                in_blank[index] = max(in_blank[index], in_label[index]) + blank
                in_label[index] = best + log_probs[output, spelled[index]]
            in_blank[0] += blank
    return at_node, after_arc
