"""From the texts to a vocabulary of words or subwords, and to its n-grams."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aar.config import LanguageModelSettings
from aar.language.kneser_ney import NgramEstimator, join_sentences
from aar.language.lexicon import UNKNOWN, Lexicon
from aar.language.ngrams import Ngrams
from aar.language.open_vocabulary import back_off_texts
from aar.language.subwords import Vocabulary, learn_bpe
from aar.progress import log
from aar.text.g2p_rules import Rules
from aar.text.syllables import Syllabifier
from aar.text.written import WrittenText
from aar.training.dataset import TrainingUtterance, without_notes
from aar.training.texts import Sentence, name_rejected

Text = Sequence[Sentence]
_TELLING_WORDS = 4  # a sentence this long gives itself away even inside a longer line
_TELLING_RUN = 6  # and so do this many words from a part of a bulletin
# BPE joins neighbours that meet this often: 3 keeps all but rare words whole, and 300 few.
_MIN_COUNTS = {"auto": (3, 300), "mix": (3,), "pieces": (300,)}
_SMALL_SUBWORD_WEIGHTS = (0.01, 0.9)  # the least and the most
_BACK_OFF_WEIGHTS = [0.03, 0.003]  # of syllables and of letters, beside 1 for the texts


class LanguageModel(NamedTuple):
    lexicon: Lexicon
    ngrams: Ngrams
    for_tuning: Ngrams  # has not seen the dev set's sentences


def train_lm(
    texts: Sequence[Text],
    dev: Sequence[TrainingUtterance],
    training_lexicon: Lexicon,
    syllabifier: Syllabifier,
    settings: LanguageModelSettings,
) -> LanguageModel:
    """`texts` is the transcripts, then any other text. The lexicon numbers the phones."""
    log.info("Estimating the language model")
    texts = [thin_repeats([*filter(None, map(without_notes, text))]) for text in texts if text]
    # A transcript that is in the other text too was still said once, and must count so.
    transcripts = set(map(tuple, texts[0]))
    others = ([words for words in text if tuple(words) not in transcripts] for text in texts[1:])
    texts = [texts[0], *filter(None, others)]
    hidden = _revealing(dev, syllabifier.rules)
    unspoiled = [without(text, hidden) for text in texts]
    vocabulary, oov = Vocabulary(), oov_rate(texts)
    levels, back_off = _segment(texts, unspoiled, syllabifier, settings, vocabulary)
    size = f"{len(vocabulary.pronunciations)} {'words and pieces' if back_off else 'words'}"
    log.info("Expect %.1f%% of words to be new: the vocabulary is %s", 100 * oov, size)
    lexicon = training_lexicon.for_pronunciations(vocabulary.pronunciations, syllabifier)
    index = lexicon.index
    numbered = [{w: [index[s] for s in parts] for w, parts in level.items()} for level in levels]
    back_off_runs = [join_sentences(map(lexicon.encode, text)) for text in back_off]

    def estimator(these: Sequence[Text]) -> NgramEstimator:
        runs = [encode_text(text, level) for level in numbered for text in these] + back_off_runs
        size, marks = len(lexicon.words), lexicon.boundary_marks
        return NgramEstimator(runs, size, settings.order, marks, per_cut=len(these))

    partial = estimator(unspoiled)
    dev_text = encode_text([item.spoken for item in dev], numbered[0])
    by_text = partial.best_weights(dev_text, len(texts))
    new = np.clip(oov, *_SMALL_SUBWORD_WEIGHTS)  # the small subwords are for the new words
    by_level = [1 - new, new] if len(levels) > 1 else [1]
    weights = [*np.outer(by_level, by_text).flat, *_BACK_OFF_WEIGHTS[: len(back_off)]]
    for_tuning = partial.mix(weights)
    return LanguageModel(lexicon, estimator(texts).mix(weights) if dev else for_tuning, for_tuning)


def encode_text(text: Text, segmentations: dict[str, list[int]]) -> np.ndarray:
    unknown = [UNKNOWN]
    return join_sentences(
        [subword for w in words for subword in segmentations.get(w, unknown)] for words in text
    )


def oov_rate(texts: Sequence[Text]) -> float:
    """The share of the first text's words that are in no other sentence (Good and Turing)."""
    distinct = thin_repeats([words for text in texts for words in text])
    counts = Counter(word for words in distinct for word in words)
    return float(np.mean([counts[word] == 1 for words in texts[0] for word in words]))


def without(sentences: Text, hidden: Text) -> list[Sentence]:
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


def _segment(
    texts: Sequence[Text],
    unspoiled: Sequence[Text],
    syllabifier: Syllabifier,
    settings: LanguageModelSettings,
    vocabulary: Vocabulary,
) -> tuple[list[dict[str, list[str]]], Sequence[Text]]:
    """Each word's subwords at each size, and the texts to back off to. All join the vocabulary."""
    closed = settings.units == "words"
    counts = Counter(word for text in unspoiled for words in text for word in words)
    ranked = sorted({w for text in texts for words in text for w in words})
    ranked.sort(key=lambda word: -counts[word])
    said = {word for words in texts[0] for word in words}
    if closed:
        ranked = sorted({*ranked[: settings.most_words], *said})
    pronounced = {word: parts for word in ranked if (parts := syllabifier(word))}
    # `check` has named the transcripts' own.
    if rejected := [word for word in ranked if word not in pronounced and word not in said]:
        message = "%d words of --text, such as %s, cannot be spelled and are left out"
        log.warning(message, len(rejected), name_rejected(rejected, syllabifier))
    whole = [word for word in pronounced if closed or word in syllabifier.pronunciations]
    kept_whole = {word: vocabulary.add(word, [pronounced.pop(word)]) for word in whole}
    if not pronounced:
        return [kept_whole], []
    rarest_kept = counts[ranked[settings.most_words]] if ranked[settings.most_words :] else 0
    levels = [
        kept_whole | learn_bpe(pronounced, counts, max(min_count, rarest_kept), vocabulary)
        for min_count in _MIN_COUNTS[settings.units]
    ]
    seen = {word: parts for word, parts in pronounced.items() if counts[word]}
    return levels, back_off_texts(seen or pronounced, syllabifier, vocabulary)


def _revealing(dev: Sequence[TrainingUtterance], rules: Rules) -> list[Sentence]:
    """Runs of words that would give the dev set away."""
    hidden = [item.spoken for item in dev]
    for item in (item for item in dev if item.bulletin_part):  # its edges may not be a line's
        hidden += map(without_notes, WrittenText.parse(item.utterance.text, rules).sentences())
        words = item.spoken
        hidden += [words[at : at + _TELLING_RUN] for at in range(len(words) - _TELLING_RUN)]
    return hidden


def thin_repeats(sentences: Text) -> list[Sentence]:
    """Count a long sentence once: a prompt that many people read is no likelier for that."""
    long = {tuple(words): words for words in sentences if len(words) >= _TELLING_WORDS}
    return [*long.values(), *(words for words in sentences if len(words) < _TELLING_WORDS)]
