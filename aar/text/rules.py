"""A language's spelling rules: what its own text shows, Unicode's data, and the rules files."""

import re
import unicodedata
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from aar.errors import AarError
from aar.files.config import Settings
from aar.files.plain import read_yaml, to_record
from aar.files.resources import LEXICONS
from aar.text.characters import (
    APOSTROPHES,
    JOINERS,
    LETTER_APOSTROPHE,
    PLUS,
    is_spelling,
    script_of,
)
from aar.text.unicode_tables import unicode_table

REWRITE = re.compile(r"\s*(\S+)\s*->([^/]*)(?:/([^_]*)_([^_]*))?")

# The general rule: every letter is a sound, and these, with or without marks, are vowels.
ALPHABET_VOWELS = (
    "aeiouyæøœɑɐɒɔəɛɜɨɪıʉʊʌǝɯɤɵɘɞɶʏɚɝɩɷɿʅʮʯᵻᵿꭤꭥꞷ@+аеиоуыэюяіїєәөүұӕѣѫѵԑαεηιουωϵաեէըիոօაეიოუ"
)
_ALPHABET_GLIDES = "hlrwjрльъλρ"
_DOTLESS_I_LANGUAGES = ("tr", "tur", "az", "aze", "azj", "crh", "gag", "tt", "tat")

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


class Rules(Settings, frozen=True):
    """All that turns text into words and syllables. A model keeps a copy.

    The defaults give stored rules that lack a field the meaning that they were trained with.
    """

    name: str
    script: str
    letters: dict[str, str] = {}  # letter -> its sounds
    signs: dict[str, str] = {}  # mark -> the sounds that replace the inherent vowel before it
    inherent: str = ""
    vowels: list[str] = []
    glides: list[str] = []  # may follow another consonant at the start of a syllable
    classes: dict[str, list[str]] = {}
    rewrites: list[str] = []  # "sound -> sounds / before _ after", applied in order
    consonants: list[str] = []  # whatever letter their names start with
    finals: list[str] = []  # letters that never start a syllable
    alphabetic: bool = False  # the general rule holds, even though there are `letters`
    hiatus: bool | None = None  # adjacent vowels are two syllables; None: unless alphabetic
    orthography: Orthography = Orthography(apostrophes="'", folded=True)


class _RuleFile(Settings, frozen=True):
    name: str = ""
    scripts: dict[str, int] | list[str] = []  # with the first code point of each one's block
    script: str = ""
    extends: str = ""
    letters: dict[str, str | None] = {}
    signs: dict[str, str | None] = {}
    letter_offsets: dict[int, str] = {}
    sign_offsets: dict[int, str] = {}
    rows: dict[str, str] = {}  # a syllabary: the first letter of a row -> its consonant
    orders: list[str] = []  # and the vowel of each place in a row
    inherent: str = ""
    vowels: list[str] = []
    consonants: list[str] = []
    glides: list[str] | None = None
    classes: dict[str, list[str]] = {}
    rewrites: list[str] = []
    hiatus: bool | None = None
    case: Case | None = None
    not_letters: list[str] = []


def choose_rules(
    script: str, language: str | None = None, shown: Orthography | None = None
) -> Rules:
    """The rules that `language` names (a code or a YAML file), or else those for `script`.

    `shown` is what the language's own text shows; a rules file overrides it.
    """
    shown = shown or Orthography()
    if language and language.lower().endswith((".yaml", ".yml")):
        return _load(Path(language), script, shown)
    bundled = _bundled()
    code = re.split("[-_]", (language or "").lower())[0]
    if code in bundled:
        return _load(bundled[code], script, shown)
    if language and not re.fullmatch("[a-z]{2,3}", code):
        raise AarError(
            f"`{language}` is not a language code; give a YAML file of rules, or a code such as "
            + ", ".join(name for name in bundled if len(name) == 2)
        )
    if code in _DOTLESS_I_LANGUAGES:
        shown = replace(shown, case="turkish")
    return _for_script(script, shown)


def check_rules(rules: Rules, source: object) -> None:
    """Refuse rules that no word could be spelled by."""
    for rewrite in rules.rewrites:
        if not REWRITE.fullmatch(rewrite):
            raise AarError(f"{source}: `{rewrite}` is not a rewrite; write it as `a -> b / c _ d`")
    for letter in (*rules.letters, *rules.signs):
        if letter.split() != [letter]:
            raise AarError(f"{source}: the letter `{letter}` is empty or has a space; correct it")
    for sound in (*rules.vowels, *rules.consonants, *rules.glides):
        if sound.split() != [sound]:
            raise AarError(f"{source}: `{sound}` is not one sound; part sounds with commas")
    orthography = rules.orthography
    if not rules.script:
        raise AarError(f"{source}: the rules name no script; give one, such as Latin")
    if not {*orthography.apostrophes} <= {*APOSTROPHES, LETTER_APOSTROPHE} or (
        not orthography.apostrophes
    ):
        raise AarError(f"{source}: `apostrophes` must be one or more apostrophes; correct it")
    if any(map(str.isspace, orthography.medial)):
        raise AarError(f"{source}: a space cannot be a letter; remove it from `medial`")


def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(LEXICONS.glob("*.yaml"))}


def _read(path: Path) -> _RuleFile:
    content = read_yaml(path)
    if isinstance(letters := content.get("letters"), dict):  # YAML reads the letter 7 as a number
        content["letters"] = {str(k) if type(k) is int else k: v for k, v in letters.items()}
    return to_record(content, _RuleFile, path)


def _for_script(script: str, shown: Orthography) -> Rules:
    files = {path: _read(path) for path in _bundled().values()}
    own = [path for path, file in files.items() if file.script == script]
    shared = [path for path, file in files.items() if script in file.scripts]
    return _load((own + shared)[0], script, shown) if own or shared else _general(script, shown)


def _general(script: str, shown: Orthography, inherent: str = "") -> Rules:
    table = unicode_table(script, inherent or "a")
    alphabetic = not table.letters
    return Rules(
        f"general {script}",
        script,
        letters=table.letters,
        signs=table.signs,
        inherent=table.inherent,
        vowels=[*(ALPHABET_VOWELS if alphabetic else ""), *sorted(table.vowels)],
        glides=list(_ALPHABET_GLIDES if alphabetic else ""),
        finals=sorted(table.finals),
        alphabetic=alphabetic,
        orthography=shown,
    )


def _load(path: Path, script: str, shown: Orthography, extended: bool = False) -> Rules:
    """A file's own script replaces the text's, unless a file that names one extends it."""
    file = _read(path)
    script = script if extended else file.script.title() or script
    if file.scripts and script not in file.scripts:
        raise AarError(f"{path}: these rules do not cover {script} script; choose other rules")
    bundled = _bundled()
    if file.extends and file.extends not in bundled:
        raise AarError(f"{path}: cannot extend `{file.extends}`; choose {', '.join(bundled)}")
    if file.extends:
        base = _load(bundled[file.extends], script, shown, extended or bool(file.script))
    elif file.inherent or file.rows or path in bundled.values():  # a whole system of its own
        base = _general(script, shown, file.inherent)
    else:
        base = _for_script(script, shown)
    rules = _extended(base, file, file.name or path.stem)
    check_rules(rules, path)
    return rules


def _extended(base: Rules, file: _RuleFile, name: str) -> Rules:
    block = file.scripts.get(base.script, 0) if isinstance(file.scripts, dict) else 0
    syllabary = {
        chr(ord(first[0]) + order): f"{consonant} {vowel}".strip()
        for first, consonant in file.rows.items()
        for order, vowel in enumerate(file.orders)
    }
    own_letters = _entries(file.letters, file, base)
    own_signs = _entries(file.signs, file, base)
    orthography = _declared(base.orthography, file, own_letters | own_signs)
    letters = syllabary | _in_block(file.letter_offsets, block) | own_letters
    letters = {_as_normalised(key, orthography): value for key, value in letters.items()}
    signs = _in_block(file.sign_offsets, block) | own_signs
    sounds = " ".join(letters.values()).split()
    # The general rule takes y for a vowel, but a list of vowels that leaves it out means it.
    unlisted = [s for s in sounds if s[0] == "y" and s not in file.vowels] if file.vowels else []
    glides = base.glides
    if file.glides is not None:
        glides = [*(base.glides if base.alphabetic else []), *file.glides]
    alphabetic = base.alphabetic and not (file.inherent or file.rows)
    return replace(
        base,
        name=f"{name} ({base.script})" if len(file.scripts) > 1 else name,
        letters={k: v for k, v in base.letters.items() if k not in signs} | letters,
        signs={k: v for k, v in base.signs.items() if k not in letters} | signs,
        inherent=file.inherent or base.inherent,
        vowels=list(dict.fromkeys(base.vowels + file.vowels)),
        consonants=sorted({*base.consonants, *file.consonants, *unlisted} - {*file.vowels}),
        glides=glides,
        classes=base.classes | file.classes,
        rewrites=file.rewrites + base.rewrites,
        finals=[letter for letter in base.finals if letter not in letters],
        alphabetic=alphabetic,
        hiatus=base.hiatus if file.hiatus is None else file.hiatus,
        orthography=orthography,
    )


def _entries(table: dict[str, str | None], file: _RuleFile, base: Rules) -> dict[str, str]:
    """A file for other scripts too gives each only its own letters."""
    shared = file.scripts or file.script.title() not in ("", base.script)
    return {
        unicodedata.normalize("NFC", key): sounds or ""
        for key, sounds in table.items()
        if not shared or script_of(key[:1] or " ") == base.script
    }


def _in_block(offsets: dict[int, str], block: int) -> dict[str, str]:
    chars = {chr(block + offset): sounds for offset, sounds in offsets.items()}
    return {char: sounds for char, sounds in chars.items() if unicodedata.name(char, "")}


def _declared(shown: Orthography, file: _RuleFile, letters: dict[str, str]) -> Orthography:
    """A symbol is a letter at those places in a word where the file's letters have it."""
    excluded = set("".join(file.not_letters).replace("+", "+" + PLUS))
    if excluded & set(APOSTROPHES):
        excluded |= set(APOSTROPHES)
    keys = [key.replace("+", PLUS) for key in letters if key]
    symbols = {c for key in keys for c in key if not is_spelling(c) or c in JOINERS} - {" "}
    last = {key[-1] for key in keys if key not in ("!", ".", ",")}  # alone, these end sentences
    first = {key[0] for key in keys if key not in (":", ".", ",")}
    twins = {
        char
        for key, sounds in letters.items()
        if letters.get(key.lower(), sounds) != sounds
        for char in key
        if char.isupper()
    }
    shapes = [c for c in APOSTROPHES + LETTER_APOSTROPHE if any(c in key for key in keys)]
    apostrophes = shown.apostrophes
    if len(shapes) > 1:  # the file tells them apart
        apostrophes = "".join(shapes)

    def joined(old: str, new: set[str]) -> str:
        if len(shapes) == 1 and shapes[0] in new:  # it stands for the text's own shape
            new = new - {shapes[0]} | {apostrophes[0]}
        return "".join(sorted({*old} - excluded | new))

    symbols |= set(shapes)
    return replace(
        shown,
        case=file.case or shown.case,
        capitals="".join(sorted({*shown.capitals} | twins)),
        apostrophes=apostrophes,
        initial=joined(shown.initial, symbols & first),
        medial=joined(shown.medial, symbols),
        final=joined(shown.final, symbols & last),
        tone_digits=shown.tone_digits and not any(map(str.isdigit, excluded)),
        excluded="".join(sorted({*shown.excluded} | excluded - set(APOSTROPHES))),
    )


def _as_normalised(letter: str, orthography: Orthography) -> str:
    """A table's key, as words will have it."""
    chars = []
    for char in letter.replace("+", PLUS):
        if char in APOSTROPHES + LETTER_APOSTROPHE and char not in orthography.apostrophes:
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
