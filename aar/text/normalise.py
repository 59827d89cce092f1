"""Turn written text into comparable words, the same way for training and for scoring."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from aar.text.notes import NOTE, is_note, spoken_text
from aar.text.rules import Rules

__all__ = ["NOTE", "is_note", "main_script", "normalise", "script_of"]

_APOSTROPHES = "'’‘ʼ"
# Spellings that look alike but that Unicode's normal forms keep apart.
_SAME_LETTER = {
    **{old + "\u0d4d\u200d": new for old, new in zip("ണനരറലളക", "ൺൻർർൽൾൿ", strict=True)},  # chillu
    "ൻ്റ": "ന്റ",
    "ত্\u200d": "ৎ",
    "İ": "i",
}
_OLD_SPELLING = re.compile("|".join(_SAME_LETTER))
# Points and commas part words, but not inside a numeral (3.5) or a run of initials (u.s).
_POINTS = re.compile(r"(\d(?:[.,]\d+)+|(?<![^\s.,'])[a-z](?:\.'?[a-z](?![^\s.,']))+)|[.,]")
_QUOTED = re.compile(r"(?<!\S)'([^'](?:[^']|'(?=\S)){0,2000}?)'(?!\S)")


class _Characters(dict[int, str]):
    """A `str.translate` table, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        char, category = chr(code), unicodedata.category(chr(code))
        if char in _APOSTROPHES:
            result = "'"
        elif category[0] in "LMN" or char in ".,":  # M: vowel signs and tone marks
            result = "" if 0xFE00 <= code <= 0xFE0F else unicodedata.normalize("NFKC", char)
        else:  # joiners and soft hyphens vanish; the zero-width space parts words
            result = "" if category == "Cf" and char != "\u200b" else " "
        self[code] = result
        return result


_CHARACTERS = _Characters()


def normalise(text: str, rules: Rules | None = None) -> list[str]:
    """The words of `text`: lower case, composed, without punctuation, with every mark kept."""
    text = _OLD_SPELLING.sub(lambda found: _SAME_LETTER[found[0]], spoken_text(text))
    text = unicodedata.normalize("NFC", text.translate(_CHARACTERS).lower())
    text = _POINTS.sub(lambda found: found[1] or " ", text)
    if "'" in text:  # an apostrophe at a word's end (funds', po') stays, unless it closes a quote
        return [bare for word in _QUOTED.sub(r"\1", text).split() if (bare := word.lstrip("'"))]
    return text.split()


def script_of(char: str) -> str:
    """The script in a character's Unicode name, such as `Tamil`."""
    return unicodedata.name(char, "?").split()[0].title()


def main_script(sentences: Iterable[list[str]]) -> str | None:
    """The script of most letters, or None if there are no letters."""
    scripts: Counter[str] = Counter()
    text = "".join("".join(words) for words in sentences).replace(NOTE, "")
    for char, count in Counter(text).items():
        if unicodedata.category(char)[0] in "LM":
            scripts[script_of(char)] += count
    del scripts["Combining"]
    return max(sorted(scripts), key=scripts.__getitem__, default=None)
