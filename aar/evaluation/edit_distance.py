"""Count substitutions, deletions and insertions. Words are aligned as NIST's sclite does."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import reduce
from itertools import groupby

import numpy as np
from rapidfuzz.distance import Levenshtein

from aar.kernel import kernel

# A reference is words, and choices between runs of words; a run may be empty.
Reference = Sequence[str | list[list[str]]]
Pair = tuple[str, str]  # reference and hypothesis, with "" where one side has no word

MOST_WORDS = 200_000  # in one utterance: time grows with the square of its length

# sclite's costs in thousandths are 4000 for a substitution and 3000 for a deletion or insertion.
# A cell of the edit table holds its cost less 3000 for each hypothesis word so far. So insertions
# are free, a row never rises, and any range of columns can be cut out and worked on alone.
_MATCH, _SUBSTITUTION, _DELETION = -3000, 1000, 3000
_SKIP = 1  # an empty choice
_MOST_CELLS = 2**20  # of the table, held at once
_CHECKPOINTS = 32  # rows kept of a larger table, from which the rest is made again

_Stage = list[np.ndarray]  # one or more runs of word ids, of which the path takes one


@dataclass(frozen=True)
class Edits:
    length: int = 0  # of the reference
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: Edits) -> Edits:
        return Edits(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float | None:
        """None when the reference is empty."""
        return self.errors / self.length if self.length else None


def word_edits(reference: Reference, hypothesis: Sequence[str]) -> Edits:
    return count_edits(pair_words(reference, hypothesis))


def count_edits(pairs: Sequence[Pair]) -> Edits:
    insertions = sum(1 for ref, _ in pairs if not ref)
    deletions = sum(1 for _, hyp in pairs if not hyp)
    unequal = sum(1 for ref, hyp in pairs if ref != hyp)
    return Edits(len(pairs) - insertions, unequal - deletions - insertions, deletions, insertions)


def pair_words(reference: Reference, hypothesis: Sequence[str]) -> list[Pair]:
    """The cheapest alignment, through the reference's best choices. Memory grows with length."""
    ids = {"": 0}

    def encode(words: Iterable[str]) -> np.ndarray:
        return np.array([ids.setdefault(word, len(ids)) for word in words], np.int32)

    stages: list[_Stage] = []
    for plain, items in groupby(reference, lambda item: isinstance(item, str)):
        if plain:
            stages.append([encode(map(str, items))])
        else:
            stages += [[encode(run) for run in choice] for choice in items]
    hyp = encode(hypothesis)
    path: list[np.ndarray] = []
    column = _trace(stages, np.zeros(len(hyp) + 1, np.int32), hyp, path)
    path.append(_insertions(hyp[:column]))
    words = list(ids)
    return [(words[a], words[b]) for a, b in np.concatenate(path[::-1]).tolist()]


def character_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> Edits:
    """The fewest edits of code points. The space between two words counts as one."""
    ref, hyp = " ".join(reference), " ".join(hypothesis)
    # On long texts, codes under 256 and a band that starts narrow each halve rapidfuzz's time.
    codes = {ord(char): code for code, char in enumerate(set(ref + hyp))}
    edits = Levenshtein.editops(ref.translate(codes), hyp.translate(codes), score_hint=1)
    tags = Counter(edit.tag for edit in edits)
    return Edits(len(ref), tags["replace"], tags["delete"], tags["insert"])


def _trace(stages: list[_Stage], top: np.ndarray, hyp: np.ndarray, path: list[np.ndarray]) -> int:
    """Follow the best path back from the last cell to the row `top`; its column there.

    `path` gains arrays of (reference, hypothesis) word ids, the last part of the path first.
    """
    if len(stages) != 1:
        return _trace_blocks(stages, top, hyp, path)
    runs = stages[0]
    run = runs[0] if len(runs) == 1 else min(runs, key=lambda run: _row_after(run, top, hyp)[-1])
    if not len(run):
        column = int(np.argmax(top == top[-1]))
        path.append(_insertions(hyp[column:]))
        return column
    if len(run) > 1 and len(run) * len(top) > _MOST_CELLS:
        parts = np.array_split(run, min(len(run), _CHECKPOINTS))
        return _trace_blocks([[part] for part in parts], top, hyp, path)
    pairs, column = _trace_run(run, top, hyp)
    path.append(pairs)
    return column


def _trace_blocks(
    stages: list[_Stage], top: np.ndarray, hyp: np.ndarray, path: list[np.ndarray]
) -> int:
    """The same, keeping only the rows between blocks of stages."""
    size = len(stages) // _CHECKPOINTS + 1
    blocks = [stages[at : at + size] for at in range(0, len(stages), size)]
    rows = [top]
    for block in blocks:
        row = rows[-1]
        for runs in block:
            row = reduce(np.minimum, (_row_after(run, row, hyp) for run in runs))
        rows.append(row)
    column = len(hyp)
    for block in reversed(blocks):
        cost = rows.pop()[column]
        # The path cannot enter the block so far left that matching all its words costs more.
        lowest_change = _MATCH * sum(max(map(len, runs)) for runs in block)
        first = int(np.argmax(rows[-1] + lowest_change <= cost))
        column = first + _trace(block, rows[-1][first : column + 1], hyp[first:column], path)
    return column


def _insertions(hyp: np.ndarray) -> np.ndarray:
    return np.column_stack([np.zeros_like(hyp), hyp])


@kernel
def _row_after(run: np.ndarray, top: np.ndarray, hyp: np.ndarray) -> np.ndarray:
    """The table's row after these words."""
    if not len(run):
        return top + np.int32(_SKIP)
    row = top.copy()
    for word in run:
        _advance_row(word, row, hyp)
    return row


@kernel
def _advance_row(word: int, row: np.ndarray, hyp: np.ndarray) -> None:
    """Turn a row into the next one."""
    diagonal = row[0]
    best = diagonal + _DELETION
    row[0] = best
    for column in range(len(hyp)):
        above = row[column + 1]
        paired = diagonal + (_MATCH if word == hyp[column] else _SUBSTITUTION)
        best = min(best, min(paired, above + _DELETION))
        row[column + 1] = best
        diagonal = above


@kernel
def _trace_run(run: np.ndarray, top: np.ndarray, hyp: np.ndarray) -> tuple[np.ndarray, int]:
    """`_trace` with the whole table. As in sclite, ties go to a pair, then to an insertion."""
    rows = [top]
    for word in run:
        rows.append(rows[-1].copy())
        _advance_row(word, rows[-1], hyp)
    pairs = np.zeros((len(run) + len(hyp), 2), np.int32)
    place, line, column = len(pairs), len(run), len(hyp)
    while line:
        place -= 1
        cost, word = rows[line][column], run[line - 1]
        change = _MATCH if column and word == hyp[column - 1] else _SUBSTITUTION
        paired = column > 0 and rows[line - 1][column - 1] + change == cost
        inserted = not paired and column > 0 and rows[line][column - 1] == cost
        if paired or inserted:
            column -= 1
            pairs[place, 1] = hyp[column]
        if not inserted:
            line -= 1
            pairs[place, 0] = word
    return pairs[place:], column
