"""Cut words into syllables by a language's rules."""

import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from aar.errors import AarError
from aar.files.pronunciations import read_pronunciations
from aar.text.normalise import main_script, normalise, script_of
from aar.text.rules import REWRITE, Rules, choose_rules

MOST_LETTERS = 64  # a longer run of letters is a fault in the text, not a word
_EDGE = "#"
_LISTED_VOWELS = "aeiouɑɐɒæɔəɛɜɨɪʉʊʌøœɯɤ@"  # how vowels start in ARPAbet, IPA and X-SAMPA


class Syllable(NamedTuple):
    text: str
    sounds: tuple[str, ...]


class _Rewrite(NamedTuple):
    target: frozenset[str]
    result: list[str]
    context: list[tuple[int, list[str]]]  # distance from the target, and the names that match


class Syllabifier:
    """Spells words as sounds and groups the sounds around their vowels.

    `pronunciations` maps a word to its sounds, with optional "." between syllables, and
    overrides the rules.
    """

    def __init__(self, rules: Rules, pronunciations: Mapping[str, list[str]] | None = None):
        self.rules = rules
        self.pronunciations = dict(pronunciations or {})
        self._letters = {letter: sounds.split() for letter, sounds in rules.letters.items()}
        self._longest_letter = max(map(len, rules.letters), default=1)
        self._signs = {sign: sounds.split() for sign, sounds in rules.signs.items()}
        self._rewrites = [self._parse(rewrite) for rewrite in rules.rewrites]
        self._vowels: dict[str, bool] = {_EDGE: False}

    def __call__(self, word: str) -> list[Syllable] | None:
        """A normalised word's syllables, or None if it is a numeral or in another script."""
        if word in self.pronunciations:
            return self._listed(self.pronunciations[word])
        return self._by_rule(word)

    def fault(self, word: str) -> str | None:
        """Why a normalised word has no syllables, or None if it has some."""
        if self(word):
            return None
        if len(word) > MOST_LETTERS:
            return f"over {MOST_LETTERS} letters with no space"
        if any(map(str.isdigit, word)):
            return "a numeral"
        for char in word:
            if unicodedata.category(char)[0] != "M" and char != "'" and not self._by_rule(char):
                return (
                    f"`{char}` (U+{ord(char):04X}) is not a letter in the {self.rules.name} rules"
                )
        return "none of its letters has a sound"

    def is_vowel(self, sound: str) -> bool:
        if sound not in self._vowels:
            bare = unicodedata.normalize("NFD", sound)[0]
            known = self.rules.vowels
            if self._letters:  # only a pronunciation list brings sounds outside the tables
                tables = " ".join([*self.rules.letters.values(), *self.rules.rewrites]).split()
                guess = sound not in tables and bare in _LISTED_VOWELS
            else:
                guess = bare in known and sound not in ("й", "ў")
            self._vowels[sound] = sound in known or guess
        return self._vowels[sound]

    def _by_rule(self, word: str) -> list[Syllable] | None:
        if len(word) > MOST_LETTERS:
            return None
        spelled = self._from_table(word) if self._letters else self._from_alphabet(word)
        if not spelled:
            return None
        sounds, places = self._rewrite(*spelled)
        if not sounds:
            return None
        starts = [0]
        for start in self._onsets(sounds):
            first = places.index(places[start])  # one letter is never split
            if any(map(self.is_vowel, sounds[starts[-1] : first])):
                starts.append(first)
        cuts = [0, *(places[start] for start in starts[1:]), len(word)]
        spans = zip(pairwise(cuts), pairwise([*starts, len(sounds)]), strict=True)
        return [Syllable(word[a:b], tuple(sounds[i:j])) for (a, b), (i, j) in spans]

    def _listed(self, fields: list[str]) -> list[Syllable]:
        if not any(script_of(field[0]) == "Latin" for field in fields):
            respelled = [self._by_rule(field) for field in fields]
            if all(respelled) and (self._letters or max(map(len, fields)) > 1):
                return [syllable for part in respelled for syllable in part or []]
        groups = [part.split() for part in " ".join(fields).split(".") if part.strip()]
        if len(groups) == 1:
            starts = [0, *self._onsets(groups[0]), len(groups[0])]
            groups = [groups[0][i:j] for i, j in pairwise(starts)]
        return [Syllable("".join(group), tuple(group)) for group in groups]

    def _from_table(self, word: str) -> tuple[list[str], list[int]] | None:
        """The word's sounds, and for each the place of the letter that it came from."""
        sounds: list[str] = []
        places: list[int] = []
        place = 0
        while place < len(word):
            size = self._longest_letter
            while size > 1 and word[place : place + size] not in self._letters:
                size -= 1
            letter = word[place : place + size]
            if letter in self._signs:
                if sounds[-1:] == [self.rules.inherent]:
                    del sounds[-1], places[-1]
                new = self._signs[letter]
            elif letter in self._letters:
                new = self._letters[letter]
            elif letter == "'" or unicodedata.category(letter)[0] == "M":
                new = []
            else:
                return None
            sounds += new
            places += [place] * len(new)
            place += size
        return sounds, places

    def _from_alphabet(self, word: str) -> tuple[list[str], list[int]] | None:
        sounds: list[str] = []
        places: list[int] = []
        for place, char in enumerate(word):
            category = unicodedata.category(char)
            if category[0] == "M" and sounds:
                sounds[-1] += char
            elif category[0] == "L" and (script_of(char) == self.rules.script or category == "Lm"):
                sounds.append("σ" if char == "ς" else char)
                places.append(place)
            elif char != "'":
                return None
        return sounds, places

    def _parse(self, rewrite: str) -> _Rewrite:
        found = REWRITE.fullmatch(rewrite)
        assert found  # checked when the rules were read
        target, result, before, after = (part.split() for part in found.groups(""))
        distances = [*range(-len(before), 0), *range(1, len(after) + 1)]
        names = [self._expand(name) for name in before + after]
        context = list(zip(distances, names, strict=True))
        return _Rewrite(frozenset(self._expand(target[0])), result, context)

    def _expand(self, names: str) -> list[str]:
        return [
            sound for name in names.split("|") for sound in self.rules.classes.get(name, [name])
        ]

    def _matches(self, sound: str, names: list[str]) -> bool:
        kind = "vowel" if self.is_vowel(sound) else "consonant"
        return sound in names or (sound != _EDGE and kind in names)

    def _rewrite(self, sounds: list[str], places: list[int]) -> tuple[list[str], list[int]]:
        sounds, places = [_EDGE, *sounds, _EDGE], [0, *places, 0]
        for target, result, context in self._rewrites:
            if target.isdisjoint(sounds):
                continue
            # Right to left: whether a Hindi vowel is silent depends on the next one's fate.
            for index in range(len(sounds) - 2, 0, -1):
                if sounds[index] in target and all(
                    0 <= index + distance < len(sounds)
                    and self._matches(sounds[index + distance], names)
                    for distance, names in context
                ):
                    sounds[index : index + 1] = result
                    places[index : index + 1] = [places[index]] * len(result)
        return sounds[1:-1], places[1:-1]

    def _onsets(self, sounds: list[str]) -> list[int]:
        """Where each syllable after the first starts."""
        vowels = [index for index, sound in enumerate(sounds) if self.is_vowel(sound)]
        glides, starts = self.rules.glides, []
        for earlier, later in pairwise(vowels):
            between = later - earlier - 1
            if between == 0:
                if self._letters:  # in a bare alphabet, adjacent vowels mostly spell one sound
                    starts.append(later)
            elif between > 1 and sounds[later - 1] in glides and sounds[later - 2] not in glides:
                starts.append(later - 2)
            else:
                starts.append(later - 1)
        return starts


def make_syllabifier(
    texts: Sequence[str],
    language: str | None,
    pronunciations: Path | None,
    corpus: object,
) -> Syllabifier:
    """`texts` are as they were typed."""
    script = main_script(map(normalise, texts))
    if script is None and pronunciations is None:
        raise AarError(f"{corpus}: there are no letters in the text; write the words out")
    listed: dict[str, list[str]] = {}
    for word, sounds in read_pronunciations(pronunciations) if pronunciations else []:
        if len(forms := normalise(word)) == 1:  # an entry of several words can never be met
            listed.setdefault(forms[0], [sound.lower() for sound in sounds])
    return Syllabifier(choose_rules(script or "Latin", language), listed)
