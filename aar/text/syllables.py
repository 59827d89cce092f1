"""Cut words into syllables by a language's rules."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from aar.errors import AarError
from aar.files.pronunciations import read_pronunciations
from aar.files.text import PathName
from aar.text.characters import as_written, script_of
from aar.text.g2p import G2p, Pronunciation
from aar.text.g2p_rules import Rules, choose_rules
from aar.text.inference import infer_orthography
from aar.text.normalise import normalise

MOST_LETTERS = 64  # a longer run of letters is a fault in the text, not a word


class Syllable(NamedTuple):
    text: str
    sounds: tuple[str, ...]  # its phones


class Syllabifier:
    """Runs G2P on a word and groups its phones around their vowels.

    `pronunciations` maps a word to its phones, with optional "." between syllables, and
    overrides the rules.
    """

    def __init__(self, rules: Rules, pronunciations: Mapping[str, list[str]] | None = None):
        self.rules = rules
        self.pronunciations = dict(pronunciations or {})
        self._g2p = G2p(rules)
        self.is_vowel = self._g2p.is_vowel
        # In an alphabet, adjacent vowels mostly stand for one phone.
        self._hiatus = not self._g2p.alphabetic if rules.hiatus is None else rules.hiatus

    def __call__(self, word: str) -> list[Syllable] | None:
        """A normalised word's syllables, or None if it is a numeral or in another script."""
        if word in self.pronunciations:
            return self._listed(self.pronunciations[word])
        return self._by_rule(word)

    def graphones(self, word: str) -> list[Syllable]:
        """A word's letters, each with the phones that it has here, and with any silent ones."""
        pron = self._g2p(word)
        if pron.unreadable or not pron.phones:
            return []
        places = list(accumulate(pron.places, max))  # a vowel may be typed before its consonant
        starts = [(i, places[i]) for i in range(1, len(places)) if places[i] > places[i - 1]]
        return _cut(word, pron, starts)

    def fault(self, word: str) -> str | None:
        """Why a normalised word has no syllables, or None if it has some."""
        if self(word):
            return None
        if len(word) > MOST_LETTERS:
            return f"over {MOST_LETTERS} letters with no space"
        if not (char := as_written(self._g2p(word).unreadable)):
            return "none of its letters has a sound"
        if unicodedata.category(char)[0] == "N" and not any(map(str.isalpha, word)):
            return "a numeral"
        return f"`{char}`, U+{ord(char):04X}, is not a letter in the {self.rules.name} rules"

    def _by_rule(self, word: str) -> list[Syllable] | None:
        if len(word) > MOST_LETTERS:
            return None
        pron = self._g2p(word)
        if pron.unreadable or not pron.phones:
            return None
        return _cut(word, pron, self._starts(pron))

    def _listed(self, fields: list[str]) -> list[Syllable]:
        if not any(script_of(field[0]) == "Latin" for field in fields):
            by_rule = [self._by_rule(field) for field in fields]
            if all(by_rule) and (not self._g2p.alphabetic or max(map(len, fields)) > 1):
                return [syllable for part in by_rule for syllable in part or []]
        groups = [part.split() for part in " ".join(fields).split(".") if part.strip()]
        if len(groups) == 1:
            (phones,) = groups
            listed = Pronunciation(phones, places=list(range(len(phones))))
            starts = [start for start, _ in self._starts(listed)]
            groups = [phones[i:j] for i, j in pairwise([0, *starts, len(phones)])]
        return [Syllable("".join(group), tuple(group)) for group in groups]

    def _starts(self, pron: Pronunciation) -> Iterator[tuple[int, int]]:
        """The first phone and the first character of each syllable after the first."""
        phones, places = pron.phones, pron.places
        nuclei = [i for i, phone in enumerate(phones) if self.is_vowel(phone) or i in pron.toned]
        for earlier, later in pairwise(nuclei):
            if cuts := [cut for cut in pron.breaks if places[earlier] < cut <= places[later]]:
                cut = min(cuts)
                yield next(i for i, place in enumerate(places) if place >= cut), cut
                continue
            if later == earlier + 1 and not self._hiatus:
                continue
            # A letter is never split, nor parted from its marks.
            free = [
                i
                for i in range(earlier + 1, later + 1)
                if places[i] != places[i - 1] and places[i] not in pron.bound
            ]
            onset = self._onset(phones, earlier, later)
            if fitting := [i for i in free if i <= onset]:
                yield fitting[-1], places[fitting[-1]]
            elif free and not self.rules.orthography.folded:
                yield free[0], places[free[0]]

    def _onset(self, phones: list[str], earlier: int, later: int) -> int:
        """Between two vowels, the later one takes one consonant, or one and a glide."""
        glides = self.rules.glides
        between = later - earlier - 1
        if between > 1 and phones[later - 1] in glides and phones[later - 2] not in glides:
            return later - 2
        return later - 1 if between else later


def _cut(word: str, pron: Pronunciation, starts: Iterable[tuple[int, int]]) -> list[Syllable]:
    """`starts` has the first phone and the first character of each part after the first."""
    edges = [(0, 0), *starts, (len(pron.phones), len(word))]
    return [
        Syllable(as_written(word[a:b]), tuple(pron.phones[i:j]))
        for (i, a), (j, b) in pairwise(edges)
    ]


def make_syllabifier(
    texts: Sequence[str], language: str | None, pronunciations: Path | None, corpus: object
) -> Syllabifier:
    """`texts` are as they were typed. They show the script, and what is a letter in it."""
    script, orthography = infer_orthography(texts)
    if script is None and pronunciations is None:
        raise AarError(f"{corpus}: there are no letters in the text; write the words out")
    rules = choose_rules(script or "Latin", language, orthography)
    listed: dict[str, list[str]] = {}
    unspelled = replace(rules, numbers="")
    for word, phones in read_pronunciations(pronunciations) if pronunciations else []:
        if len(forms := normalise(word, unspelled)) == 1:  # one of several words is never met
            listed.setdefault(forms[0], [phone.lower() for phone in phones])
    numerals = tuple(word for word in listed if rules.numbers and word[0].isdecimal())
    return Syllabifier(replace(rules, listed_numerals=numerals), listed)


def syllables(
    text: str, *, language: str | None = None, pronunciations: PathName | None = None
) -> list[tuple[str, list[Syllable]]]:
    """Each normalised word and its syllables; none for a numeral or a word in another script."""
    return [(word, parts) for word, parts, _ in explain_syllables(text, language, pronunciations)]


def explain_syllables(
    text: str, language: str | None, pronunciations: PathName | None
) -> list[tuple[str, list[Syllable], str | None]]:
    """The same, with the reason for each word that has none."""
    listed = Path(pronunciations) if pronunciations else None
    syllabifier = make_syllabifier([text], language, listed, "the text")
    words = normalise(text, syllabifier.rules)
    return [(as_written(word), syllabifier(word) or [], syllabifier.fault(word)) for word in words]
