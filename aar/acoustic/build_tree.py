"""Grow the decision trees that tie states, by the gain in one Gaussian's likelihood."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage

from aar.acoustic import topology
from aar.acoustic.topology import PART, PARTS, PHONE
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE, DecisionTree
from aar.language.lexicon import FIRST_PHONE, Lexicon
from aar.ragged import sum_by

_NAMED_SYLLABLES = 500  # the most frequent ones may be asked for by name
_FEWEST_MARKED = 20  # frames on each side of a split by a vowel's mark

Questions = dict[int, np.ndarray]  # column -> (questions, values) bool


class _Split(NamedTuple):
    gain: float
    column: int
    answers: np.ndarray


def part_questions() -> Questions:
    """Questions that only tell a phone's beginning, middle and end apart."""
    return {
        PART: np.tri(PARTS - 1, PARTS, dtype=bool),
        topology.SPAN: np.eye(PARTS + 1, dtype=bool),
    }


def context_questions(contexts: np.ndarray, stats: np.ndarray, lexicon: Lexicon) -> Questions:
    """Questions on the whole context. Phone classes come from clustering the phones' means."""
    vowels = lexicon.vowels
    singles = np.eye(len(vowels) + 1, dtype=bool)  # one more value, for the edge of a word
    bases, marks = (
        [np.append(row == n, False) for n in set(row)] for row in lexicon.bases_and_marks
    )
    sets = [*singles, *bases, *marks, np.append(vowels, False), singles[0] | singles[-1]]
    for chosen in (contexts[:, PART] < 2, contexts[:, PART] > 2, contexts[:, PART] >= 0):
        totals = sum_by(contexts[chosen, PHONE], stats[chosen], len(vowels))
        seen = np.flatnonzero(totals[:, 0])
        if len(seen) > 1:
            means = _mean_and_variance(totals[seen])[0]
            std = np.sqrt(_mean_and_variance(totals.sum(axis=0))[1])
            clusters = list(singles[seen])
            for first, second, _, _ in linkage(means / std, "ward"):
                clusters.append(clusters[int(first)] | clusters[int(second)])
            sets += clusters
    classes = np.unique(sets, axis=0)
    return part_questions() | {
        PHONE: np.array(marks),
        topology.LEFT: classes,
        topology.RIGHT: classes,
        topology.NUCLEUS: classes,
        topology.ROLE: np.eye(3, dtype=bool),
        topology.WORD_EDGE: np.array([[0, 1, 0, 1], [0, 0, 1, 1], [0, 0, 0, 1]], bool),
        topology.SYLLABLE: np.eye(_NAMED_SYLLABLES, _NAMED_SYLLABLES + 1, dtype=bool),
    }


def build_tree(
    contexts: np.ndarray,
    stats: np.ndarray,
    questions: Questions,
    root_of: np.ndarray,
    max_states: int,
    min_frames: float,
) -> DecisionTree:
    """Tie `contexts`, whose frames have `stats` (contexts, count + sums + squares).

    Phones with the same value in `root_of` (phones,) share a tree. The leaves are at last split by
    any questions on the phone itself, whatever the gain: Gaussians hardly tell tones apart, but a
    network can only do so if they have different states.
    """
    floor = 0.01 * _mean_and_variance(stats.sum(axis=0))[1]
    width = max(answers.shape[1] for answers in questions.values())
    members: list[np.ndarray] = []  # the contexts under each node, split or not
    queue: list[tuple[float, int]] = []
    splits: dict[int, _Split] = {}

    children: dict[int, list[int]] = {}

    def consider(node: int, asked: Questions, fewest: float) -> None:
        chosen = members[node]
        if split := _best_split(contexts[chosen], stats[chosen], asked, fewest, floor):
            splits[node] = split
            heapq.heappush(queue, (-split.gain, node))

    def grow(asked: Questions, fewest: float, most: float) -> None:
        """Split the leaves, best first."""
        queue.clear()
        for node in set(range(len(members))) - children.keys():
            consider(node, asked, fewest)
        while queue and len(members) - len(children) < most:
            _, node = heapq.heappop(queue)
            _, column, answers = splits[node]
            yes = answers[np.minimum(contexts[members[node], column], len(answers) - 1)]
            children[node] = [len(members), len(members) + 1]
            members.extend([members[node][~yes], members[node][yes]])
            for child in children[node]:
                consider(child, asked, fewest)

    roots = {key: node for node, key in enumerate(dict.fromkeys(root_of[FIRST_PHONE:].tolist()))}
    members += [np.flatnonzero(root_of[contexts[:, PHONE]] == key) for key in roots]
    grow(questions, min_frames, max_states)
    if PHONE in questions:
        grow({PHONE: questions[PHONE]}, _FEWEST_MARKED, np.inf)

    leaves = [node for node in range(len(members)) if node not in children]
    link = {node: -1 - state for state, node in enumerate(leaves, FIRST_SPEECH_STATE)}
    link |= {node: number for number, node in enumerate(children)}
    table = [
        splits[n].answers[np.minimum(range(width), len(splits[n].answers) - 1)] for n in children
    ]
    links = [[link[child] for child in pair] for pair in children.values()]
    phone_links = [link[roots[key]] for key in root_of[FIRST_PHONE:].tolist()]
    return DecisionTree(
        size=FIRST_SPEECH_STATE + len(leaves),
        untied_starts=np.zeros(0, np.int32),
        roots=np.array([-1 - BACKGROUND] * FIRST_PHONE + phone_links, np.int32),
        columns=np.array([splits[node].column for node in children], np.int32),
        answers=np.array(table, bool).reshape(-1, width),
        links=np.array(links, np.int32).reshape(-1, 2),
    )


def _best_split(
    contexts: np.ndarray, stats: np.ndarray, questions: Questions, minimum: float, floor: np.ndarray
) -> _Split | None:
    """The best question that leaves at least `minimum` frames on each side."""
    total = stats.sum(axis=0)
    if total[0] < 2 * minimum:
        return None
    asked, sums = [], []
    for column, answers in questions.items():
        clipped = np.minimum(contexts[:, column], answers.shape[1] - 1)
        values, value_of = np.unique(clipped, return_inverse=True)
        by_value = sum_by(value_of, stats, len(values))
        table = answers[:, values]
        counts = table @ by_value[:, 0]
        usable = np.flatnonzero((counts >= minimum) & (total[0] - counts >= minimum))
        asked += [(column, question) for question in usable]
        sums.append(table[usable] @ by_value)
    if not asked:
        return None
    yes = np.concatenate(sums)
    after = _log_likelihood(yes, floor) + _log_likelihood(total - yes, floor)
    gains = after - _log_likelihood(total, floor)
    best = int(gains.round(3).argmax())  # of equal splits, the more general question comes first
    column, question = asked[best]
    return _Split(float(gains[best]), column, questions[column][question])


def _mean_and_variance(stats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, square = np.split(stats[..., 1:] / stats[..., :1], 2, axis=-1)
    return mean, square - mean**2


def _log_likelihood(stats: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Log likelihood of the frames under one fitted Gaussian, less a constant per frame."""
    variance = np.maximum(_mean_and_variance(stats)[1], floor)
    return -0.5 * stats[..., 0] * np.log(variance).sum(axis=-1)
