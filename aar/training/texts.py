"""Prepare the text: choose the rules, build the lexicon, and estimate the language model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from aar.errors import AarError
from aar.files.plain import read_lines
from aar.files.pronunciations import read_pronunciations
from aar.language.kneser_ney import NgramEstimator, join_sentences
from aar.language.lexicon import FIRST_SOUND, UNKNOWN, Lexicon, build_lexicon
from aar.language.ngrams import Ngrams
from aar.progress import log
from aar.text.normalise import main_script, normalise
from aar.text.rules import choose_rules
from aar.text.script import Script
from aar.text.syllables import Syllabifier
from aar.training.selection import Recording

Sentence = list[str]
_TELLING_WORDS = 4  # a sentence this long gives itself away even inside a longer line
_TELLING_RUN = 6  # and so do this many words from a stretch of a bulletin
_LONGEST_SENTENCE = 60  # words


def make_syllabifier(
    transcripts: Sequence[Sentence],
    language: str | None,
    pronunciations: Path | None,
    corpus: object,
) -> Syllabifier:
    script = main_script(transcripts)
    if script is None and pronunciations is None:
        raise AarError(f"{corpus}: the transcripts hold no letters; write out what is said")
    listed: dict[str, list[str]] = {}
    for word, sounds in read_pronunciations(pronunciations) if pronunciations else []:
        if len(forms := normalise(word)) == 1:  # an entry of several words can never be met
            listed.setdefault(forms[0], [sound.lower() for sound in sounds])
    return Syllabifier(choose_rules(script or "Latin", language), listed)


def read_sentences(path: Path) -> list[Sentence]:
    sentences = [words for line in read_lines(path) if (words := normalise(line))]
    if not sentences:
        raise AarError(f"{path}: the file holds no words; give text with one sentence on a line")
    return sentences


def script_sentences(text: str) -> list[Sentence]:
    """A bulletin's sentences. Text with no breaks is cut up, so that a part can be held back."""
    return [
        words[at : at + _LONGEST_SENTENCE]
        for words in Script.parse(text).sentences()
        for at in range(0, len(words), _LONGEST_SENTENCE)
    ]


def make_lexicon(
    transcripts: Iterable[Sentence],
    extra: Iterable[Sentence],
    syllabifier: Syllabifier,
    most_words: int,
) -> Lexicon:
    written = Counter(word for sentence in extra for word in sentence)
    frequent = sorted(written, key=lambda word: (-written[word], word))[:most_words]
    return build_lexicon(
        Counter(word for words in transcripts for word in words), frequent, syllabifier
    )


def report(
    lexicon: Lexicon,
    transcripts: Sequence[Sentence],
    extra: Sequence[Sentence],
    source: object,
    script: str,
) -> None:
    """Say what the lexicon holds, and name the words that it cannot spell."""
    if extra and not any(lexicon.spoken[lexicon.encode(words)].any() for words in extra):
        raise AarError(
            f"{source}: no word is in {script} script; give text in the corpus's language"
        )
    heard = np.count_nonzero(lexicon.examples[FIRST_SOUND:])
    log.info("%d words; %d distinct syllables in the transcripts", lexicon.spoken.sum(), heard)
    unspelled = Counter(
        w for words in transcripts for w in words if not lexicon.spoken[lexicon.index[w]]
    )
    if unspelled:
        log.warning(
            "%d numerals or foreign words, such as %s, cannot be recognized; "
            "spell them out, or list them in --pronunciations",
            len(unspelled), ", ".join(word[:30] for word, _ in unspelled.most_common(3)),
        )  # fmt: skip


def without(sentences: Sequence[Sentence], hidden: Sequence[Sentence]) -> list[Sentence]:
    """The sentences that neither equal a hidden one nor hold one."""
    whole = {tuple(words) for words in hidden}
    by_opening: dict[tuple[str, ...], list[Sentence]] = {}
    for words in hidden:
        if len(words) >= _TELLING_WORDS:
            by_opening.setdefault(tuple(words[:2]), []).append(words)

    def leaks(words: Sentence) -> bool:
        return tuple(words) in whole or any(
            words[place : place + len(other)] == other
            for place, pair in enumerate(pairwise(words))
            for other in by_opening.get(pair, ())
        )

    return [words for words in sentences if not leaks(words)]


@dataclass(frozen=True)
class LanguageData:
    lexicon: Lexicon
    transcripts: Sequence[Sentence]
    extra: Sequence[Sentence]
    order: int

    def for_tuning(self, held_back: Sequence[Recording]) -> tuple[Ngrams, list[float]]:
        """A model that has not seen the held-back sentences, and the texts' best shares in it."""
        hidden = [item.words for item in held_back]
        for item in (item for item in held_back if item.voice):  # its edges may not be a line's
            hidden += Script.parse(item.utterance.text).sentences()
            hidden += [
                item.words[at : at + _TELLING_RUN] for at in range(len(item.words) - _TELLING_RUN)
            ]
        estimator = self._estimator([without(text, hidden) for text in self._texts])
        shares = estimator.best_shares(self._encode([item.words for item in held_back]))
        return estimator.mix(shares), shares

    def complete(self, shares: Sequence[float] | None) -> Ngrams:
        count = len(self._texts)
        return self._estimator(self._texts).mix(shares or [1 / count] * count)

    @property
    def _texts(self) -> list[Sequence[Sentence]]:
        return [self.transcripts, self.extra] if self.extra else [self.transcripts]

    def _estimator(self, texts: Sequence[Sequence[Sentence]]) -> NgramEstimator:
        encoded = [self._encode(_thin_repeats(text)) for text in texts]
        return NgramEstimator(encoded, len(self.lexicon.words), self.order)

    def _encode(self, sentences: Sequence[Sentence]) -> np.ndarray:
        words = join_sentences([self.lexicon.encode(sentence) for sentence in sentences])
        return np.where(self.lexicon.spoken[words] | (words < UNKNOWN), words, UNKNOWN)


def _thin_repeats(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Count a long sentence once: a prompt that many people read is no likelier for that."""
    long = {tuple(words): words for words in sentences if len(words) >= _TELLING_WORDS}
    return [*long.values(), *(words for words in sentences if len(words) < _TELLING_WORDS)]
