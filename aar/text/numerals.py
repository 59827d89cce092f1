"""Spell numerals out, by a language's rule-based number format (RBNF)."""

import re
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

from aar.config import LEXICONS
from aar.files.text import read_yaml
from aar.text.characters import script_of

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

CARDINAL, YEAR = "spellout-numbering", "spellout-numbering-year"
YEARS = range(1500, 2100)
LARGEST = 10**9 - 1  # with no group marks; a longer run of digits is a telephone number or a code

_FOLDER = LEXICONS / "numbers"
_PLAIN = r"0|[1-9]\d{0,8}"
_GROUPED = r"[1-9]\d{0,2}(?:G\d{2,3}){0,2}G\d{3}"  # G is the group mark; India groups by twos


@cache
def decimal_marks() -> dict[str, str]:
    """The code of each language whose numerals can be spelled out, and its decimal mark."""
    listed = read_yaml(_FOLDER / "languages.yaml")
    return {code: mark for mark, codes in listed.items() for code in codes}


def number_language(language: str, script: str) -> str:
    """The code of the number rules for this language in this script, or "" if there are none."""
    if not language:
        return ""
    codes = {code.lower(): code for code in decimal_marks()}
    given = language.lower().replace("-", "_")
    base = given.partition("_")[0]
    for code in (codes[name] for name in (given, base, f"{base}_latn") if name in codes):
        if script_of((speller(code).spell("3") or " ")[0]) == script:
            return code
    return ""


class Speller:
    def __init__(self, language: str):
        self.engine = _engine(language)
        self.decimal_mark = decimal_marks()[language]
        self._group_mark = "," if self.decimal_mark == "." else "."
        grouped = _GROUPED.replace("G", re.escape(self._group_mark))
        self._numeral = re.compile(rf"({grouped}|{_PLAIN})(?:[.,](\d{{1,6}}))?")

    def spell(self, numeral: str) -> str | None:
        """None if there is no telling how it is read, as with 007 or 1.2.2020."""
        numeral = "".join(str(unicodedata.decimal(char, char)) for char in numeral)
        if not (found := self._numeral.fullmatch(numeral)):
            return None
        whole = int(found[1].replace(self._group_mark, ""))
        if found[2]:
            return self.format(f"{whole}.{found[2]}")
        is_year = numeral.isdecimal() and whole in YEARS
        return (self.format(whole, YEAR) if is_year else None) or self.format(whole, CARDINAL)

    def numeral(self, whole: int, decimals: str) -> str:
        """In digits. Groups are marked only with commas: other languages differ on their mark."""
        text = f"{whole:,}" if whole >= 10_000 and self._group_mark == "," else str(whole)
        return text + self.decimal_mark + decimals if decimals else text

    def format(self, number: int | str, ruleset: str | None = None) -> str | None:
        """None where the rules have no words for it. With no `ruleset`, any that has will do."""
        from unicode_rbnf.engine import RbnfError

        try:
            text = self.engine.format_number(
                number, ruleset_names=[ruleset] if ruleset else None
            ).text
        except RbnfError:
            return None
        return None if re.search(r"\d", text) else text


speller = cache(Speller)


def _engine(language: str) -> RbnfEngine:
    from unicode_rbnf import RbnfEngine

    if not (path := _FOLDER / f"{language}.yaml").exists():
        return RbnfEngine.for_language(language)
    engine = RbnfEngine(language)
    for ruleset, rules in read_yaml(path).items():
        for value, text in rules.items():
            engine.add_rule(str(value), text, ruleset, is_private=ruleset != CARDINAL)
    return engine
