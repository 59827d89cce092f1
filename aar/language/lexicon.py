"""The words and pieces that a model knows, as syllables, and the syllables as sounds."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from os.path import commonprefix

import numpy as np

from aar.files.notes import NOTE
from aar.language.subwords import BOUNDARY_MARK, Pronunciations, join_subwords
from aar.text.characters import as_written
from aar.text.syllables import MOST_LETTERS, Syllabifier

# The first words, and the first syllables and sounds, of every lexicon.
START, END, UNKNOWN = 0, 1, 2
SILENCE, GARBAGE = 0, 1
FIRST_WORD, FIRST_PHONE = 3, 2

_FEWEST_EXAMPLES = 8  # a rarer sound borrows the model of a similar one


@dataclass(frozen=True)
class Lexicon:
    """Syllables heard in training come first, most frequent first.

    A numeral or foreign word is a run of garbage syllables: it takes up its audio in training,
    but is never recognized.
    """

    words: list[str]
    word_starts: np.ndarray  # (words + 1,) into word_syllables
    word_syllables: np.ndarray
    syllable_starts: np.ndarray  # (syllables + 1,) into syllable_sounds
    syllable_phones: np.ndarray
    examples: np.ndarray  # (syllables,) occurrences in the training transcripts
    phones: list[str]
    vowels: np.ndarray  # (sounds,) bool

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def spoken(self) -> np.ndarray:
        """(words,) whether each is a real word with real sounds."""
        return self.word_syllables[self.word_starts[:-1]] >= FIRST_PHONE

    @cached_property
    def boundary_marks(self) -> np.ndarray:
        """(words, 2) whether each is a piece that joins the one before it, and the one after."""
        return np.array(
            [(word[0] == BOUNDARY_MARK, word[-1] == BOUNDARY_MARK) for word in self.words]
        )

    def encode(self, words: Iterable[str]) -> np.ndarray:
        return np.array([self.index.get(word, UNKNOWN) for word in words], np.int32)

    def group(self, pieces: np.ndarray) -> list[slice]:
        """The places of each word's pieces. A word that was left open is lost."""
        ends = 1 + np.flatnonzero(~self.boundary_marks[pieces, 1])
        return [slice(*pair) for pair in pairwise([0, *ends.tolist()])]

    def decode(self, pieces: np.ndarray) -> list[str]:
        return [
            join_subwords(self.words[p] for p in pieces[group].tolist())
            for group in self.group(pieces)
        ]

    def subword_encoder(self, allowed: np.ndarray) -> Callable[[str], list[int]]:
        """Gives the fewest of the `allowed` (words,) pieces that make a word; none if none do."""
        pieces = {
            (join_subwords([self.words[number]]), *self.boundary_marks[number].tolist()): number
            for number in np.flatnonzero(allowed).tolist()[::-1]
        }

        @cache
        def cut(rest: str, joined: bool = False) -> list[int]:
            if (rest, joined, False) in pieces:
                return [pieces[rest, joined, False]]
            heads = (
                (pieces.get((rest[:at], joined, True)), rest[at:]) for at in range(1, len(rest))
            )
            ways = [[head, *cut(tail, True)] for head, tail in heads if head and cut(tail, True)]
            return min(ways, key=len, default=[])

        def find(word: str) -> list[int]:
            return cut(as_written(word)) if len(word) <= MOST_LETTERS or word in self.index else []

        return find

    def syllables_of(self, word: int) -> np.ndarray:
        return self.word_syllables[self.word_starts[word] : self.word_starts[word + 1]]

    def for_words(self, words: Iterable[str], syllabifier: Syllabifier) -> "Lexicon":
        """A lexicon of other words, in which this one's sounds and syllables keep their numbers."""
        return self.for_pronunciations({w: syllabifier(w) or [] for w in set(words)}, syllabifier)

    def for_pronunciations(
        self, words: Pronunciations, syllabifier: Syllabifier, kept: int = FIRST_WORD
    ) -> "Lexicon":
        """The same for words or pieces that are spelled already. They follow the first `kept`."""
        heard = Counter(
            dict(zip(self.phones[FIRST_PHONE:], self.phone_examples[FIRST_PHONE:], strict=True))
        )
        code = cache(lambda sound: self.phones.index(_nearest_phone(sound, heard, syllabifier)))
        known = np.split(self.syllable_phones, self.syllable_starts[1:-1])
        number = {tuple(sounds.tolist()): place for place, sounds in enumerate(known)}
        spellings = {self.words[word]: self.syllables_of(word).tolist() for word in range(kept)}
        for word in sorted(words.keys() - {NOTE}):
            coded = [tuple(map(code, part.sounds)) for part in words[word]]
            spellings[word] = [number.setdefault(own, len(number)) for own in coded] or [
                GARBAGE
            ] * _guess_syllables(word)
        return Lexicon(
            list(spellings),
            *_flatten(list(spellings.values())),
            *_flatten([list(sounds) for sounds in number]),
            np.pad(self.examples, (0, len(number) - len(self.examples))),
            self.phones,
            self.vowels,
        )

    @property
    def phone_examples(self) -> np.ndarray:
        """(sounds,) occurrences in the training transcripts."""
        return np.bincount(
            self.syllable_phones, np.repeat(self.examples, np.diff(self.syllable_starts))
        )


def build_lexicon(transcribed: Counter[str], syllabifier: Syllabifier) -> Lexicon:
    """Spell the transcripts' words, and choose the sounds that get models."""
    silence, garbage = ("<silence>",), ("<garbage>",)
    spellings: dict[str, list[tuple[str, ...]]] = {
        "<s>": [silence],
        "</s>": [silence],
        NOTE: [garbage],
    }
    for word in sorted(transcribed.keys() - {NOTE}):
        if syllables := syllabifier(word):
            spellings[word] = [syllable.sounds for syllable in syllables]
        else:
            spellings[word] = [garbage] * _guess_syllables(word)

    heard = Counter[str]()
    for word, count in transcribed.items():
        for sound in (sound for syllable in spellings[word] for sound in syllable):
            heard[sound] += count
    del heard[garbage[0]]
    needed = {sound for spelling in spellings.values() for part in spelling for sound in part}
    fewest = min(_FEWEST_EXAMPLES, heard.total() // 2000 + 1)
    common = Counter({sound: heard[sound] for sound in sorted(heard) if heard[sound] >= fewest})
    stand_in = {
        sound: _nearest_phone(sound, common, syllabifier) for sound in needed - {*silence, *garbage}
    }
    sounds = [*silence, *garbage, *sorted(set(stand_in.values()))]
    code = {sound: sounds.index(stand_in.get(sound, sound)) for sound in needed}
    coded = {
        syllable: tuple(code[sound] for sound in syllable)
        for syllable in {syllable for spelling in spellings.values() for syllable in spelling}
    }

    examples = Counter(dict.fromkeys(coded.values(), 0))
    for word, count in transcribed.items():
        for part in spellings[word]:
            examples[coded[part]] += count
    order = sorted(examples, key=lambda key: (min(key[0], FIRST_PHONE), -examples[key], key))
    number = {syllable: place for place, syllable in enumerate(order)}
    return Lexicon(
        list(spellings),
        *_flatten([[number[coded[part]] for part in parts] for parts in spellings.values()]),
        *_flatten([list(syllable) for syllable in order]),
        np.array([examples[syllable] for syllable in order], np.int32),
        sounds,
        np.array([False, False, *map(syllabifier.is_vowel, sounds[FIRST_PHONE:])]),
    )


def _guess_syllables(word: str) -> int:
    """Few enough that the real word is unlikely to be shorter."""
    digits = sum(char.isdigit() for char in word)
    return max(1, min(digits + (len(word) - digits) // 3, 6))


def _nearest_phone(sound: str, common: Counter[str], syllabifier: Syllabifier) -> str:
    """The sound itself if it is common, or else the common one with the nearest name."""

    def likeness(other: str) -> tuple[bool, int, int, int]:
        names = [unicodedata.normalize("NFD", name) for name in (sound, other)]
        shared = len(commonprefix(names))
        same_kind = syllabifier.is_vowel(sound) == syllabifier.is_vowel(other)
        return same_kind, shared, shared - len(names[1]) if shared else 0, common[other]

    return sound if sound in common else max(common, key=likeness)


def _flatten(rows: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return starts, np.array([value for row in rows for value in row], np.int32)
