"""Count substitutions, deletions and insertions. Words are aligned as NIST's sclite does."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import zip_longest

import numpy as np
from rapidfuzz.distance import Levenshtein

from aar.kernel import kernel

# A reference is words, and choices between runs of words; a run may be empty.
Reference = Sequence[str | list[list[str]]]

_SUBSTITUTION, _OTHER, _SKIP = 4000, 3000, 1  # sclite's costs, in thousandths
_NOTHING = -2  # an empty choice


@dataclass(frozen=True)
class Edits:
    length: int = 0  # of the reference
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: "Edits") -> "Edits":
        return Edits(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float | None:
        """None when the reference is empty."""
        return self.errors / self.length if self.length else None


def word_edits(reference: Reference, hypothesis: Sequence[str]) -> Edits:
    return align_words(reference, hypothesis)[0]


def align_words(reference: Reference, hypothesis: Sequence[str]) -> tuple[Edits, list[str]]:
    """The cheapest edits, and the reference with the choices that they take."""
    number = {word: index for index, word in enumerate(hypothesis)}
    heard = np.array([number[word] for word in hypothesis], np.int64)

    def encode(run: list[str], runs: list[list[str]]) -> np.ndarray:
        return np.array([number.get(w, -1) for w in run] or [_NOTHING] * (len(runs) > 1), np.int64)

    # For each prefix of the hypothesis: cost, the four counts, and the column where a run began.
    row = np.zeros((len(heard) + 1, 6), np.int64)
    row[:, 4] = np.arange(len(row))
    row[:, 0] = _OTHER * row[:, 4]
    stages, history = _stages(reference), []
    for runs in stages:
        row[:, 5] = np.arange(len(row))
        rows = np.stack([_extend(row, encode(run, runs), heard) for run in runs])
        choices = rows[:, :, 0].argmin(axis=0)
        row = rows[choices, np.arange(len(row))]
        history.append((choices, row[:, 5].copy()))
    column, chosen = len(heard), []
    for runs, (choices, origins) in zip(stages[::-1], history[::-1], strict=True):
        chosen.append(runs[choices[column]])
        column = origins[column]
    return Edits(*row[-1, 1:5].tolist()), [word for run in chosen[::-1] for word in run]


def pair_words(reference: Sequence[str], hypothesis: Sequence[str]) -> list[tuple[str, str]]:
    """(said, recognized) along the fewest edits, with "" where one side has no word."""
    return [
        pair
        for _, a, b, c, d in Levenshtein.opcodes(reference, hypothesis).as_list()
        for pair in zip_longest(reference[a:b], hypothesis[c:d], fillvalue="")
    ]


def character_edits(reference: Sequence[str], hypothesis: Sequence[str]) -> Edits:
    """The fewest edits of code points. The space between two words counts as one."""
    text = " ".join(reference)
    tags = Counter(edit.tag for edit in Levenshtein.editops(text, " ".join(hypothesis)))
    return Edits(len(text), tags["replace"], tags["delete"], tags["insert"])


def _stages(reference: Reference) -> list[list[list[str]]]:
    """The reference as a row of choices; plain words make choices of one run."""
    stages: list[list[list[str]]] = [[[]]]
    for item in reference:
        if isinstance(item, str):
            stages[-1][0].append(item)
        else:
            stages += [item, [[]]]
    return stages


@kernel
def _extend(start: np.ndarray, words: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Carry a row of the edit table past `words`. Ties go to a match, then an insertion."""
    above, row = start.copy(), start.copy()
    for word in words:
        above, row = row, above
        for j in range(len(row)):
            source, cost, kind = above[j], above[j, 0] + _OTHER, 3
            if word == _NOTHING:
                cost, kind = above[j, 0] + _SKIP, 0
            if j and row[j - 1, 0] + _OTHER <= cost:
                source, cost, kind = row[j - 1], row[j - 1, 0] + _OTHER, 4
            if j and word != _NOTHING:
                wrong = word != heard[j - 1]
                if above[j - 1, 0] + _SUBSTITUTION * wrong <= cost:
                    source, cost, kind = (
                        above[j - 1],
                        above[j - 1, 0] + _SUBSTITUTION * wrong,
                        2 * wrong,
                    )
            for field in range(6):
                row[j, field] = source[field]
            row[j, 1] += kind != 4 and word != _NOTHING
            row[j, kind] += 1
            row[j, 0] = cost
    return row
