"""The words and subwords that a model knows, as syllables, and the syllables as phones."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from os.path import commonprefix

import numpy as np
import regex

from aar.files.notes import NOTE
from aar.language.subwords import BOUNDARY_MARK, Pronunciations, join_subwords
from aar.text.characters import as_written
from aar.text.syllables import MOST_LETTERS, Syllabifier

# The first words, and the first syllables and phones, of every lexicon.
START, END, UNKNOWN = 0, 1, 2
SILENCE, GARBAGE = 0, 1
FIRST_WORD, FIRST_PHONE = 3, 2

_MIN_PHONE_COUNT = 8  # a rarer phone borrows the model of a similar one
_MARKED = regex.compile(r"(.[\p{Ll}\p{Lu}\p{Lo}]*)(.*)")  # letters, and whatever follows them

_Phones = tuple[int, ...]  # a syllable, as phone numbers


@dataclass(frozen=True)
class Lexicon:
    """Syllables seen in training come first, most frequent first.

    A numeral or foreign word is a run of garbage syllables: it takes up its audio in training,
    but is never recognized.
    """

    words: list[str]
    word_starts: np.ndarray  # (words + 1,) into word_syllables
    word_syllables: np.ndarray
    syllable_starts: np.ndarray  # (syllables + 1,) into syllable_phones
    syllable_phones: np.ndarray
    examples: np.ndarray  # (syllables,) occurrences in the training transcripts
    phones: list[str]
    vowels: np.ndarray  # (phones,) bool

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def spoken(self) -> np.ndarray:
        """(words,) whether each is a real word with real phones."""
        return self.word_syllables[self.word_starts[:-1]] >= FIRST_PHONE

    @cached_property
    def boundary_marks(self) -> np.ndarray:
        """(words, 2) whether each is a subword that joins the one before, and the one after."""
        return np.array(
            [(word[0] == BOUNDARY_MARK, word[-1] == BOUNDARY_MARK) for word in self.words]
        )

    @cached_property
    def bases_and_marks(self) -> np.ndarray:
        """(2, phones) a number for each phone less a vowel's tone or other marks; one for those."""
        parts = [
            _MARKED.findall(unicodedata.normalize("NFD", phone))[0] if vowel else (phone, "")
            for phone, vowel in zip(self.phones, self.vowels, strict=True)
        ]
        return np.array([np.unique(names, return_inverse=True)[1] for names in np.transpose(parts)])

    def encode(self, words: Iterable[str]) -> np.ndarray:
        return np.array([self.index.get(word, UNKNOWN) for word in words], np.int32)

    def group(self, subwords: np.ndarray) -> list[slice]:
        """The positions of each word's subwords. A word that was left open is lost."""
        ends = 1 + np.flatnonzero(~self.boundary_marks[subwords, 1])
        return [slice(*pair) for pair in pairwise([0, *ends.tolist()])]

    def decode(self, subwords: np.ndarray) -> list[str]:
        return [
            join_subwords(self.words[p] for p in subwords[group].tolist())
            for group in self.group(subwords)
        ]

    def subword_encoder(self, allowed: np.ndarray) -> Callable[[str], list[int]]:
        """Gives the fewest of the `allowed` (words,) subwords that make a word, if any do."""
        subwords = {
            (join_subwords([self.words[number]]), *self.boundary_marks[number].tolist()): number
            for number in np.flatnonzero(allowed).tolist()[::-1]
        }

        @cache
        def cut(rest: str, joined: bool = False) -> list[int]:
            if (rest, joined, False) in subwords:
                return [subwords[rest, joined, False]]
            splits = [(rest[:at], rest[at:]) for at in range(1, len(rest))]
            heads = [(subwords.get((head, joined, True)), tail) for head, tail in splits]
            ways = [[head, *cut(tail, True)] for head, tail in heads if head and cut(tail, True)]
            return min(ways, key=len, default=[])

        def find(word: str) -> list[int]:
            return cut(as_written(word)) if len(word) <= MOST_LETTERS or word in self.index else []

        return find

    def syllables_of(self, word: int) -> np.ndarray:
        return self.word_syllables[self.word_starts[word] : self.word_starts[word + 1]]

    def for_words(self, words: Iterable[str], syllabifier: Syllabifier) -> Lexicon:
        """A lexicon of other words, in which this one's phones and syllables keep their numbers."""
        return self.for_pronunciations({w: syllabifier(w) or [] for w in set(words)}, syllabifier)

    def for_pronunciations(
        self, words: Pronunciations, syllabifier: Syllabifier, kept: int = FIRST_WORD
    ) -> Lexicon:
        """The same for words or subwords with known pronunciations, after the first `kept`."""
        counts = zip(self.phones[FIRST_PHONE:], self.phone_examples[FIRST_PHONE:], strict=True)
        known = np.split(self.syllable_phones, self.syllable_starts[1:-1])
        number = {tuple(phones.tolist()): syllable for syllable, phones in enumerate(known)}
        entries = {self.words[word]: self.syllables_of(word).tolist() for word in range(kept)}
        for word, syllables in _number_phones(words, Counter(dict(counts)), syllabifier):
            entries[word] = [number.setdefault(phones, len(number)) for phones in syllables]
        return Lexicon(
            list(entries),
            *_flatten(entries.values()),
            *_flatten(number),
            np.pad(self.examples, (0, len(number) - len(self.examples))),
            self.phones,
            self.vowels,
        )

    @property
    def phone_examples(self) -> np.ndarray:
        """(phones,) occurrences in the training transcripts."""
        return np.bincount(
            self.syllable_phones, np.repeat(self.examples, np.diff(self.syllable_starts))
        )


def build_lexicon(transcribed: Counter[str], syllabifier: Syllabifier) -> Lexicon:
    """Run G2P on the transcripts' words, and choose the phones that get models."""
    words = {word: syllabifier(word) or [] for word in sorted(transcribed.keys() - {NOTE})}
    counts = Counter[str]()
    for word, syllables in words.items():
        for phone in (phone for syllable in syllables for phone in syllable.sounds):
            counts[phone] += transcribed[word]
    min_count = min(_MIN_PHONE_COUNT, counts.total() // 2000 + 1)
    common = Counter({phone: n for phone, n in sorted(counts.items()) if n >= min_count})

    entries: dict[str, list[_Phones]] = {"<s>": [(SILENCE,)], "</s>": [(SILENCE,)]}
    entries[NOTE] = [(GARBAGE,)]
    entries.update(_number_phones(words, common, syllabifier))
    examples = Counter[_Phones]()
    for word, parts in entries.items():
        for phones in parts:
            examples[phones] += transcribed[word]
    order = sorted(examples, key=lambda key: (min(key[0], FIRST_PHONE), -examples[key], key))
    number = {phones: syllable for syllable, phones in enumerate(order)}
    return Lexicon(
        list(entries),
        *_flatten([[number[phones] for phones in parts] for parts in entries.values()]),
        *_flatten(order),
        np.array([examples[phones] for phones in order], np.int32),
        ["<silence>", "<garbage>", *common],
        np.array([False, False, *map(syllabifier.is_vowel, common)]),
    )


def _number_phones(
    words: Pronunciations, common: Counter[str], syllabifier: Syllabifier
) -> Iterator[tuple[str, list[_Phones]]]:
    """The sorted words, with their syllables. `common` counts the phones that have models."""
    numbers = {phone: number for number, phone in enumerate(common, FIRST_PHONE)}
    nearest = cache(lambda phone: numbers[_nearest_phone(phone, common, syllabifier)])
    for word in sorted(words.keys() - {NOTE}):
        syllables = [tuple(map(nearest, syllable.sounds)) for syllable in words[word]]
        yield word, syllables or [(GARBAGE,)] * _guess_syllables(word)


def _guess_syllables(word: str) -> int:
    """Few enough that the real word is unlikely to be shorter."""
    digits = sum(char.isdigit() for char in word)
    return max(1, min(digits + (len(word) - digits) // 3, 6))


def _nearest_phone(phone: str, common: Counter[str], syllabifier: Syllabifier) -> str:
    """The phone itself if it is common, or else the common one with the nearest name."""

    def likeness(other: str) -> tuple[bool, int, int, int]:
        names = [unicodedata.normalize("NFD", name) for name in (phone, other)]
        shared = len(commonprefix(names))
        same_kind = syllabifier.is_vowel(phone) == syllabifier.is_vowel(other)
        return same_kind, shared, shared - len(names[1]) if shared else 0, common[other]

    return phone if phone in common else max(common, key=likeness)


def _flatten(rows: Collection[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return starts, np.array([value for row in rows for value in row], np.int32)
