"""Lay each syllable out as a left-to-right chain of HMM states, and give each state's context.

A context is a row of small integers, which the decision tree maps to a tied state. Only a
syllable's first and last states see the neighbouring syllable; the others see `no_context`.
So words share a prefix tree, and a word has the same states whole as in subwords.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aar.config import UnitSettings
from aar.kernel import kernel
from aar.language.lexicon import SILENCE, Lexicon
from aar.ragged import ranges, starts_of

PHONE, PART, LEFT, RIGHT, SPAN, ROLE, NUCLEUS, SYLLABLE, POSITION, WORD_EDGE = range(10)
COLUMNS = 10  # SPAN counts the phone's states; POSITION is the state's place in its syllable
PARTS = 5  # PART runs from 0, a phone's first state, to 4, its last
ONSET, PEAK, CODA = range(3)  # the values of ROLE
WORD_START, WORD_END = 1, 2  # the bits of WORD_EDGE
SILENCE_STATES = 3


@dataclass(frozen=True)
class Topology:
    lexicon: Lexicon
    settings: UnitSettings

    @property
    def no_context(self) -> int:
        """The neighbour that stands for a phone that a state does not see."""
        return len(self.lexicon.phones)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(syllables,) the number of states in each."""
        beyond_two = np.maximum(np.diff(self.lexicon.syllable_starts) - 2, 0)
        sizes = self.settings.states + self.settings.states_per_sound * beyond_two
        sizes[SILENCE] = SILENCE_STATES
        return sizes.astype(np.int32)

    def syllable_contexts(self) -> np.ndarray:
        """(states, COLUMNS) for each syllable in turn, as if it were a word."""
        lexicon = self.lexicon
        return _syllable_contexts(
            lexicon.syllable_starts, lexicon.syllable_phones, lexicon.vowels, self.sizes
        )

    @cached_property
    def words(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The words' states, with each syllable in each context listed only once.

        Returns contexts (distinct, COLUMNS), the row of each state of each word in turn,
        and where each word's states start (words + 1,).
        """
        lexicon, edge = self.lexicon, self.no_context
        syllables, word_starts = lexicon.word_syllables, lexicon.word_starts
        left = np.roll(lexicon.syllable_phones[lexicon.syllable_starts[syllables + 1] - 1], 1)
        right = np.roll(lexicon.syllable_phones[lexicon.syllable_starts[syllables]], -1)
        left[word_starts[:-1]], right[word_starts[1:] - 1] = edge, edge
        word_edges = np.zeros(len(syllables), np.int64)
        word_edges[word_starts[:-1]] += np.where(lexicon.boundary_marks[:, 0], 0, WORD_START)
        word_edges[word_starts[1:] - 1] += np.where(lexicon.boundary_marks[:, 1], 0, WORD_END)
        shape = (len(self.sizes), edge + 1, edge + 1, 4)
        keys = np.ravel_multi_index((syllables, left, right, word_edges), shape)
        distinct, variant = np.unique(keys, return_inverse=True)
        syllable, left, right, word_edges = np.unravel_index(distinct, shape)

        sizes = self.sizes[syllable]
        rows = self.syllable_contexts()[ranges(starts_of(self.sizes)[syllable], sizes)]
        limits = starts_of(sizes)
        rows[limits[:-1], LEFT], rows[limits[1:] - 1, RIGHT] = left, right
        rows[:, WORD_EDGE] = np.repeat(word_edges, sizes)
        states = ranges(limits[variant], sizes[variant])
        return rows, states.astype(np.int32), starts_of(sizes[variant])[word_starts]


@kernel
def _syllable_contexts(
    starts: np.ndarray, all_phones: np.ndarray, vowels: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    edge = len(vowels)
    rows = np.zeros((sizes.sum(), COLUMNS), np.int32)
    first_row = 0
    for syllable in range(len(sizes)):
        phones = all_phones[starts[syllable] : starts[syllable + 1]]
        count, size = len(phones), sizes[syllable]
        peak = 0
        for index in range(count - 1, -1, -1):
            if vowels[phones[index]]:
                peak = index
        # Phones share the states evenly; what is left over goes to the vowel, then round it.
        for index in range(count):
            span = size // count + (1 if (index - peak) % count < size % count else 0)
            for part in range(span):
                row = rows[first_row]
                row[PHONE], row[SPAN] = phones[index], min(span, PARTS)
                row[PART] = (PARTS - 1) * part // (span - 1) if span > 1 else PARTS // 2
                row[LEFT] = phones[index - 1] if index else edge
                row[RIGHT] = phones[index + 1] if index + 1 < count else edge
                row[ROLE] = ONSET if index < peak else PEAK if vowels[phones[index]] else CODA
                row[NUCLEUS], row[SYLLABLE] = phones[peak], syllable
                first_row += 1
        for position in range(size):
            rows[first_row - size + position, POSITION] = position
    return rows
