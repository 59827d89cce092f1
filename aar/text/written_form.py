"""Give a recognized sentence its written form: digits, capitals and an end mark."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from aar.text.conventions import (
    ANY,
    LOWER,
    NO_MARK,
    UPPER,
    WORDS,
    Conventions,
    number_contexts,
    outcome_chances,
)
from aar.text.g2p_rules import Rules
from aar.text.numerals import speller
from aar.text.orthography import Orthography
from aar.transcript import TimedWord

_LARGE = 10
_LARGE_SHARE = 0.25  # of large numbers in digits is enough: transcribers often spell them all out


def write_sentence(
    words: Sequence[TimedWord], conventions: Conventions, rules: Rules
) -> list[TimedWord]:
    """A number of several words becomes one."""
    mark = _end_mark(words[0].word, words[-1].word, conventions)
    merged = _with_digits(words, conventions, rules.numbers) if rules.numbers else words
    texts = [_truecased(word.word, conventions) for word in merged]
    initials = Counter(conventions.initials.get(ANY, {}))
    if initials[UPPER] > initials[LOWER] and texts[0] == merged[0].word:
        texts[0] = _capitalised(texts[0], rules.orthography)
    texts[-1] += mark
    return [replace(word, word=text) for word, text in zip(merged, texts, strict=True)]


def _end_mark(first: str, last: str, conventions: Conventions) -> str:
    """The likeliest, by naive Bayes: a question shows in its first word or in its last."""
    counts = conventions.endings.get(ANY, {})
    opened = outcome_chances(conventions.openings, first)
    ended = outcome_chances(conventions.endings, last)
    chances = {mark: opened[mark] * ended[mark] / n for mark, n in counts.items() if mark}
    return max(sorted(chances), key=chances.__getitem__, default=NO_MARK)


def _truecased(word: str, conventions: Conventions) -> str:
    forms = conventions.forms.get(word, {word: 1})
    return max(forms, key=lambda form: (forms[form], form))


def _capitalised(word: str, orthography: Orthography) -> str:
    at = next((at for at, char in enumerate(word) if char.islower() or char.isdecimal()), 0)
    capital = "İ" if word[at] == "i" and orthography.case == "turkish" else word[at].title()
    if capital in orthography.capitals:  # it would be another letter
        return word
    return word[:at] + capital + word[at + 1 :]


def _with_digits(
    words: Sequence[TimedWord], conventions: Conventions, language: str
) -> list[TimedWord]:
    from aar.text.number_parser import number_parser

    table, merged, reached = conventions.numbers, list[TimedWord](), 0
    zeros = sum(map(Counter, table.values()), Counter[str]())
    zero = max(sorted(zeros.keys() - {WORDS}), key=zeros.__getitem__, default="0")
    digits = {ord("0") + digit: ord(zero) + digit for digit in range(10)}
    for first, last, whole, decimals in number_parser(language).find([w.word for w in words]):
        known = (table[key] for key in number_contexts(whole, last - first) if key in table)
        if decimals or _takes_digits(whole, Counter(next(known, {}))):
            parts = words[first:last]
            numeral = TimedWord(
                speller(language).numeral(whole, decimals).translate(digits),
                parts[0].start,
                parts[-1].end,
                min(part.confidence for part in parts),
                [syllable for part in parts for syllable in part.syllables],
            )
            merged += [*words[reached:first], numeral]
            reached = last
    return [*merged, *words[reached:]]


def _takes_digits(number: int, uses: Counter[str]) -> bool:
    """With no uses to go by, a large number does and a small one does not."""
    in_digits = uses.total() - uses[WORDS]
    return in_digits >= _LARGE_SHARE * uses.total() if number >= _LARGE else in_digits > uses[WORDS]
