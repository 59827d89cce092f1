"""What Unicode says of a character: its script, and whether it is part of a word."""

import unicodedata
from functools import cache

APOSTROPHES = "'’‘‛`´′᾽՚"  # shapes that may be quotation marks too
LETTER_APOSTROPHE = "ʼ"
ALL_APOSTROPHES = APOSTROPHES + LETTER_APOSTROPHE
JOINERS = "\u200c\u200d"
PLUS = "＋"  # stands for the letter + in a normalised word, since + marks subwords
TONE_MARKS = frozenset(
    "˥˦˧˨˩˪˫˹˺˻˼ˊˋˉˇˆˍˎˏ˙˗˖꞊⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺₀₁₂₃₄₅₆₇₈₉" + "".join(map(chr, range(0xA700, 0xA71B)))
)

# Words or parts of words, though not to Unicode. The last stands where a letter was lost.
_WORD_SIGNS = "၌၍၎၏۽۾׳\u180e\ufffd"
_LONG_NAMES = {"New": 3} | dict.fromkeys(
    ("Ol", "Tai", "Meetei", "Syloti", "Kayah", "Pahawh", "Hanifi", "Sora", "Warang", "Bassa"), 2
)  # words in the script's name


def is_word_character(char: str) -> bool:
    """Whether a character belongs to its word in any language."""
    category, code = unicodedata.category(char), ord(char)
    if category == "Sk":  # tone letters and IPA's spacing marks, but no ^ or skin tone
        return 0x2B0 <= code <= 0x2FF or 0xA700 <= code <= 0xAB6F
    if category == "Cn":  # newer than Python's tables: a letter, unless among the emoji
        return not 0x1F000 <= code <= 0x1FFFF
    return category[0] in "LMN" or category == "Co" or char in TONE_MARKS or char in _WORD_SIGNS


@cache
def script_of(char: str) -> str:
    """The script in a character's Unicode name, such as `Tamil`."""
    if unicodedata.category(char) in ("Lu", "Ll", "Lo"):  # a wide or styled form has its own name
        char = unicodedata.normalize("NFKC", char).strip()[0]
    words = unicodedata.name(char, "?").title().split()
    return " ".join(words[: _LONG_NAMES.get(words[0], 1)])


def as_written(word: str) -> str:
    """A normalised word, for output."""
    return word.replace(PLUS, "+")
