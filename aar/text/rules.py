"""A language's spelling rules, built from the files in lexicons/."""

import re
import unicodedata
from pathlib import Path

import msgspec

from aar.errors import AarError
from aar.files.config import Settings
from aar.files.plain import read_yaml, to_record
from aar.files.resources import LEXICONS

REWRITE = re.compile(r"\s*(\S+)\s*->([^/]*)(?:/([^_]*)_([^_]*))?")

# The general rule: every letter is a sound, and these, with or without marks, are vowels.
_ALPHABET_VOWELS = "aeiouyæøœɑɐɒɔəɛɜɨɪıʉʊʌǝаеиоуыэюяіїєәөүұαεηιουωաեէըիոօաეიოუა"
_ALPHABET_GLIDES = "hlrwjрльъλρ"


class Rules(Settings, frozen=True):
    """All that turns a word into syllables. A model keeps a copy."""

    name: str
    script: str
    letters: dict[str, str] = {}  # letter -> its sounds; empty: each letter is its own sound
    signs: dict[str, str] = {}  # mark -> the sounds that replace the inherent vowel before it
    inherent: str = ""
    vowels: list[str] = []
    glides: list[str] = []  # may follow another consonant at the start of a syllable
    classes: dict[str, list[str]] = {}
    rewrites: list[str] = []  # "sound -> sounds / before _ after", applied in order


class _RuleFile(Settings, frozen=True):
    name: str
    scripts: dict[str, int] = {}  # script -> first code point of its block
    script: str = ""
    extends: str = ""
    letters: dict[str, str] = {}
    signs: dict[str, str] = {}
    letter_offsets: dict[int, str] = {}
    sign_offsets: dict[int, str] = {}
    rows: dict[str, str] = {}  # a syllabary: the first letter of a row -> its consonant
    orders: list[str] = []  # and the vowel of each place in a row
    inherent: str = ""
    vowels: list[str] = []
    glides: list[str] = []
    classes: dict[str, list[str]] = {}
    rewrites: list[str] = []


def choose_rules(script: str, language: str | None = None) -> Rules:
    """The rules that `language` names (a code or a YAML file), or else those for `script`."""
    bundled = {path.stem: path for path in sorted(LEXICONS.glob("*.yaml"))}
    if language and language.lower().endswith((".yaml", ".yml")):
        return _load(Path(language), script)
    code = re.split("[-_]", (language or "").lower())[0]
    if code in bundled:
        return _load(bundled[code], script)
    if language and not re.fullmatch("[a-z]{2,3}", code):
        raise AarError(
            f"`{language}` is not a language code; give a YAML file of rules, or a code such as "
            + ", ".join(bundled)
        )
    files = {path: _read(path) for path in bundled.values()}
    own = [path for path, file in files.items() if file.script == script]
    shared = [path for path, file in files.items() if script in file.scripts]
    return _load((own + shared)[0], script) if own or shared else _alphabet(script)


def _alphabet(script: str) -> Rules:
    return Rules(
        f"general {script}", script, vowels=list(_ALPHABET_VOWELS), glides=list(_ALPHABET_GLIDES)
    )


def _read(path: Path) -> _RuleFile:
    return to_record(read_yaml(path), _RuleFile, path)


def _load(path: Path, text_script: str) -> Rules:
    file = _read(path)
    script = file.script.title() or text_script
    if file.extends:
        rules = _load(LEXICONS / f"{file.extends}.yaml", script)
    else:
        spells = file.letters or file.letter_offsets or file.rows
        rules = Rules("", script) if spells else _alphabet(script)
    if file.scripts and script not in file.scripts:
        raise AarError(f"{path}: these rules do not cover {script} script; choose other rules")
    for rewrite in file.rewrites:
        if not REWRITE.fullmatch(rewrite):
            raise AarError(f"{path}: `{rewrite}` is not a rewrite; write it as `a -> b / c _ d`")
    block = file.scripts.get(script, 0)
    syllabary = {
        chr(ord(first[0]) + order): f"{consonant} {vowel}".strip()
        for first, consonant in file.rows.items()
        for order, vowel in enumerate(file.orders)
    }
    letters = rules.letters | syllabary | _in_block(file.letter_offsets, block) | file.letters
    return msgspec.structs.replace(
        rules,
        name=f"{file.name} ({script})" if len(file.scripts) > 1 else file.name,
        letters={unicodedata.normalize("NFC", key): value for key, value in letters.items()},
        signs=rules.signs | _in_block(file.sign_offsets, block) | file.signs,
        inherent=file.inherent or rules.inherent,
        vowels=rules.vowels + file.vowels,
        glides=file.glides or rules.glides,
        classes=rules.classes | file.classes,
        rewrites=file.rewrites + rules.rewrites,
    )


def _in_block(offsets: dict[int, str], block: int) -> dict[str, str]:
    chars = {chr(block + offset): sounds for offset, sounds in offsets.items()}
    return {char: sounds for char, sounds in chars.items() if unicodedata.name(char, "")}
