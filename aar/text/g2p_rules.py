"""A language's G2P rules: from its inferred orthography, Unicode's data, and the rules files."""

import re
import unicodedata
from pathlib import Path

from msgspec.structs import replace

from aar.config import LEXICONS, Settings
from aar.errors import AarError
from aar.files.text import read_yaml, to_record
from aar.text.characters import ALL_APOSTROPHES, script_of
from aar.text.numerals import decimal_marks, number_language
from aar.text.orthography import Case, Orthography, as_normalised, with_letters, without_letters
from aar.text.unicode_tables import IDEOGRAPHS, unicode_table

REWRITE = re.compile(r"\s*(\S+)\s*->([^/]*)(?:/([^_]*)_([^_]*))?")

# The general rule: every letter is a phone, and these, with or without marks, are vowels.
ALPHABET_VOWELS = (
    "aeiouyæøœɑɐɒɔəɛɜɨɪıʉʊʌǝɯɤɵɘɞɶʏɚɝɩɷɿʅʮʯᵻᵿꭤꭥꞷ@+аеиоуыэюяіїєәөүұӕѣѫѵԑαεηιουωϵաեէըիոօაეიოუ"
)
_ALPHABET_GLIDES = "hlrwjрльъλρ"
_DOTLESS_I_LANGUAGES = ("tr", "tur", "az", "aze", "azj", "crh", "gag", "tt", "tat")
_ONE_LANGUAGE_SCRIPTS = {"Tamil": "ta"}  # any other script does not tell whose numerals it holds


class Rules(Settings, frozen=True):
    """All that turns text into words and syllables. A model keeps a copy.

    The defaults give stored rules that lack a field the meaning that they were trained with.
    """

    name: str
    script: str
    letters: dict[str, str] = {}  # letter -> its phones
    signs: dict[str, str] = {}  # mark -> the phones that replace the inherent vowel before it
    inherent: str = ""
    vowels: list[str] = []
    glides: list[str] = []  # may follow another consonant at the start of a syllable
    classes: dict[str, list[str]] = {}
    rewrites: list[str] = []  # "phone -> phones / before _ after", applied in order
    consonants: list[str] = []  # whatever letter their names start with
    finals: list[str] = []  # letters that never start a syllable
    alphabetic: bool = False  # the general rule holds, even though there are `letters`
    hiatus: bool | None = None  # adjacent vowels are two syllables; None: unless alphabetic
    orthography: Orthography = Orthography(apostrophes="'", folded=True)
    numbers: str = ""  # the language that numerals are spelled out in; "" leaves them
    listed_numerals: tuple[str, ...] = ()  # these stay, since the user gave their pronunciations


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
    not_letters: list[str | int] = []
    numbers: str = ""


def choose_rules(
    script: str, language: str | None = None, inferred: Orthography | None = None
) -> Rules:
    """The rules that `language` names (a code or a YAML file), or else those for `script`.

    `inferred` is the orthography of the language's text; a rules file overrides it.
    """
    inferred = inferred or Orthography()
    if language and language.lower().endswith((".yaml", ".yml")):
        rules = _load(Path(language), script, inferred)
        return _with_numbers(rules, _read(Path(language)).numbers, language)
    rules = _for_code(script, language, inferred)
    spoken = language or _ONE_LANGUAGE_SCRIPTS.get(rules.script, "")
    return replace(rules, numbers=number_language(spoken, rules.script))


def _with_numbers(rules: Rules, language: str, source: object) -> Rules:
    """A file's own `numbers`. It never inherits them: it may extend another language's rules."""
    numbers = number_language(language, rules.script)
    if language and not numbers:
        raise AarError(
            f"{source}: there are no number words for `{language}` in {rules.script} script; "
            "remove `numbers`, and spell numerals out in the text"
        )
    return replace(rules, numbers=numbers)


def _for_code(script: str, language: str | None, inferred: Orthography) -> Rules:
    bundled = _bundled()
    code = re.split("[-_]", (language or "").lower())[0]
    if code in bundled:
        return _load(bundled[code], script, inferred)
    if language and not re.fullmatch("[a-z]{2,3}", code):
        raise AarError(
            f"`{language}` is not a language code; give a YAML file of rules, or a code such as "
            + ", ".join(name for name in bundled if len(name) == 2)
        )
    if code in _DOTLESS_I_LANGUAGES:
        inferred = replace(inferred, case="turkish")
    return _for_script(script, inferred)


def check_rules(rules: Rules, source: object) -> None:
    """Refuse rules that G2P could not apply."""
    for rewrite in rules.rewrites:
        if not REWRITE.fullmatch(rewrite):
            raise AarError(f"{source}: `{rewrite}` is not a rewrite; write it as `a -> b / c _ d`")
    for letter in (*rules.letters, *rules.signs):
        if letter.split() != [letter]:
            raise AarError(f"{source}: the letter `{letter}` is empty or has a space; correct it")
    for phone in (*rules.vowels, *rules.consonants, *rules.glides):
        if phone.split() != [phone]:
            raise AarError(f"{source}: `{phone}` is not one sound; part sounds with commas")
    orthography = rules.orthography
    if not rules.script:
        raise AarError(f"{source}: the rules name no script; give one, such as Latin")
    if not re.fullmatch(f"[{ALL_APOSTROPHES}]+", orthography.apostrophes):
        raise AarError(f"{source}: `apostrophes` must be one or more apostrophes; correct it")
    if rules.numbers and rules.numbers not in decimal_marks():
        raise AarError(f"{source}: there are no number words for `{rules.numbers}`; upgrade aar")
    if any(map(str.isspace, orthography.medial)):
        raise AarError(f"{source}: a space cannot be a letter; remove it from `medial`")


def _bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(LEXICONS.glob("*.yaml"))}


def _read(path: Path) -> _RuleFile:
    content = read_yaml(path)
    if isinstance(letters := content.get("letters"), dict):
        if any(isinstance(key, bool | None) for key in letters):
            raise AarError(
                f"{path}: YAML misreads the letters on, no, yes and ~; put them in quotes"
            )
        content["letters"] = {str(key): phones for key, phones in letters.items()}  # such as 7
    return to_record(content, _RuleFile, path)


def _for_script(script: str, inferred: Orthography) -> Rules:
    files = {path: _read(path) for path in _bundled().values()}
    specific = [path for path, file in files.items() if file.script == script]
    shared = [path for path, file in files.items() if script in file.scripts]
    paths = specific + shared
    return _load(paths[0], script, inferred) if paths else _general(script, inferred)


def _general(script: str, inferred: Orthography, inherent: str = "") -> Rules:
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
        hiatus=False if script in IDEOGRAPHS else None,  # for the phones in a pronunciation list
        orthography=inferred,
    )


def _load(path: Path, script: str, inferred: Orthography, extended: bool = False) -> Rules:
    """A file's script replaces the text's, unless a file that names one extends it."""
    file = _read(path)
    if file.script and not extended:
        script = file.script.title()
    if file.scripts and script not in file.scripts:
        raise AarError(f"{path}: these rules do not cover {script} script; choose other rules")
    bundled = _bundled()
    if file.extends and file.extends not in bundled:
        raise AarError(f"{path}: cannot extend `{file.extends}`; choose {', '.join(bundled)}")
    if file.extends:
        base = _load(bundled[file.extends], script, inferred, extended or bool(file.script))
    elif file.inherent or file.rows or path in bundled.values():  # a whole system of its own
        base = _general(script, inferred, file.inherent)
    else:
        base = _for_script(script, inferred)
    rules = _extended(base, file, file.name or path.stem)
    check_rules(rules, path)
    return rules


def _extended(base: Rules, file: _RuleFile, name: str) -> Rules:
    block = file.scripts.get(base.script, 0) if isinstance(file.scripts, dict) else 0
    syllabary = {
        chr(ord(first[:1] or " ") + order): f"{consonant} {vowel}".strip()
        for first, consonant in file.rows.items()
        for order, vowel in enumerate(file.orders)
    }
    file_letters = _entries(file.letters, file, base)
    file_signs = _entries(file.signs, file, base)
    orthography = with_letters(base.orthography, file_letters | file_signs, base.script)
    orthography = without_letters(orthography, "".join(map(str, file.not_letters)))
    orthography = replace(orthography, case=file.case or orthography.case)
    letters = syllabary | _in_block(file.letter_offsets, block) | file_letters
    letters = {as_normalised(key, orthography): value for key, value in letters.items()}
    signs = _in_block(file.sign_offsets, block) | file_signs
    signs = {as_normalised(key, orthography): value for key, value in signs.items()}
    # The general rule takes y for a vowel, but not in `j: y`, nor where `vowels` leaves it out.
    semivowels = {
        phone
        for letter, phones in letters.items()
        for phone in phones.split()
        if phone[0] == "y"
        and (file.vowels or unicodedata.normalize("NFD", letter)[:1] not in base.vowels)
    }
    glides = base.glides
    if file.glides is not None:
        glides = [*(base.glides if base.alphabetic else []), *file.glides]
    return replace(
        base,
        name=f"{name} ({base.script})" if len(file.scripts) > 1 else name,
        letters={k: v for k, v in base.letters.items() if k not in signs} | letters,
        signs={k: v for k, v in base.signs.items() if k not in letters} | signs,
        inherent=file.inherent or base.inherent,
        vowels=list(dict.fromkeys(base.vowels + file.vowels)),
        consonants=sorted({*base.consonants, *file.consonants, *semivowels} - {*file.vowels}),
        glides=glides,
        classes=base.classes | file.classes,
        rewrites=file.rewrites + base.rewrites,
        finals=[letter for letter in base.finals if letter not in letters],
        alphabetic=base.alphabetic and not (file.inherent or file.rows),
        hiatus=base.hiatus if file.hiatus is None else file.hiatus,
        orthography=orthography,
    )


def _entries(table: dict[str, str | None], file: _RuleFile, base: Rules) -> dict[str, str]:
    """A file for other scripts too gives each only its own letters."""
    shared = file.scripts or file.script.title() not in ("", base.script)
    return {
        unicodedata.normalize("NFC", key): phones or ""
        for key, phones in table.items()
        if not shared or script_of(key[:1] or " ") == base.script
    }


def _in_block(offsets: dict[int, str], block: int) -> dict[str, str]:
    chars = {chr(block + offset): phones for offset, phones in offsets.items()}
    return {char: phones for char, phones in chars.items() if unicodedata.name(char, "")}
