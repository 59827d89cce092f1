"""Texts that let an n-gram model back off to syllables and to letters, so that no word is OOV.

Each spells distinct words, not running text: a new word is like the rare ones, not the common ones.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from aar.language.subwords import Pronunciations, Vocabulary
from aar.text.normalise import normalise
from aar.text.syllables import Syllabifier, Syllable

_SAMPLED_WORDS, _SPELLED_WORDS = 20_000, 3000  # more add little but size
_PLACED = 1000  # common syllables that, like the letters, may stand anywhere in a word
_SENTENCE_WORDS = 12


def back_off_texts(
    words: Pronunciations, syllabifier: Syllabifier, vocabulary: Vocabulary
) -> list[list[list[str]]]:
    """Sentences of syllables, and sentences of letters, which are added to the vocabulary."""
    shuffled = sorted(words)
    np.random.default_rng(0).shuffle(shuffled)
    holders = {syllable: word for word in reversed(shuffled) for syllable in words[word]}
    sample = dict.fromkeys([*shuffled[:_SAMPLED_WORDS], *holders.values()])
    in_syllables = [vocabulary.add(word, [[part] for part in words[word]]) for word in sample]

    tabled = [
        word for key in syllabifier.rules.letters for word in normalise(key, syllabifier.rules)
    ]
    spelled = {word: syllabifier.graphones(word) for word in [*sample, *tabled]}
    in_letters = [
        vocabulary.add(word, [[letter] for letter in spelled[word]])
        for word in shuffled[:_SPELLED_WORDS]
    ]
    common = Counter(syllable for word in sample for syllable in words[word]).most_common(_PLACED)
    for unit in dict.fromkeys(chain(*spelled.values(), dict(common))):
        in_letters += _in_every_place(unit, syllabifier, vocabulary)
    return [_sentences(in_syllables), _sentences(in_letters)]


def _in_every_place(
    unit: Syllable, syllabifier: Syllabifier, vocabulary: Vocabulary
) -> list[list[str]]:
    """A letter or syllable at a word's start, middle and end, and alone if it can be a word."""
    words = [vocabulary.add(unit.text * 3, [[unit]] * 3)]
    for word in normalise(unit.text, syllabifier.rules):
        if syllables := syllabifier(word):
            words.append(vocabulary.add(word, [syllables]))
    return words


def _sentences(words: Sequence[list[str]]) -> list[list[str]]:
    starts = range(0, len(words), _SENTENCE_WORDS)
    return [list(chain.from_iterable(words[at : at + _SENTENCE_WORDS])) for at in starts]
