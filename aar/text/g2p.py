"""Grapheme to phoneme (G2P): a word's letters as sounds, by a language's rules."""

import unicodedata
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from aar.text.characters import (
    APOSTROPHES,
    JOINERS,
    TONE_MARKS,
    as_written,
    script_of,
)
from aar.text.g2p_rules import REWRITE, Rules
from aar.text.unicode_tables import GEMINATE, IDEOGRAPHS, KANA

_EDGE = "#"
_LISTED_VOWELS = "aeiouɑɐɒæɔəɛɜɨɪʉʊʌøœɯɤ@"  # how vowels start in ARPAbet, IPA and X-SAMPA
_SYLLABIC = ("\u0329", "\u030d")  # IPA's marks for a consonant that makes a syllable
_TIES = ("\u0361", "\u035c")


class _Role(Enum):
    """What a character does if no table has it."""

    LETTER = auto()
    COMPOSITE = auto()  # a ligature, a wide form or a Hangul block: said as its parts
    IDEOGRAPH = auto()  # a whole syllable
    MARK = auto()
    MODIFIER = auto()  # changes the sound before it: kʰ, aː
    GLOTTAL = auto()  # changes a consonant before it, and is a sound elsewhere: kʼ, ʼa
    PRENASAL = auto()  # ⁿd
    TONE = auto()
    STRESS = auto()  # starts a syllable
    BOUNDARY = auto()  # ends one
    SILENT = auto()
    FOREIGN = auto()


_ROLES = {
    **dict.fromkeys(TONE_MARKS, _Role.TONE),
    **dict.fromkeys(APOSTROPHES + "ʼʻʽʾʿˀˁˮ", _Role.GLOTTAL),
    **dict.fromkeys("ⁿᵐᵑᶮᶯᶬᶰ", _Role.PRENASAL),
    **dict.fromkeys(":·^~°*", _Role.MODIFIER),
    **dict.fromkeys("ˈˌꜛꜜ↓↑", _Role.STRESS),
    **dict.fromkeys("-=._", _Role.BOUNDARY),
    **dict.fromkeys(JOINERS + 'ـߺ‿"׳״ߴߵ\u180e', _Role.SILENT),
}


@dataclass
class Spelled:
    """Places count a word's characters."""

    sounds: list[str] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # of the letter that each sound came from
    bound: set[int] = field(default_factory=set)  # places where no syllable may start
    breaks: set[int] = field(default_factory=set)  # places where one must
    tones: dict[int, str] = field(default_factory=dict)  # by the place where each starts
    toned: set[int] = field(default_factory=set)  # the sounds that bear a tone
    stray: str = ""  # the character that could not be read, if any

    def add(self, sounds: list[str], place: int) -> None:
        self.sounds += sounds
        self.places += [place] * len(sounds)


class _Rewrite(NamedTuple):
    target: frozenset[str]
    result: list[str]
    context: list[tuple[int, list[str]]]  # distance from the target, and the names that match


class G2p:
    """The rules' tables come first; the general rule reads whatever they lack."""

    def __init__(self, rules: Rules):
        self.rules = rules
        self.alphabetic = rules.alphabetic or not rules.letters
        self._folded = rules.orthography.folded
        self._table = {key: sounds.split() for key, sounds in (rules.letters | rules.signs).items()}
        self._longest_letter = max(map(len, self._table), default=1)
        self._tabled_sounds = set(" ".join([*rules.letters.values(), *rules.rewrites]).split())
        self._rewrites = [self._parse(rewrite) for rewrite in rules.rewrites]
        self._vowels: dict[str, bool] = {_EDGE: False}
        self._roles: dict[str, _Role] = {}

    def __call__(self, word: str) -> Spelled:
        spelled = Spelled()
        if word.isdigit():  # even if its digits are letters elsewhere
            spelled.stray = word[0]
        place = 0
        while place < len(word) and not spelled.stray:
            size = min(self._longest_letter, len(word) - place)
            while size > 1 and word[place : place + size] not in self._table:
                size -= 1
            self._read(word[place : place + size], word, place, spelled)
            place += size
        if not spelled.stray:
            self._geminate(spelled)
            self._rewrite(spelled)
            self._place_tones(spelled)
        return spelled

    def is_vowel(self, sound: str) -> bool:
        if sound not in self._vowels:
            rules, bare = self.rules, unicodedata.normalize("NFD", sound)[0]
            if self.alphabetic:
                guess = bare in rules.vowels and sound[0] not in "йў"
            else:  # a pronunciation list, or a modifier, brings sounds outside the tables
                guess = sound not in self._tabled_sounds and bare in _LISTED_VOWELS
            if not self._folded:
                guess |= any(mark in sound for mark in _SYLLABIC) or script_of(bare) in IDEOGRAPHS
            self._vowels[sound] = (guess or sound in rules.vowels) and sound not in rules.consonants
        return self._vowels[sound]

    def _read(self, letter: str, word: str, place: int, spelled: Spelled) -> None:
        rules = self.rules
        if letter not in self._table:
            self._read_general(letter, word, place, spelled)
            return
        if letter in rules.signs and spelled.sounds[-1:] == [rules.inherent]:
            del spelled.sounds[-1], spelled.places[-1]
        spelled.add(self._table[letter], place)
        if self._folded:
            return
        if letter in rules.signs or letter in rules.finals or _is_mark(word[place]):
            spelled.bound.add(place)
        elif letter[0] in rules.signs:  # a vowel that is typed before its consonant
            spelled.breaks.add(place)

    def _read_general(self, char: str, word: str, place: int, spelled: Spelled) -> None:
        if char not in self._roles:
            self._roles[char] = self._role(char)
        role, sounds = self._roles[char], spelled.sounds
        if role is _Role.GLOTTAL and char not in self.rules.orthography.apostrophes:
            char = self.rules.orthography.apostrophes[0] if char in APOSTROPHES else char
        match role:
            case _Role.LETTER if sounds and sounds[-1].endswith(_TIES) and not self._folded:
                sounds[-1] += char
            case _Role.LETTER:
                spelled.add(["σ" if char == "ς" else as_written(char)], place)
            case _Role.IDEOGRAPH:
                spelled.add([char], place)
                spelled.breaks |= {place, place + 1}
            case _Role.COMPOSITE:
                for part in unicodedata.normalize("NFKD", char).replace(" ", "").lower():
                    self._read(part, word, place, spelled)
            case _Role.PRENASAL if self._starts_consonant(word[place + 1 :]):
                spelled.add([char], place)
                spelled.bound.add(place + 1)
            case _Role.MARK | _Role.MODIFIER | _Role.PRENASAL if sounds:
                sounds[-1] += char
            case _Role.GLOTTAL if sounds and not self.is_vowel(sounds[-1]):
                sounds[-1] += char
            case _Role.GLOTTAL | _Role.MODIFIER | _Role.PRENASAL:
                spelled.add([char], place)
            case _Role.TONE if place or not char.isdecimal():
                start = max(spelled.tones, default=place)
                start = start if start + len(spelled.tones.get(start, "")) == place else place
                spelled.tones[start] = spelled.tones.get(start, "") + char
            case _Role.STRESS:
                spelled.breaks.add(place)
            case _Role.BOUNDARY:
                spelled.breaks.add(place + 1)
            case _Role.MARK | _Role.TONE | _Role.FOREIGN:
                spelled.stray = word[place]

    def _starts_consonant(self, rest: str) -> bool:
        return rest[:1].isalpha() and rest[0] not in TONE_MARKS and not self.is_vowel(rest[0])

    def _role(self, char: str) -> _Role:
        orthography, category = self.rules.orthography, unicodedata.category(char)
        base = unicodedata.normalize("NFD", char)[0]
        if char in orthography.excluded or base in orthography.excluded:
            return _Role.FOREIGN
        if category[0] == "M":
            return _Role.MARK if self.alphabetic else _Role.SILENT
        if char in APOSTROPHES and {char, orthography.apostrophes[0]}.isdisjoint(
            orthography.medial
        ):
            return _Role.SILENT
        native = category[0] == "L" and _is_of_script(char, self.rules.script)
        if self._folded:
            known = self.alphabetic and (native or category == "Lm")
            return _Role.LETTER if known else _Role.FOREIGN
        if char in _ROLES:
            return _ROLES[char]
        if category in ("Lm", "Sk"):
            return _Role.MODIFIER
        if base in orthography.borrowed:
            return _Role.LETTER
        if category == "Nd" and orthography.tone_digits:
            return _Role.TONE
        if native and ((base in self._table and not self.alphabetic) or _is_variant(char)):
            return _Role.COMPOSITE
        if native and script_of(char) in IDEOGRAPHS:
            return _Role.IDEOGRAPH
        word_sign = category in ("Po", "So") and script_of(char) == self.rules.script
        return _Role.LETTER if native or word_sign or char in orthography.medial else _Role.FOREIGN

    def _geminate(self, spelled: Spelled) -> None:
        sounds = spelled.sounds
        while GEMINATE in sounds:
            index = sounds.index(GEMINATE)
            following = [s for s in sounds[index + 1 : index + 2] if s != GEMINATE]
            if following and not self.is_vowel(following[0]):
                sounds[index] = following[0]
            else:
                del sounds[index], spelled.places[index]

    def _place_tones(self, spelled: Spelled) -> None:
        """A tone joins its syllable's vowel, or else a consonant, which then makes a syllable."""
        leading = 0 in spelled.tones  # each is then written before its syllable
        edges = [-1, *spelled.tones, max(spelled.places, default=0) + 1]
        for number, (start, tone) in enumerate(spelled.tones.items()):
            low, high = (start, edges[number + 2]) if leading else (edges[number], start)
            own = [index for index, place in enumerate(spelled.places) if low < place < high]
            if bearers := [index for index in own if self.is_vowel(spelled.sounds[index])] or own:
                bearer = bearers[0] if leading else bearers[-1]
                spelled.sounds[bearer] += tone
                spelled.toned.add(bearer)
                spelled.breaks.add(start if leading else start + len(tone))

    def _parse(self, rewrite: str) -> _Rewrite:
        found = REWRITE.fullmatch(rewrite)
        assert found  # check_rules saw to it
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

    def _rewrite(self, spelled: Spelled) -> None:
        sounds, places = [_EDGE, *spelled.sounds, _EDGE], [0, *spelled.places, 0]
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
        spelled.sounds, spelled.places = sounds[1:-1], places[1:-1]


@cache
def _is_mark(char: str) -> bool:
    return unicodedata.category(char)[0] == "M"


def _is_variant(char: str) -> bool:
    return unicodedata.normalize("NFKD", char) != unicodedata.normalize("NFD", char)


def _is_of_script(char: str, script: str) -> bool:
    japanese = KANA + IDEOGRAPHS
    own = script_of(char)
    return script in (own, own.split()[0]) or (own in japanese and script in japanese)
