"""Grow the decision trees that tie states, by the gain in one Gaussian's likelihood."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage

from aar.acoustic import topology
from aar.acoustic.topology import PART, PARTS, PHONE
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE, DecisionTree
from aar.language.lexicon import FIRST_PHONE
from aar.ragged import sum_by

_NAMED_SYLLABLES = 500  # the most frequent ones may be asked for by name

Questions = dict[int, np.ndarray]  # column -> (questions, values) bool


class _Split(NamedTuple):
    gain: float
    column: int
    answers: np.ndarray


def part_questions() -> Questions:
    """Questions that only tell a sound's beginning, middle and end apart."""
    return {
        PART: np.tri(PARTS - 1, PARTS, dtype=bool),
        topology.SPAN: np.eye(PARTS + 1, dtype=bool),
    }


def context_questions(rows: np.ndarray, moments: np.ndarray, vowels: np.ndarray) -> Questions:
    """Questions on the whole description. Classes of sounds come from how alike they sound."""
    singles = np.eye(len(vowels) + 1, dtype=bool)  # one more value, for the edge of a word
    sets = [*singles, np.append(vowels, False), singles[0] | singles[-1]]
    for chosen in (rows[:, PART] < 2, rows[:, PART] > 2, rows[:, PART] >= 0):
        totals = sum_by(rows[chosen, PHONE], moments[chosen], len(vowels))
        heard = np.flatnonzero(totals[:, 0])
        if len(heard) > 1:
            means = _mean_and_variance(totals[heard])[0]
            spread = np.sqrt(_mean_and_variance(totals.sum(axis=0))[1])
            clusters = list(singles[heard])
            for first, second, _, _ in linkage(means / spread, "ward"):
                clusters.append(clusters[int(first)] | clusters[int(second)])
            sets += clusters
    classes = np.unique(sets, axis=0)
    return part_questions() | {
        topology.LEFT: classes,
        topology.RIGHT: classes,
        topology.NUCLEUS: classes,
        topology.ROLE: np.eye(3, dtype=bool),
        topology.WORD_EDGE: np.array([[0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 1]], bool),
        topology.SYLLABLE: np.eye(_NAMED_SYLLABLES, _NAMED_SYLLABLES + 1, dtype=bool),
    }


def build_tree(
    rows: np.ndarray,
    moments: np.ndarray,
    questions: Questions,
    sounds: int,
    most_states: int,
    fewest_frames: float,
) -> DecisionTree:
    """Tie descriptions `rows`, whose frames have `moments` (rows, count + sums + squares)."""
    floor = 0.01 * _mean_and_variance(moments.sum(axis=0))[1]
    width = max(answers.shape[1] for answers in questions.values())
    members: list[np.ndarray] = []  # the rows under each node, split or not
    waiting: list[tuple[float, int]] = []
    splits: dict[int, _Split] = {}

    def add(chosen: np.ndarray) -> int:
        members.append(chosen)
        split = _best_split(rows[chosen], moments[chosen], questions, fewest_frames, floor)
        if split:
            splits[len(members) - 1] = split
            heapq.heappush(waiting, (-split.gain, len(members) - 1))
        return len(members) - 1

    roots = [add(np.flatnonzero(rows[:, PHONE] == sound)) for sound in range(FIRST_PHONE, sounds)]
    children: dict[int, list[int]] = {}
    while waiting and len(roots) + len(children) < most_states:
        _, node = heapq.heappop(waiting)
        _, column, answers = splits[node]
        yes = answers[np.minimum(rows[members[node], column], len(answers) - 1)]
        children[node] = [add(members[node][~yes]), add(members[node][yes])]

    leaves = [node for node in range(len(members)) if node not in children]
    link = {node: -1 - state for state, node in enumerate(leaves, FIRST_SPEECH_STATE)}
    link |= {node: number for number, node in enumerate(children)}
    table = [
        splits[n].answers[np.minimum(range(width), len(splits[n].answers) - 1)] for n in children
    ]
    return DecisionTree(
        FIRST_SPEECH_STATE + len(leaves),
        np.zeros(0, np.int32),
        np.array([-1 - BACKGROUND] * FIRST_PHONE + [link[root] for root in roots], np.int32),
        np.array([splits[node].column for node in children], np.int32),
        np.array(table, bool).reshape(-1, width),
        np.array([[link[n] for n in pair] for pair in children.values()], np.int32).reshape(-1, 2),
    )


def _best_split(
    rows: np.ndarray, moments: np.ndarray, questions: Questions, fewest: float, floor: np.ndarray
) -> _Split | None:
    total = moments.sum(axis=0)
    if total[0] < 2 * fewest:
        return None
    asked, sums = [], []
    for column, answers in questions.items():
        values, kind = np.unique(
            np.minimum(rows[:, column], answers.shape[1] - 1), return_inverse=True
        )
        by_value, table = sum_by(kind, moments, len(values)), answers[:, values]
        counts = table @ by_value[:, 0]
        usable = np.flatnonzero((counts >= fewest) & (total[0] - counts >= fewest))
        asked += [(column, question) for question in usable]
        sums.append(table[usable] @ by_value)
    if not asked:
        return None
    yes = np.concatenate(sums)
    gains = _fit(yes, floor) + _fit(total - yes, floor) - _fit(total, floor)
    best = int(gains.round(3).argmax())  # of equal splits, the more general question comes first
    column, question = asked[best]
    return _Split(float(gains[best]), column, questions[column][question])


def _mean_and_variance(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, square = np.split(moments[..., 1:] / moments[..., :1], 2, axis=-1)
    return mean, square - mean**2


def _fit(moments: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Log likelihood of the frames under their own Gaussian, less a constant for each frame."""
    variance = np.maximum(_mean_and_variance(moments)[1], floor)
    return -0.5 * moments[..., 0] * np.log(variance).sum(axis=-1)
