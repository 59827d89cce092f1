"""Grapheme to phoneme (G2P): a word's letters as phones, by a language's rules."""

import unicodedata
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from aar.text.characters import APOSTROPHES, JOINERS, TONE_MARKS, as_written, script_of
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
    MODIFIER = auto()  # changes the phone before it: kʰ, aː
    GLOTTAL = auto()  # changes a consonant before it, and is a phone elsewhere: kʼ, ʼa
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
class Pronunciation:
    """A word's phones, and what its letters say of syllables. Places count its characters."""

    phones: list[str] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # of the letter that each phone came from
    bound: set[int] = field(default_factory=set)  # places where no syllable may start
    breaks: set[int] = field(default_factory=set)  # places where one must
    tones: dict[int, str] = field(default_factory=dict)  # by the place where each starts
    toned: set[int] = field(default_factory=set)  # the phones that bear a tone
    unreadable: str = ""  # the character that could not be read, if any

    def add(self, phones: list[str], place: int) -> None:
        self.phones += phones
        self.places += [place] * len(phones)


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
        self._table = {key: phones.split() for key, phones in (rules.letters | rules.signs).items()}
        self._longest_letter = max(map(len, self._table), default=1)
        self._tabled_phones = set(" ".join([*rules.letters.values(), *rules.rewrites]).split())
        self._rewrites = [self._parse(rewrite) for rewrite in rules.rewrites]
        self._vowels: dict[str, bool] = {_EDGE: False}
        self._roles: dict[str, _Role] = {}

    def __call__(self, word: str) -> Pronunciation:
        pron = Pronunciation()
        if word.isdigit():  # even if its digits are letters elsewhere
            pron.unreadable = word[0]
        place = 0
        while place < len(word) and not pron.unreadable:
            size = min(self._longest_letter, len(word) - place)
            while size > 1 and word[place : place + size] not in self._table:
                size -= 1
            self._read(word[place : place + size], word, place, pron)
            place += size
        if not pron.unreadable:
            self._geminate(pron)
            self._rewrite(pron)
            self._place_tones(pron)
        return pron

    def is_vowel(self, phone: str) -> bool:
        if phone not in self._vowels:
            rules, bare = self.rules, unicodedata.normalize("NFD", phone)[0]
            if self.alphabetic:
                guess = bare in rules.vowels and phone[0] not in "йў"
            else:  # a pronunciation list, or a modifier, brings phones outside the tables
                guess = phone not in self._tabled_phones and bare in _LISTED_VOWELS
            if not self._folded:
                guess |= any(mark in phone for mark in _SYLLABIC) or script_of(bare) in IDEOGRAPHS
            self._vowels[phone] = (guess or phone in rules.vowels) and phone not in rules.consonants
        return self._vowels[phone]

    def _read(self, letter: str, word: str, place: int, pron: Pronunciation) -> None:
        rules = self.rules
        if letter not in self._table:
            self._read_general(letter, word, place, pron)
            return
        if letter in rules.signs and pron.phones[-1:] == [rules.inherent]:
            del pron.phones[-1], pron.places[-1]
        pron.add(self._table[letter], place)
        if self._folded:
            return
        if letter in rules.signs or letter in rules.finals or _is_mark(word[place]):
            pron.bound.add(place)
        elif letter[0] in rules.signs:  # a vowel that is typed before its consonant
            pron.breaks.add(place)

    def _read_general(self, char: str, word: str, place: int, pron: Pronunciation) -> None:
        if char not in self._roles:
            self._roles[char] = self._role(char)
        role, phones = self._roles[char], pron.phones
        if role is _Role.GLOTTAL and char not in self.rules.orthography.apostrophes:
            char = self.rules.orthography.apostrophes[0] if char in APOSTROPHES else char
        match role:
            case _Role.LETTER if phones and phones[-1].endswith(_TIES) and not self._folded:
                phones[-1] += char
            case _Role.LETTER:
                pron.add(["σ" if char == "ς" else as_written(char)], place)
            case _Role.IDEOGRAPH:
                pron.add([char], place)
                pron.breaks |= {place, place + 1}
            case _Role.COMPOSITE:
                for part in unicodedata.normalize("NFKD", char).replace(" ", "").lower():
                    self._read(part, word, place, pron)
            case _Role.PRENASAL if self._starts_consonant(word[place + 1 :]):
                pron.add([char], place)
                pron.bound.add(place + 1)
            case _Role.MARK | _Role.MODIFIER | _Role.PRENASAL if phones:
                phones[-1] += char
            case _Role.GLOTTAL if phones and not self.is_vowel(phones[-1]):
                phones[-1] += char
            case _Role.GLOTTAL | _Role.MODIFIER | _Role.PRENASAL:
                pron.add([char], place)
            case _Role.TONE if place or not char.isdecimal():
                start = max(pron.tones, default=place)
                if start + len(pron.tones.get(start, "")) != place:
                    start = place  # it does not go on from the last tone
                pron.tones[start] = pron.tones.get(start, "") + char
            case _Role.STRESS:
                pron.breaks.add(place)
            case _Role.BOUNDARY:
                pron.breaks.add(place + 1)
            case _Role.MARK | _Role.TONE | _Role.FOREIGN:
                pron.unreadable = word[place]

    def _starts_consonant(self, rest: str) -> bool:
        return rest[:1].isalpha() and rest[0] not in TONE_MARKS and not self.is_vowel(rest[0])

    def _role(self, char: str) -> _Role:
        orthography, category = self.rules.orthography, unicodedata.category(char)
        base = unicodedata.normalize("NFD", char)[0]
        if char in orthography.excluded or base in orthography.excluded:
            return _Role.FOREIGN
        if category[0] == "M":
            return _Role.MARK if self.alphabetic else _Role.SILENT
        shapes = {char, orthography.apostrophes[0]}
        if char in APOSTROPHES and shapes.isdisjoint(orthography.medial):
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

    def _geminate(self, pron: Pronunciation) -> None:
        phones = pron.phones
        while GEMINATE in phones:
            index = phones.index(GEMINATE)
            following = [p for p in phones[index + 1 : index + 2] if p != GEMINATE]
            if following and not self.is_vowel(following[0]):
                phones[index] = following[0]
            else:
                del phones[index], pron.places[index]

    def _place_tones(self, pron: Pronunciation) -> None:
        """A tone joins its syllable's vowel, or else a consonant, which then makes a syllable."""
        leading = 0 in pron.tones  # each is then written before its syllable
        edges = [-1, *pron.tones, max(pron.places, default=0) + 1]
        for number, (start, tone) in enumerate(pron.tones.items()):
            low, high = (start, edges[number + 2]) if leading else (edges[number], start)
            within = [index for index, place in enumerate(pron.places) if low < place < high]
            vowels = [index for index in within if self.is_vowel(pron.phones[index])]
            if bearers := vowels or within:
                bearer = bearers[0] if leading else bearers[-1]
                pron.phones[bearer] += tone
                pron.toned.add(bearer)
                pron.breaks.add(start if leading else start + len(tone))

    def _parse(self, rewrite: str) -> _Rewrite:
        found = REWRITE.fullmatch(rewrite)
        assert found  # check_rules saw to it
        target, result, before, after = (part.split() for part in found.groups(""))
        distances = [*range(-len(before), 0), *range(1, len(after) + 1)]
        names = [self._expand(name) for name in before + after]
        context = list(zip(distances, names, strict=True))
        return _Rewrite(frozenset(self._expand(target[0])), result, context)

    def _expand(self, names: str) -> list[str]:
        classes = self.rules.classes
        return [phone for name in names.split("|") for phone in classes.get(name, [name])]

    def _matches(self, phone: str, names: list[str]) -> bool:
        kind = "vowel" if self.is_vowel(phone) else "consonant"
        return phone in names or (phone != _EDGE and kind in names)

    def _rewrite(self, pron: Pronunciation) -> None:
        phones, places = [_EDGE, *pron.phones, _EDGE], [0, *pron.places, 0]
        for target, result, context in self._rewrites:
            if target.isdisjoint(phones):
                continue
            # Right to left: whether a Hindi vowel is silent depends on the next one's fate.
            for index in range(len(phones) - 2, 0, -1):
                if phones[index] in target and all(
                    0 <= index + distance < len(phones)
                    and self._matches(phones[index + distance], names)
                    for distance, names in context
                ):
                    phones[index : index + 1] = result
                    places[index : index + 1] = [places[index]] * len(result)
        pron.phones, pron.places = phones[1:-1], places[1:-1]


@cache
def _is_mark(char: str) -> bool:
    return unicodedata.category(char)[0] == "M"


def _is_variant(char: str) -> bool:
    return unicodedata.normalize("NFKD", char) != unicodedata.normalize("NFD", char)


def _is_of_script(char: str, script: str) -> bool:
    japanese = KANA + IDEOGRAPHS
    actual = script_of(char)
    return script in (actual, actual.split()[0]) or (actual in japanese and script in japanese)
