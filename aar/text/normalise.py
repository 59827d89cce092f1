"""Turn written text into comparable words, the same way for training and for scoring."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache

from aar.files.notes import NOTE, spoken_text
from aar.text.characters import (
    ALL_APOSTROPHES,
    APOSTROPHES,
    JOINERS,
    PLUS,
    is_word_character,
    script_of,
)
from aar.text.g2p_rules import Rules
from aar.text.numerals import speller
from aar.text.orthography import Orthography, cased

_LONGEST_QUOTE = 300  # words
_REMEMBERED_NUMERALS = 4096
_CLOSERS = {"‘": "’", "‛": "’", "`": "'"}
_VANISHING = "՛՜՞"  # Armenian sets its punctuation over a word's stressed vowel
# Encodings of one spelling that Unicode's normal forms keep apart.
_SAME_LETTER = {
    **{old + "\u0d4d\u200d": new for old, new in zip("ണനരറലളക", "ൺൻർർൽൾൿ", strict=True)},  # chillu
    "ൻ്റ": "ന്റ",
    "ত্\u200d": "ৎ",
    "I\u0307": "İ",
}
_OLD_SPELLING = re.compile("|".join(_SAME_LETTER))
_FINAL_SIGMA = re.compile(r"(?<=\w)Σ(?!\w)")
_APOSTROPHE = re.compile(f"[{ALL_APOSTROPHES}]")
_JOINER = re.compile(f"[{JOINERS}]+")
_NUMERAL = re.compile(rf"(?<!\S)([{APOSTROPHES}]*+)(\d[\d.,]*+)(?=[{APOSTROPHES}]*+(?!\S))")
_JOINING_SCRIPTS = ("Arabic", "Syriac", "Mongolian", "Nko", "Adlam", "Sinhala")
_OF_NO_SCRIPT = ("Combining", "Modifier", "Superscript", "Variation", "?")
_VIRAMA = 9  # its combining class


def normalise(text: str, rules: Rules | None = None) -> list[str]:
    """The spoken words of `text`, as spelled, but in lower case and without punctuation.

    Numerals are spelled out, if the rules name a language for them.
    """
    tokeniser = normaliser(rules)
    text = spoken_text(text)
    words = tokeniser.split(text)
    if _APOSTROPHE.search(text):
        return [word for word in tokeniser.unquote(words) if word]
    return words


def normaliser(rules: Rules | None) -> Normaliser:
    if not rules:
        return _normaliser(Orthography())
    return _normaliser(rules.orthography, rules.numbers, rules.listed_numerals)


def main_script(sentences: Iterable[list[str]]) -> str | None:
    """The script of most letters, or None if there are no letters."""
    scripts: Counter[str] = Counter()
    text = "".join("".join(words) for words in sentences).replace(NOTE, "")
    for char, count in Counter(text).items():
        if unicodedata.category(char) in ("Lu", "Ll", "Lo", "Mn", "Mc"):
            scripts[script_of(char)] += count
    named = sorted(scripts.keys() - _OF_NO_SCRIPT)
    return max(named, key=lambda name: (scripts[name], name == "Latin"), default=None)


class _Characters(dict[int, str]):
    """A `str.translate` table, filled as characters are met."""

    def __init__(self, orthography: Orthography):
        self._orthography = orthography

    def __missing__(self, code: int) -> str:
        char = chr(code)
        self[code] = self._folded(char) if self._orthography.folded else self._as_typed(char)
        return self[code]

    def _folded(self, char: str) -> str:
        if char in "'’‘ʼ":
            return "'"
        if unicodedata.category(char)[0] in "LMN" and not _is_invisible(char):
            return "".join(map(self._cased, unicodedata.normalize("NFKC", char)))
        return _punctuation(char)

    def _as_typed(self, char: str) -> str:
        orthography = self._orthography
        if char in orthography.excluded and not char.isalnum():
            return "" if unicodedata.category(char) in ("Mn", "Mc", "Cf") else " "
        if char in "+" + PLUS and PLUS in orthography.medial:
            return PLUS
        if char in orthography.medial + APOSTROPHES + JOINERS:
            return char
        if _is_invisible(char) or char in _VANISHING:
            return ""
        return self._cased(char) if is_word_character(char) else _punctuation(char)

    def _cased(self, char: str) -> str:
        """Σ is left, since its small form depends on its place."""
        return char if char == "Σ" else cased(char, self._orthography)


def _is_invisible(char: str) -> bool:
    """Soft hyphens, direction marks and variation selectors, but not those that part words."""
    formats = unicodedata.category(char) == "Cf" and char not in "\u200b\u180e"
    return formats or "\ufe00" <= char <= "\ufe0f"


def _punctuation(char: str) -> str:
    if char in ".,":
        return char
    return "" if _is_invisible(char) or char == "\u180e" else " "


class Normaliser:
    """`split` cuts any part of a text; `unquote` then needs a whole run of its words."""

    def __init__(self, orthography: Orthography, numbers: str = "", listed: tuple[str, ...] = ()):
        self._orthography, self._numbers, self._listed = orthography, numbers, frozenset(listed)
        self._spelled = lru_cache(_REMEMBERED_NUMERALS)(self._spell)
        self._characters = _Characters(orthography)
        self._first = next((char for char in orthography.initial if char in ALL_APOSTROPHES), "")
        others = set(ALL_APOSTROPHES) - set(orthography.apostrophes)
        self._shapes = str.maketrans(dict.fromkeys(others, orthography.apostrophes[0]))

        symbols = set(orthography.medial) - set(ALL_APOSTROPHES)
        apostrophe, edge = f"[{APOSTROPHES}]", rf"[^\s.,{APOSTROPHES}]"
        # Points and commas part words, but not inside a numeral (3.5) or a run of initials (u.s).
        self._points = re.compile(
            rf"(\d(?:[.,]\d+)+|(?<!{edge})[a-z](?:\.{apostrophe}?[a-z](?!{edge}))+)"
            f"|{_any_of(set('.,') - symbols)}"
        )
        self._symbols = re.compile(_any_of(symbols - set(".,"))) if symbols else None
        never_first = _any_of(symbols - set(orthography.initial))
        never_last = _any_of(symbols - set(orthography.final))
        self._misplaced = re.compile(
            rf"(?<!\S)({apostrophe}*+){never_first}+"
            rf"|(?<!{never_last}){never_last}++(?={apostrophe}*+(?!\S))"
        )
        self._letterless = re.compile(rf"(?<!\S)(?:[\d.,{APOSTROPHES}]|{_any_of(symbols)})++(?!\S)")

    def split(self, text: str) -> list[str]:
        """Words that still have their single quotation marks."""
        text = _OLD_SPELLING.sub(lambda found: _SAME_LETTER[found[0]], text)
        text = text.translate(self._characters)
        if "Σ" in text and self._orthography.case != "keep":
            text = _FINAL_SIGMA.sub("ς", text).replace("Σ", "σ")
        if self._orthography.case == "turkish":
            text = text.replace("i\u0307", "i")  # İ, as other programs lower it
        if "\u200c" in text or "\u200d" in text:
            text = _JOINER.sub(self._needed_joiner, text)
        text = unicodedata.normalize("NFC", text)
        if "." in text or "," in text:
            text = self._points.sub(lambda found: found[1] or " ", text)
        if symbols := self._symbols:
            text = self._letterless.sub(lambda found: symbols.sub(" ", found[0]).strip(".,"), text)
            text = self._misplaced.sub(lambda found: found[1] or " ", text)
        if self._numbers:
            text = _NUMERAL.sub(lambda found: found[1] + self._spelled(found[2]), text)
        return text.split()

    def _spell(self, numeral: str) -> str:
        spelled = None if numeral in self._listed else speller(self._numbers).spell(numeral)
        return " ".join(self.unquote(self.split(spelled))) if spelled else numeral

    def unquote(self, words: list[str]) -> list[str]:
        """The same words without quotation marks, so some are empty. funds' keeps its mark."""
        orthography = self._orthography
        words = list(words)
        opened, opener = -1, ""  # the place and the mark of an open quotation
        for place, word in enumerate(words):
            if place - opened > _LONGEST_QUOTE:
                opener = ""
            alone = not word.strip(APOSTROPHES)
            quotes = word[0] in APOSTROPHES and word[0] not in orthography.initial
            if quotes and not (alone and opener):
                opened, opener = place, word[0]
                if alone:
                    continue
            partner = word[-1] in (opener, _CLOSERS.get(opener))
            stray = word[-1] in APOSTROPHES and (alone or word[-1] not in orthography.apostrophes)
            if opener and (partner or stray):
                words[place] = word.rstrip(APOSTROPHES)
                words[opened] = words[opened].removeprefix(opener)
                opener = ""
        return [self._reshaped(word) if _APOSTROPHE.search(word) else word for word in words]

    def _reshaped(self, word: str) -> str:
        """The word with its apostrophes in the orthography's shapes."""
        body = word.lstrip(APOSTROPHES)
        if not body:
            return ""
        if body == word:
            first = word[0]
            if first in ALL_APOSTROPHES and first not in self._orthography.apostrophes:
                first = self._first or first
            return first + word[1:].translate(self._shapes)
        mark = word[-len(body) - 1]
        first = mark if mark in self._orthography.initial else self._first
        return first + body.translate(self._shapes) if first else self._reshaped(body)

    def _needed_joiner(self, found: re.Match[str]) -> str:
        """A joiner stays inside a word whose spelling it changes."""
        joiner, text = found[0][-1], found.string
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        if joiner in self._orthography.medial:
            return joiner
        if not all(char and unicodedata.category(char)[0] in "LM" for char in (before, after)):
            return ""
        if script_of(before) in _JOINING_SCRIPTS or unicodedata.combining(after) == _VIRAMA:
            return joiner
        if joiner == "\u200d":  # the eyelash ra of Marathi and Nepali
            return joiner if text.endswith("र्", 0, found.start()) else ""
        # It stops a conjunct from forming, and Tamil has only one to stop.
        conjunct = script_of(before) != "Tamil" or after == "ஷ"
        return joiner if unicodedata.combining(before) == _VIRAMA and conjunct else ""


_normaliser = cache(Normaliser)


def _any_of(chars: set[str]) -> str:
    """A pattern for one of these characters, which matches nothing if there are none."""
    return "[" + (re.escape("".join(sorted(chars))) or r"^\s\S") + "]"
