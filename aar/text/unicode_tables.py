"""Letter tables for any script, from its characters' Unicode names and syllabic categories."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

from aar.text.characters import script_of

GEMINATE = "geminate"  # a phone that becomes a copy of the consonant after it
KANA = ("Hiragana", "Katakana")
IDEOGRAPHS = ("Cjk", "Ideographic")

_PLAIN_ALPHABETS = ("Latin", "Cyrillic", "Greek", "Armenian", "Georgian")
_ABJADS = ("Arabic", "Hebrew", "Syriac", "Thaana", "Samaritan")
_SYLLABARIES = (*KANA, "Cherokee", "Canadian", "Ethiopic", "Vai", "Yi", "Bamum")
_VOWELS_BY_OTHER_NAMES = "ᱚᱟᱤᱩᱮᱳⴰⴻⵉⵓⵧⵦ𞤢ⲁⲉⲏⲓⲟⲩⲱ"  # Ol Chiki, Tifinagh, Adlam, Coptic
# All of Unicode but the ideographs, Hangul's syllables and the private use area.
_CODES = range(0x3400), range(0xA000, 0xAC00), range(0x10000, 0x17000), range(0x1E000, 0x1F000)
_KINDS = {  # by Indic_Syllabic_Category
    "consonant": "Consonant Consonant_With_Stacker",
    "vowel": "Vowel_Independent",
    "sign": "Vowel_Dependent Vowel",
    "medial": "Consonant_Medial Consonant_Subjoined",
    "final": "Consonant_Final Consonant_Dead",
    "killer": "Virama Pure_Killer Invisible_Stacker",
    "nasal": "Bindu",
    "gemination": "Gemination_Mark",
    "silent": "Tone_Letter Avagraha",
}
_CLUSTERS = {"r": "k kh p ph t", "l": "k kh p ph h", "w": "k kh h", "m": "h", "n": "h", "ng": "h"}


@dataclass
class Table:
    """An alphabet needs only `vowels`: each of its letters is a phone."""

    letters: dict[str, str] = field(default_factory=dict)
    signs: dict[str, str] = field(default_factory=dict)
    vowels: set[str] = field(default_factory=set)
    finals: set[str] = field(default_factory=set)  # letters that never start a syllable
    inherent: str = ""


@cache
def unicode_table(script: str, inherent: str) -> Table:
    """`inherent` names the vowel that is not written, if the script has one."""
    if script in _PLAIN_ALPHABETS:
        return Table()
    if script == "Hangul":
        return _hangul()
    scripts = KANA if script in KANA + IDEOGRAPHS else (script,)
    names = {
        char: name
        for char in map(chr, chain(*_CODES))
        if (name := unicodedata.name(char, "")).startswith(tuple(map(str.upper, scripts)))
        and unicodedata.category(char)[0] in "LM"
        and script_of(char) in scripts
        and unicodedata.is_normalized("NFC", char)
    }
    if scripts[0] in _SYLLABARIES:
        return _syllabary(names)
    if script in _ABJADS:
        return _abjad(names, inherent)
    table = _abugida(names, inherent)
    return table if table.signs else _alphabet(names)


def _letter_name(name: str) -> list[str]:
    """`THAI CHARACTER KO KAI` gives ko, kai."""
    letter = re.sub(r".* (LETTER|CHARACTER|SIGN|VOWEL|CONSONANT|SYLLABLE|SYLLABICS) ", "", name)
    return letter.lower().split()


def _alphabet(names: dict[str, str]) -> Table:
    vowel_name = re.compile(r" (VOWEL .*|[AEIOU]+H?)$")
    vowels = {char for char, name in names.items() if vowel_name.search(name)}
    return Table(vowels=vowels | (names.keys() & _VOWELS_BY_OTHER_NAMES))


def _abjad(names: dict[str, str], inherent: str) -> Table:
    """Every letter is a consonant with a short vowel; lexicons/abjad.yaml does the rest."""
    letters = {
        char: "-".join(word for word in _letter_name(name) if word != "final") + f" {inherent}"
        for char, name in names.items()
        if unicodedata.category(char) == "Lo"
    }
    return Table(letters, vowels={inherent}, inherent=inherent)


def _syllabary(names: dict[str, str]) -> Table:
    table = Table()
    for char, name in names.items():
        if unicodedata.category(char) in ("Lm", "Mn"):
            continue
        words = _letter_name(name)
        found = re.fullmatch(r"([^aeiou]*)([aeiou].*|[vy][rtxp]*)", words[-1])
        if words == ["small", "tu"]:
            table.letters[char] = GEMINATE
        elif found and "final" not in words:
            table.letters[char] = f"{found[1]} {_vowel_name(found[2])}".strip()
            table.vowels.add(_vowel_name(found[2]))
        else:
            table.letters[char] = char if "final" in words else words[-1]
        small = words[0] == "small"  # kana; Cherokee's small letters have the word elsewhere
        if small or table.letters[char].split()[-1] not in table.vowels:
            table.finals.add(char)
    return table


def _vowel_name(word: str) -> str:
    """A name that no consonant has."""
    return word if word[0] in "aeiou" else f"i{word}"


def _hangul() -> Table:
    """The letters that a syllable block decomposes into, named as in the blocks' names."""

    def short_name(*jamo: str) -> str:
        return _letter_name(unicodedata.name(unicodedata.normalize("NFC", "".join(jamo))))[0]

    silent, a = "\u110b", "\u1161"
    onsets = {char: short_name(char, a)[:-1] for char in map(chr, range(0x1100, 0x1113))}
    codas = {char: short_name(silent, a, char)[1:] for char in map(chr, range(0x11A8, 0x11C3))}
    table = Table(onsets | codas)
    for char in map(chr, range(0x1161, 0x1176)):
        name = short_name(silent, char)
        table.letters[char] = re.sub("^([wy])", r"\1 ", name)
        table.vowels.add(name.lstrip("wy"))
    return table


def _abugida(names: dict[str, str], inherent: str) -> Table:
    import regex  # slow to import, and only it has these properties

    kinds = regex.compile(
        "|".join(
            f"(?P<{kind}>[" + "".join(rf"\p{{InSC={name}}}" for name in categories.split()) + "])"
            for kind, categories in _KINDS.items()
        )
    )
    table = Table(vowels={inherent}, inherent=inherent)
    for char, name in names.items():
        if found := kinds.match(char):
            # The shortest word names the phone: KO KAI, SHAN KA, TALL AA.
            words = [word for word in _letter_name(name) if word not in ("mon", "low", "big")]
            _add_letter(table, char, found.lastgroup, min(words, key=len))
    preposed = regex.findall(r"\p{InPC=Visual_Order_Left}", "".join(names))
    table.letters |= _preposed_vowels(table, preposed)
    return table


def _add_letter(table: Table, char: str, kind: str | None, word: str) -> None:
    consonant = re.split("[^a-z]|[aeiou]", word)[0] or "q"
    vowel = _vowel_name(next(iter(re.findall("[aeiou]+y?", word)), word))
    match kind:
        case "consonant":
            table.letters[char] = f"{consonant} {table.inherent}"
        case "vowel":
            table.letters[char] = vowel
        case "sign":
            table.signs[char] = vowel
        case "medial":
            table.signs[char] = f"{consonant} {table.inherent}"
        case "final":
            table.letters[char] = consonant
            table.finals.add(char)
        case "killer":
            table.signs[char] = ""
        case "nasal":
            table.letters[char] = "nv"
        case "gemination":
            table.letters[char] = GEMINATE
        case "silent":
            table.letters[char] = ""
    if kind in ("vowel", "sign"):
        table.vowels.add(vowel)


def _preposed_vowels(table: Table, signs: list[str]) -> dict[str, str]:
    """Thai's เ and its like are typed before the consonants that they are said after."""
    suffix = f" {table.inherent}"
    single = {
        char: phones.removesuffix(suffix)
        for char, phones in table.letters.items()
        if phones.endswith(suffix)
    }
    onsets = single | {
        first + second: f"{single[first]} {single[second]}"
        for second in single
        for first in single
        if single[first] in _CLUSTERS.get(single[second], "").split()
    }
    return {
        sign + letters: f"{phones} {table.signs[sign]}"
        for sign in signs
        for letters, phones in onsets.items()
    }
