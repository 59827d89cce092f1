"""Infer an orthography from text: which symbols, digits and foreign letters are its letters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from aar.files.notes import spoken_text
from aar.text.characters import ALL_APOSTROPHES, APOSTROPHES, LETTER_APOSTROPHE, PLUS, script_of
from aar.text.g2p_rules import ALPHABET_VOWELS
from aar.text.normalise import main_script, normalise
from aar.text.orthography import Orthography

_ALPHABETS = ("Latin", "Greek", "Cyrillic")  # they lend letters
_FEWEST_WORDS = 3  # distinct words that must show a use which could be a slip
_RARE = 0.005  # a use in a smaller share of the distinct words is a slip
_COMMON = 0.05

# Patterns run on the text's outline, in which V is a small vowel, c another small or caseless
# letter, C a capital, 0 a digit, and marks are gone. @ stands for the symbol.
_LETTER = "[VcC]"
_SURE_USES = {  # uses that punctuation does not have
    ":": "V@[Vc]",
    "·": f"{_LETTER}@[Vc]",
    "!": rf"(?<![^\s(“‘'])@{_LETTER}",
    "|": rf"(?<![^\s(“‘'])@+{_LETTER}",
    "״": f"{_LETTER}@{_LETTER}",
}
_LIKELY_USE = r"(?<![^\sVc])@[Vc]|(?<!\S)C@[Vc]"
_SYMBOLS = ':·!|?=@^~+°‿↓↑"״'
_NEVER_FIRST, _NEVER_LAST = ':·‿"״', '!|"״'
_EJECTIVES = ("k", "q", "p", "ch", "ts", "tz", "ng")  # an elision seldom follows these


class _Outline(dict[int, str]):
    """A `str.translate` table, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        char, category = chr(code), unicodedata.category(chr(code))
        if category[0] == "M":
            kind = "" if script_of(char) == "Combining" else "V"
        elif char.isalpha():
            vowel = unicodedata.normalize("NFD", char)[0] in ALPHABET_VOWELS
            kind = "C" if char.isupper() else "V" if vowel else "c"
        else:
            kind = "0" if char.isdecimal() else char
        self[code] = kind
        return kind


_OUTLINE = _Outline()


def infer_orthography(texts: Sequence[str]) -> tuple[str | None, Orthography]:
    """The script of most letters, if there are any, and the texts' orthography."""
    text = unicodedata.normalize("NFC", "\n".join(map(spoken_text, texts)))
    script = main_script([[text]])
    tokens = sorted(set(text.split()))
    orthography = _apostrophes(text)
    for symbol in _SYMBOLS:
        holders = [token.translate(_OUTLINE) for token in tokens if symbol in token]
        if _is_letter(symbol, holders, len(tokens), script):
            orthography = _with_symbol(orthography, symbol, holders)
    words = set(normalise(" ".join(tokens)))
    digits = _digit_letters(words)
    return script, replace(
        orthography,
        case="turkish" if _has_dotless_i(text) else "lower",
        capitals=_palochkas(text) if script == "Cyrillic" else "",
        tone_digits=not digits and _has_tone_digits(words),
        borrowed=_borrowed_letters(words, script) + digits,
    )


def _is_letter(symbol: str, holders: list[str], size: int, script: str | None) -> bool:
    """`holders` are the outlines of the distinct tokens that have the symbol, out of `size`."""

    def uses(pattern: str) -> int:
        compiled = re.compile(pattern.replace("@", re.escape(symbol)))
        return sum(bool(compiled.search(holder)) for holder in holders)

    if not holders:
        return False
    if symbol == '"':  # typed for Hebrew's gershayim
        return script == "Hebrew" and uses(_SURE_USES["״"]) > 0
    if symbol in _SURE_USES and uses(_SURE_USES[symbol]) >= max(1, _RARE * size, len(holders) / 4):
        return True
    if symbol == ":" and uses(r"(?<!\S)[Vc]*V@") >= max(_FEWEST_WORDS, 2 * _COMMON * size):
        return uses("V@") >= 0.9 * len(holders)  # length, marked only at the ends of words
    return uses(_LIKELY_USE) >= max(_FEWEST_WORDS, _RARE * size, len(holders) / 3)


def _with_symbol(orthography: Orthography, symbol: str, holders: list[str]) -> Orthography:
    first = symbol not in _NEVER_FIRST and any(holder[0] == symbol for holder in holders)
    letter = symbol.replace("+", PLUS)
    return replace(
        orthography,
        initial=orthography.initial + letter if first or symbol in "!|" else orthography.initial,
        medial=orthography.medial + letter,
        final=orthography.final if symbol in _NEVER_LAST else orthography.final + letter,
    )


def _apostrophes(text: str) -> Orthography:
    """The shapes that words are typed with, and whether they are phones and can start a word."""
    shape = f"[{APOSTROPHES}]"
    lines = [line for line in text.splitlines() if re.search(f"[{ALL_APOSTROPHES}]", line)]
    outline = "\n".join(lines).translate(_OUTLINE)
    quotation = rf"(?<![VcC0]){shape}(?=\S)[^\n]{{1,300}}?{shape}(?![VcC0])"
    unquoted, quotes = re.subn(quotation, lambda found: found[0][1:-1], outline)
    quotes += len(re.findall(rf"[.,!?;]{shape}(?![VcC0])", unquoted))  # opened on another line

    inner = Counter(re.findall(rf"(?<=[VcC])[{ALL_APOSTROPHES}]", unquoted))
    first = Counter(re.findall(rf"(?<![VcC0]){shape}(?=[Vc])", unquoted))
    last = len(re.findall(rf"V{shape}(?![VcC0])", unquoted))
    glottal = first.total() + _count_glottal(lines)
    fewest = max(1, _RARE * len(text.split()))
    # Where words both start and end with one, many pair up by chance; other uses tell them apart.
    starts = glottal >= fewest and first.total() >= max(1, quotes / 4) and glottal + last > quotes
    is_phone = glottal >= max(fewest, inner.total() / 4) and (starts or glottal > first.total())

    if LETTER_APOSTROPHE in text:
        inner[LETTER_APOSTROPHE] += 1
    slips = {char for char in inner if char not in "'’ʼ" and inner[char] < fewest}
    used = Counter({char: inner[char] for char in inner.keys() - slips})
    if starts and not used:
        used = first
    if not used:
        return Orthography()
    (main, most), *others = sorted(used.items(), key=lambda item: (-item[1], item[0]))
    # ' and ’ are one mark as two keyboards type it; the other shapes may well be other letters.
    kept = main + "".join(
        other
        for other, count in others
        if other == LETTER_APOSTROPHE or (10 * count >= most and {main, other} != {"'", "’"})
    )
    initial = first.most_common(1)[0][0] if starts else ""
    if starts and {initial, main} == {"'", "’"}:
        initial = main
    if re.search(rf"(?<!\S){LETTER_APOSTROPHE}", text):
        initial += LETTER_APOSTROPHE
    letters = kept if is_phone or main == LETTER_APOSTROPHE else ""
    return Orthography(apostrophes=kept, initial=initial, medial=letters, final=letters)


def _count_glottal(lines: list[str]) -> int:
    """Apostrophes that look like a glottal stop or an ejective, rather than an elision."""
    pattern = re.compile(rf"(?<!\w)(\w++)[{APOSTROPHES}](?=(\w))")
    return sum(
        before[0].islower()  # Turkish parts a name from its suffix so
        and after.translate(_OUTLINE) == "V"
        and (before.endswith(_EJECTIVES) or before[-1].translate(_OUTLINE) == "V")
        and not before.endswith("qu")  # French
        for line in lines
        for before, after in pattern.findall(line)
    )


def _has_dotless_i(text: str) -> bool:
    """More often than a few Turkish names would bring, and with no English `I`."""
    turkish = text.count("ı") + text.count("İ")
    often = turkish > 0 and turkish >= 0.15 * (text.count("i") + text.count("I"))
    return often and len(re.findall(r"\bI\b", text)) <= turkish / 20


def _palochkas(text: str) -> str:
    """Caucasian languages write this letter as a capital everywhere, or type I for it."""
    return "".join(capital for capital in "ӀI" if re.search(f"[а-я]{capital}", text))


def _has_tone_digits(words: set[str]) -> bool:
    """Many words have up to three digits after a vowel or its coda, as in ma55."""
    numbered = (word.translate(_OUTLINE) for word in words if re.search(r"\d", word))
    toned = sum(bool(re.match(r"[^0]*Vc{0,2}0{1,3}(?!0)", outline)) for outline in numbered)
    return toned >= max(1, _COMMON * len(words))


def _digit_letters(words: set[str]) -> str:
    """Digits that start many words before a vowel, as 7 does for a glottal stop."""
    starts = Counter(w[0] for w in words if w[0].isdecimal() and w[1:2].translate(_OUTLINE) == "V")
    inside = {char for word in words for char in re.findall(r"(?<=[^\W\d])\d", word)}
    fewest = max(_FEWEST_WORDS, _RARE * len(words))
    return "".join(sorted(digit for digit in inside if starts[digit] >= fewest))


def _borrowed_letters(words: set[str], script: str | None) -> str:
    """Letters of other alphabets that mostly stand in words with native letters, as IPA's ε."""

    def can_lend(char: str) -> bool:
        if unicodedata.category(char) in ("Co", "Cn"):
            return True
        # In other scripts, English words take native endings and stay foreign.
        foreign = char.isascii() and script not in _ALPHABETS
        return char.isalpha() and script_of(char) in _ALPHABETS and not foreign

    bases = {char: unicodedata.normalize("NFD", char)[0] for char in set("".join(words))}
    native = {char for char in bases if script_of(char) == script}
    lent = {char for char, base in bases.items() if char not in native and can_lend(base)}
    holders, mixed = Counter[str](), Counter[str]()
    for word in words:
        if loans := {bases[char] for char in lent.intersection(word)}:
            holders.update(loans)
            if not native.isdisjoint(word):
                mixed.update(loans)
    borrowed = {base for base in mixed if 3 * mixed[base] >= holders[base]}
    if "i" in borrowed:
        borrowed.add("I")  # it may stay a capital, as a palochka
    return "".join(sorted(borrowed))
