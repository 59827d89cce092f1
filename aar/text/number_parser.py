"""Find spelled-out numbers among words, by running a language's RBNF rules backwards.

The rules are matched loosely, on letters alone. A value counts only if they spell it the same way.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from unicode_rbnf import engine as rbnf

from aar.text.numerals import LARGEST, YEAR, YEARS, speller

_MOST_WORDS = 24  # in one number
_REMEMBERED = 2**16  # words, and runs of them

_Match = tuple[int, int]  # a value, and the letter at which its spelling ends


class Number(NamedTuple):
    first: int  # its words are first:last
    last: int
    whole: int
    decimals: str = ""


class _Step(NamedTuple):
    """One part of a rule: any of `texts`, or a number by `ruleset`."""

    texts: tuple[str, ...] = ()
    ruleset: str = ""
    role: str = ""  # of that number: the quotient, the remainder, or the whole value
    optional: bool = False


class _Rule(NamedTuple):
    value: int
    below: int  # the next rule's value
    divisor: int
    steps: list[_Step]


class NumberParser:
    def __init__(self, language: str):
        self._speller = speller(language)
        rulesets = self._speller.engine.rulesets
        self._rules = {name: list(_compile(ruleset)) for name, ruleset in rulesets.items()}
        self._public = [n for n, r in rulesets.items() if "spellout" in n and not r.is_private]
        steps = (step for rules in self._rules.values() for rule in rules for step in rule.steps)
        pieces = {text for step in steps for text in step.texts}
        # A rule's text may be several words, so each of its words is a piece too.
        pieces.update(_letters(w) for r in rulesets.values() for w in _literal_words(r))
        self._pieces = pieces - {""}
        self._may_be_number = lru_cache(_REMEMBERED)(self._is_made_of_pieces)
        self._longest = lru_cache(_REMEMBERED)(self._longest_number)
        self._digits = {_letters(self._speller.spell(d) or ""): d for d in "0123456789"}

    def find(self, words: Sequence[str]) -> Iterator[Number]:
        """The cardinal numbers and years, each as long as it can be."""
        reached = 0
        for possible, group in groupby(range(len(words)), lambda n: self._may_be_number(words[n])):
            run = list(group)
            for at in (at for at in run if possible and at >= reached):
                size, value = self._longest(tuple(words[at : min(at + _MOST_WORDS, run[-1] + 1)]))
                reached = at + size
                if value is not None:
                    number = self._with_decimals(Number(at, reached, value), words)
                    reached = number.last
                    yield number

    def _is_made_of_pieces(self, word: str) -> bool:
        text, ends = _letters(word), [0]
        for end in range(1, len(text) + 1):
            if any(text[start:end] in self._pieces for start in ends):
                ends.append(end)
        return 0 < ends[-1] == len(text)

    def _longest_number(self, words: tuple[str, ...]) -> tuple[int, int | None]:
        """How many of the first words it takes, and its value; None for an ordinal."""
        letters = list(map(_letters, words))
        sizes = {end: size for size, end in enumerate(accumulate(map(len, letters)), 1)}
        text = "".join(letters)
        match = _matcher(self._rules, text)
        found = [
            (sizes[end], "ordinal" not in name, value)
            for name in self._public
            for value, end in match(name, 0, LARGEST + 1)
            if end in sizes
            and (name != YEAR or value in YEARS)
            and _letters(self._speller.format(value, name) or "") == text[:end]
        ]
        size, is_cardinal, value = max(found, default=(0, False, 0))
        return size, value if is_cardinal else None

    def _with_decimals(self, number: Number, words: Sequence[str]) -> Number:
        """Takes in a word for the point and the digits after it, if they follow."""
        decimals, longest = "", number
        for last, word in enumerate(words[number.last + 1 : number.last + 7], number.last + 2):
            if not (digit := self._digits.get(_letters(word))):
                break
            decimals += digit
            spelled = self._speller.format(f"{number.whole}.{decimals}")
            if _letters(spelled or "") == _letters("".join(words[number.first : last])):
                longest = number._replace(last=last, decimals=decimals)
        return longest


number_parser = cache(NumberParser)


def _matcher(rules: dict[str, list[_Rule]], text: str) -> Callable[[str, int, int], set[_Match]]:
    """Gives the values under a limit that a ruleset may spell, from a letter of the text on."""
    known: dict[tuple[str, int, int], set[_Match]] = {}

    def match(ruleset: str, at: int, below: int) -> set[_Match]:
        if (key := (ruleset, at, below)) not in known:
            known[key] = found = set[_Match]()  # stored first, as a rule may start with itself
            for rule in rules.get(ruleset, []):
                if rule.value >= below:
                    break
                limit, states = min(below, rule.below), {(rule.value, at)}
                for step in rule.steps:
                    after = {new for state in states for new in advance(rule, step, limit, *state)}
                    if not (states := after | states if step.optional else after):
                        break
                found.update(state for state in states if rule.value <= state[0] < limit)
        return known[key]

    def advance(rule: _Rule, step: _Step, limit: int, value: int, at: int) -> list[_Match]:
        unit = rule.divisor
        if step.role == "quotient":
            found = match(step.ruleset, at, -(-limit // unit))
            return [(part * unit + value % unit, end) for part, end in list(found)]
        if step.role == "remainder":
            found = match(step.ruleset, at, unit)
            return [(value - value % unit + part, end) for part, end in list(found)]
        if step.role:
            return list(match(step.ruleset, at, limit))
        return [(value, at + len(piece)) for piece in step.texts if text.startswith(piece, at)]

    return match


def _compile(ruleset: rbnf.RbnfRuleSet) -> Iterator[_Rule]:
    values = sorted(ruleset.numeric_rules)
    for value, below in zip(values, [*values[1:], LARGEST + 1], strict=False):
        rule, divisor = ruleset.numeric_rules[value], 1
        while divisor * rule.radix <= value:
            divisor *= rule.radix
        steps = [step for part in rule.parts for step in _steps(part, ruleset.name)]
        yield _Rule(value, below, divisor, [s for s in steps if s.role or any(s.texts)])


def _steps(part: rbnf.RbnfRulePart, ruleset: str) -> list[_Step]:
    if isinstance(part, rbnf.ReplaceRulePart):
        return [_Step(ruleset=part.ruleset_name, role="whole")]
    texts = list(map(_letters, _literals(part)))
    if isinstance(part, rbnf.SubRulePart):
        before, after = (_Step((text,), optional=part.is_optional) for text in texts)
        number = _Step((), part.ruleset_name or ruleset, part.type.value, part.is_optional)
        return [before, number, after]
    return [_Step(tuple(texts), optional=getattr(part, "optional_of", None) is not None)]


def _literals(part: rbnf.RbnfRulePart) -> list[str]:
    if isinstance(part, rbnf.SubRulePart):
        return [part.text_before, part.text_after]
    if isinstance(part, rbnf.PluralFormatPart):
        return re.findall(r"\{([^{}]*)\}", part.function_name)
    return [part.text] if isinstance(part, rbnf.TextRulePart) else []


def _literal_words(ruleset: rbnf.RbnfRuleSet) -> list[str]:
    parts = (part for rule in ruleset.numeric_rules.values() for part in rule.parts)
    return re.split(r"[\s\u200b-]", " ".join(text for part in parts for text in _literals(part)))


def _letters(text: str) -> str:
    """What stays the same however a number's words are parted, cased or composed."""
    chars = unicodedata.normalize("NFD", text.lower())
    return "".join(c for c in chars if unicodedata.category(c) in ("Ll", "Lo", "Mn", "Mc"))
