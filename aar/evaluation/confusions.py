"""Count which letters, and which tones and other marks on a letter, are taken for which."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import regex
from rapidfuzz.distance import Levenshtein

from aar.evaluation.edit_distance import Pair

# A letter, then its diacritics and tone letters. An Indic vowel sign counts as a letter.
_MARKS = r"\u0300-\u036f\u1dc0-\u1dff\u02e5-\u02eb\ua700-\ua71f\u00b9\u00b2\u00b3\u2074\u2075"
_LETTER = regex.compile(rf"(.)([{_MARKS}]*)")


@dataclass
class Confusions:
    """Pairs are what was said and what was recognized, with "" for nothing."""

    letters: Counter[Pair] = field(default_factory=Counter)  # without their marks
    marks: Counter[Pair] = field(default_factory=Counter)  # on letters that were recognized


def count_confusions(texts: Iterable[Pair]) -> Confusions:
    """Right answers are counted too, so that each error can be set beside its chances."""
    confusions = Confusions()
    for pair in texts:
        said, found = (_LETTER.findall(unicodedata.normalize("NFD", text)) for text in pair)
        bases = ("".join(letter for letter, _ in side) for side in (said, found))
        for tag, i, j, k, m in Levenshtein.opcodes(*bases, score_hint=1).as_list():
            nothing = [("", "")] * max(j - i, m - k)
            for (a, marks), (b, others) in zip(
                said[i:j] or nothing, found[k:m] or nothing, strict=True
            ):
                confusions.letters[a, b] += 1
                if tag == "equal":
                    confusions.marks[marks, others] += 1
    return confusions
