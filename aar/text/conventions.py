"""How a text is written: its end marks, capitals and digits, as counts that add up.

Only single words are counted, so that a model gives away no phrase through them.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Annotated, NamedTuple

from msgspec import Meta, structs

from aar.config import Settings
from aar.files.notes import spoken_text
from aar.text.characters import as_written
from aar.text.g2p_rules import Rules
from aar.text.normalise import normalise
from aar.text.orthography import cased
from aar.text.written import TOKEN, end_mark

Table = dict[str, dict[str, Annotated[int, Meta(ge=1, le=2**53)]]]  # context -> outcome -> count

ANY = ""  # the context that every word has
NO_MARK, UPPER, LOWER, WORDS = "", "upper", "lower", "words"

_PRIOR_USES = 20  # a context counts as much as the more general ones once it has this many
_USED = 0.1  # a text uses end marks, or capitals, if this share of its lines has them
_ENOUGH_NUMBERS = 1000  # to show how a text writes them; parsing them all would be slow
_ABBREVIATION_LETTERS, _ABBREVIATION_USES = 4, 3


class Conventions(Settings, frozen=True):
    endings: Table = {}  # by `contexts` of a word: the end mark after it
    openings: Table = {}  # by the same: the end mark of the sentence that it opens
    initials: Table = {}  # the case of a sentence's first letter
    forms: Table = {}  # by word: how it is written inside a sentence
    numbers: Table = {}  # by `number_contexts`: WORDS, or the zero of the digits used

    def __add__(self, other: Conventions) -> Conventions:
        return Conventions(*map(_add, structs.astuple(self), structs.astuple(other), strict=True))


class _Word(NamedTuple):
    word: str  # as the recognizer gives it
    form: str  # as written; "" if that is unknown, as it is for a numeral's words
    mark: str = NO_MARK
    zero: str = ""  # of its numeral's digits


def contexts(word: str) -> list[str]:
    """From the most general to the word itself. Endings stand in for parts of speech."""
    return [ANY, *(f"-{word[-size:]}" for size in (1, 2, 3) if size < len(word)), word]


def outcome_chances(table: Table, word: str) -> defaultdict[str, float]:
    """Each of the word's contexts refines the chances that the more general ones gave."""
    chances = defaultdict[str, float](float)
    for context in contexts(word):
        if row := table.get(context):
            prior = _PRIOR_USES if chances else 0
            total = sum(row.values()) + prior
            for outcome in chances.keys() | row.keys():
                chances[outcome] = (row.get(outcome, 0) + prior * chances[outcome]) / total
    return chances


def number_contexts(number: int, words: int) -> list[str]:
    """The narrowest first. Small numbers are often spelled out, and "one" may be an article.

    A larger one of a single word may have other uses too, as in "per cent".
    """
    if number < 10:
        return ["0-1" if number < 2 else "2-9"]
    return [str(number), "10+"] if words == 1 else ["10+"]


def is_sound(conventions: Conventions) -> bool:
    """Whether a loaded model's counts could have come from a text."""
    endings, zeros = conventions.endings, set().union(*conventions.numbers.values()) - {WORDS}
    marks = {mark for row in endings.values() for mark in row}
    forms = (form for row in conventions.forms.values() for form in row or [""])
    return (
        all(end_mark(mark, []) == mark for mark in marks)
        and all(form.split() == [form] for form in forms)
        and all(len(zero) == 1 and unicodedata.decimal(zero, None) == 0 for zero in zeros)
    )


def learn_conventions(lines: Sequence[str], rules: Rules) -> Conventions:
    """One text's. If it was stripped of marks or of case, it is no evidence against them."""
    tokens = (token for line in lines for token in line.split())
    if not rules.numbers and not any(t != t.lower() or end_mark(t, []) for t in tokens):
        return Conventions()  # bare words need no reading
    read = cache(lambda token: _read_token(token, rules))
    text = [words for line in lines if (words := _read_line(map(read, _tokens(line))))]
    _drop_false_ends(text)
    tables: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    is_punctuated = sum(any(w.mark for w in line) for line in text) > _USED * len(text)
    if is_punctuated:
        tables["endings"], tables["openings"] = _count_marks(text)
    mixed = [line for line in text if any(w.form != w.form.upper() for w in line)]
    if sum(any(map(_has_capital, line)) for line in mixed) > _USED * len(mixed):
        tables["initials"], tables["forms"] = _count_capitals(mixed, is_punctuated)
    if rules.numbers:
        tables["numbers"] = _count_numbers(text, rules.numbers)
    return Conventions(**{name: _nested(counts.items()) for name, counts in tables.items()})


def _tokens(line: str) -> list[str]:
    return TOKEN.findall(unicodedata.normalize("NFC", spoken_text(line)))


def _read_token(token: str, rules: Rules) -> list[_Word]:
    """A mark that stands alone gives an empty word."""
    words, found, reached = normalise(token, rules), [], 0
    lowered = token
    if token != token.lower():
        lowered = "".join(cased(char, rules.orthography)[0] for char in token)
    digit = re.search(r"\d", token)
    for word in map(as_written, words):
        at = lowered.find(word, reached)
        if at >= 0:
            reached = at + len(word)
            found.append(_Word(word, token[at:reached]))
        else:
            found.append(_Word(word, "", zero=_zero(digit[0]) if digit else ""))
    *others, last = found or [_Word("", "")]
    return [*others, last._replace(mark=end_mark(token, words))]


def _zero(digit: str) -> str:
    return chr(ord(digit) - int(digit))


def _read_line(tokens: Iterable[list[_Word]]) -> list[_Word]:
    line: list[_Word] = []
    for words in tokens:
        if words[0].word:
            line += words
        elif line and words[0].mark:
            line[-1] = line[-1]._replace(mark=words[0].mark)
    return line


def _drop_false_ends(text: list[list[_Word]]) -> None:
    """Marks after an initial or an abbreviation, or before a small letter in a cased line."""
    dotted = Counter(w.word for line in text for w in line[:-1] if w.mark == ".")
    uses = Counter(w.word for line in text for w in line if w.word in dotted)
    for line in text:
        for at in (at for at, w in enumerate(line[:-1]) if w.mark):
            word = line[at].word
            is_short = len(word) <= _ABBREVIATION_LETTERS and word != word.upper()
            if (
                (is_short and dotted[word] == uses[word] >= _ABBREVIATION_USES)
                or (len(word) == 1 and _has_capital(line[at]))
                or (line[at + 1].form[:1].islower() and _has_capital(line[0]))
            ):
                line[at] = line[at]._replace(mark=NO_MARK)


def _sentences(text: list[list[_Word]], is_punctuated: bool) -> Iterator[list[_Word]]:
    """Subtitles run on from line to line, but a heading is a line with no mark."""
    sentence: list[_Word] = []
    for line in text:
        if sentence and not (is_punctuated and line[0].form[:1].islower()):
            yield sentence
            sentence = []
        for word in line:
            sentence.append(word)
            if word.mark:
                yield sentence
                sentence = []
    if sentence:
        yield sentence


def _count_marks(text: list[list[_Word]]) -> tuple[Counter, Counter]:
    endings, openings = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for sentence in _sentences(text, True):
        if mark := sentence[-1].mark:
            endings.update((w.word, w.mark) for w in sentence)
            openings.update((w.word, NO_MARK if at else mark) for at, w in enumerate(sentence))
    return _by_context(endings), _by_context(openings)


def _by_context(by_word: Counter[tuple[str, str]]) -> Counter[tuple[str, str]]:
    """A context that was met once tells next to nothing, and most of a table would be those."""
    counts, totals = Counter[tuple[str, str]](), Counter[str]()
    for (word, mark), count in by_word.items():
        for context in contexts(word):
            counts[context, mark] += count
            totals[context] += count
    return Counter({key: n for key, n in counts.items() if totals[key[0]] > 1})


def _has_capital(word: _Word) -> bool:
    return bool(word.form) and word.form != word.word


def _count_capitals(text: list[list[_Word]], is_punctuated: bool) -> tuple[Counter, Counter]:
    initials, forms = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for first, *rest in _sentences(text, is_punctuated):
        if (letter := first.form[:1]).isupper() or letter.islower():
            initials[ANY, UPPER if letter.isupper() else LOWER] += 1
        if first.form[1:] != first.word[1:]:  # NATO owes nothing to its place
            rest.append(first)
        forms.update((w.word, w.form) for w in rest if w.form)
    capitalised = {word for word, form in forms if form != word}
    # A common word's small form is kept too, to be weighed against another text's capital.
    return initials, Counter({k: n for k, n in forms.items() if n > 1 or k[0] in capitalised})


def _count_numbers(text: list[list[_Word]], language: str) -> Counter:
    from aar.text.number_parser import number_parser

    counts, parser = Counter[tuple[str, str]](), number_parser(language)
    order = sorted(range(len(text)), key=lambda line: line % 97)  # from all parts of the text
    for line in map(text.__getitem__, order):
        for number in parser.find([w.word for w in line]):
            if not number.decimals:
                keys = number_contexts(number.whole, number.last - number.first)
                counts.update((key, line[number.first].zero or WORDS) for key in keys)
        if counts.total() >= _ENOUGH_NUMBERS:
            break
    return counts


def _nested(counts: Iterable[tuple[tuple[str, str], int]]) -> Table:
    table: Table = {}
    for (context, outcome), count in counts:
        row = table.setdefault(context, {})
        row[outcome] = row.get(outcome, 0) + count
    return table


def _add(*tables: Table) -> Table:
    rows = (item for table in tables for item in table.items())
    return _nested(((context, outcome), n) for context, row in rows for outcome, n in row.items())
