"""What a language writes words with, beyond its script's letters, and how it uses capitals."""

import unicodedata
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from aar.config import Settings
from aar.text.characters import (
    ALL_APOSTROPHES,
    APOSTROPHES,
    JOINERS,
    PLUS,
    is_word_character,
    script_of,
)

Case = Literal["lower", "turkish", "keep"]


class Orthography(Settings, frozen=True):
    """What belongs to a word, beyond letters and marks. Most fields are runs of characters."""

    case: Case = "lower"
    capitals: str = ""  # that are letters of their own, so are not lowered
    apostrophes: str = "'ʼ"  # the shapes that stay; any other becomes the first
    initial: str = ""  # symbols that are letters at a word's start,
    medial: str = ""  # inside it,
    final: str = ""  # and at its end
    tone_digits: bool = False
    borrowed: str = ""  # letters from other scripts, without their marks; digits used as letters
    excluded: str = ""  # never letters
    folded: bool = False  # compatibility forms are folded, and symbols and joiners dropped


def with_letters(base: Orthography, letters: Mapping[str, str], script: str) -> Orthography:
    """Take in a rules file's table. A symbol is a letter at the places where the table has it."""
    keys = [key.replace("+", PLUS) for key in letters if key]
    chars = set("".join(keys)) - {" "}
    shapes = "".join(char for char in ALL_APOSTROPHES if char in chars)
    symbols = {char for char in chars if not is_word_character(char) or char in JOINERS + shapes}
    first = {key[0] for key in keys if key not in (":", ".", ",")}
    last = {key[-1] for key in keys if key not in ("!", ".", ",")}  # alone, these end sentences
    twins = [key for key, phones in letters.items() if letters.get(key.lower(), phones) != phones]
    foreign = {char for char in chars if char.isalpha() and script_of(char) != script}

    def joined(old: str, new: set[str]) -> str:
        if len(shapes) == 1 and shapes in new:  # it stands for the shape in the text
            new = new - {shapes} | {base.apostrophes[0]}
        return _sorted({*old} | new)

    return replace(
        base,
        capitals=_sorted({*base.capitals, *filter(str.isupper, "".join(twins))}),
        apostrophes=shapes if len(shapes) > 1 else base.apostrophes,
        initial=joined(base.initial, symbols & first),
        medial=joined(base.medial, symbols),
        final=joined(base.final, symbols & last),
        borrowed=_sorted({*base.borrowed} | foreign),
    )


def without_letters(base: Orthography, chars: str) -> Orthography:
    """These are no letters, whatever the text shows."""
    excluded = set(chars.replace("+", "+" + PLUS))
    if not excluded.isdisjoint(APOSTROPHES):
        excluded.update(APOSTROPHES)
    return replace(
        base,
        initial=_sorted({*base.initial} - excluded),
        medial=_sorted({*base.medial} - excluded),
        final=_sorted({*base.final} - excluded),
        excluded=_sorted({*base.excluded} | excluded),
    )


def _sorted(chars: set[str]) -> str:
    return "".join(sorted(chars))


def as_normalised(letter: str, orthography: Orthography) -> str:
    """A table's key, as words will have it."""
    chars = []
    for char in letter.replace("+", PLUS):
        if char in ALL_APOSTROPHES and char not in orthography.apostrophes:
            char = orthography.apostrophes[0]
        chars.append(cased(char, orthography))
    return unicodedata.normalize("NFC", "".join(chars))


def cased(char: str, orthography: Orthography) -> str:
    """A letter in the case that words are kept in."""
    if orthography.case == "keep" or char in orthography.capitals:
        return char
    if script_of(char) == "Cherokee" and not orthography.folded:
        return char.upper()  # its everyday letters are Unicode's capitals
    if char == "I" and orthography.case == "turkish":
        return "ı"
    return "i" if char == "İ" else char.lower()
