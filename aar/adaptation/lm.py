"""Change a model's vocabulary and n-grams, with no acoustic training."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from aar.errors import AarError
from aar.files.notes import NOTE, SENTENCE_BOUNDARIES, is_note
from aar.language.arpa import read_arpa
from aar.language.interpolation import Table, from_tables, interpolate, renumber
from aar.language.kneser_ney import NgramEstimator, estimate_mix_weights
from aar.language.lexicon import END, FIRST_WORD, START, UNKNOWN
from aar.language.ngrams import Ngrams, score_words
from aar.model.model import Model
from aar.progress import log
from aar.text.normalise import normalise
from aar.training.dataset import without_notes
from aar.training.lm import Text, encode_text, thin_repeats
from aar.training.texts import name_rejected

_WORD_PROBABILITY, _LIST_SHARE = 0.002, 0.2  # what each listed word gets, and the most that all do
_FEWEST_SENTENCES, _SHORT_TEXT_SHARE, _MOST_TEXT_SHARE = 10, 0.05, 0.8
_SUBWORD = re.compile(r"\+[^+\d][^+]*\+?|[^+\d][^+]*\+")  # not +, +44 or c++


def add_words(model: Model, words: Sequence[str], source: object) -> Model:
    """Each word is kept whole, and may follow any other."""
    model, added = _with_words(model, words, source)
    numbers = np.unique(model.lexicon.encode(added))
    uniform = np.full(len(numbers), -np.log(len(numbers)))
    listed = from_tables([Table(numbers[:, None], uniform, 0 * uniform)], len(model.lexicon.words))
    share = min(_WORD_PROBABILITY * len(numbers), _LIST_SHARE)
    model = replace(model, ngrams=interpolate([model.ngrams, listed], [1 - share, share]))
    if lost := np.count_nonzero(~model.recognizable[numbers]):
        log.warning("%s: %d words hold syllables that this preset has no model of", source, lost)
    return model


def add_text(model: Model, text: Text, source: object) -> Model:
    """Mix in the text's n-grams. A word that the model's syllables cannot make is added whole."""
    text = list(filter(None, map(without_notes, text)))
    words = sorted({word for sentence in text for word in sentence})
    encode = model.lexicon.subword_encoder(model.recognizable)
    known, sizes = {}, np.diff(model.lexicon.word_starts)
    for word in words:
        subwords, syllables = encode(word), model.syllabifier(word)
        if subwords and (
            not syllables or sizes[subwords].sum() <= len(syllables)
        ):  # not in letters
            known[word] = subwords
    model, added = _with_words(model, [w for w in words if w not in known], source, bool(known))
    segmentations = known | {word: [model.lexicon.index[word]] for word in added}
    text, order = thin_repeats(text), model.config.language_model.order

    def estimate(sentences: Text) -> Ngrams:
        lexicon, encoded = model.lexicon, encode_text(sentences, segmentations)
        return NgramEstimator([encoded], len(lexicon.words), order, lexicon.boundary_marks).mix(
            [1.0]
        )

    share, split = _SHORT_TEXT_SHARE, len(text) * 2 // 3
    if len(text) >= _FEWEST_SENTENCES:  # its share is how well its start predicts its end
        later = encode_text(text[split:], segmentations)
        rivals = (model.ngrams, estimate(text[:split]))
        probabilities = np.exp([score_words(ngrams, later) for ngrams in rivals])
        scored = (probabilities[0] > 0) & (later != START) & (later != UNKNOWN)
        share = min(estimate_mix_weights(probabilities[:, scored])[1], _MOST_TEXT_SHARE)
    return replace(model, ngrams=interpolate([model.ngrams, estimate(text)], [1 - share, share]))


def use_arpa(model: Model, path: Path) -> Model:
    """The file's n-grams in place of the model's. Its words are normalised as transcripts are."""
    written, tables = read_arpa(path)
    index = model.lexicon.index
    names = _arpa_names(written, model, path)
    if not {START, END} <= set(model.lexicon.encode(names).tolist()):
        raise AarError(f"{path}: <s> or </s> is missing; make the model with sentence marks")
    usable = any(index.get(name, 0) >= FIRST_WORD for name in names)
    model, _ = _with_words(model, [name for name in names if name not in index], path, usable)
    numbers = model.lexicon.encode(names)
    renumbered = []
    for table in tables:
        order = table.log_prob.argsort(kind="stable")  # of forms that now agree, the likeliest wins
        order = order[(numbers[table.grams[order]] != UNKNOWN).all(axis=1)]
        grams = numbers[table.grams[order]]
        renumbered.append(Table(grams, table.log_prob[order], table.backoff[order]))
    model = replace(model, ngrams=from_tables(renumbered, len(model.lexicon.words)))
    if not (model.recognizable & ~model.lexicon.boundary_marks[:, 0]).any():
        raise AarError(f"{path}: it holds no word that the model can say; give another")
    return model


def _arpa_names(written: Sequence[str], model: Model, path: Path) -> list[str]:
    """Each word or subword as the model spells it; NOTE for a note, or for what is not one word."""
    names, unusable = [], []
    for word in written:
        if word in model.lexicon.index:
            names.append(word)
        elif is_note(word):
            names.append(word.lower() if word.lower() in SENTENCE_BOUNDARIES else NOTE)
        elif _SUBWORD.fullmatch(word):
            raise AarError(
                f"{path}: the model has no piece `{word}`; use whole words, or its pieces"
            )
        elif len(forms := normalise(word, model.rules)) == 1:
            names.append(forms[0])
        else:
            names.append(NOTE)
            unusable.append(f"`{word[:30]}` ({len(forms) or 'no'} words)")
    if unusable:
        log.warning(
            "%s: %d entries that are not one word are left out, such as %s; "
            "make the model from text with no punctuation",
            path, len(unusable), ", ".join(unusable[:3]),
        )  # fmt: skip
    return names


def _with_words(
    model: Model, words: Sequence[str], source: object, others_usable: bool = False
) -> tuple[Model, list[str]]:
    """The model with room for these words after its own, and those that could be spelled."""
    pronounced = {word: parts for word in words if (parts := model.syllabifier(word))}
    skipped = sorted(set(words) - set(pronounced))
    examples = name_rejected(skipped, model.syllabifier)
    if not pronounced and not others_usable:
        found = f", for it has {examples}" if skipped else ""
        raise AarError(
            f"{source}: no word is in {model.rules.script} script{found}; check the file's language"
        )
    if skipped:
        log.warning(
            "%s: %d words cannot be spelled and are left out, such as %s; write them in the "
            "language's letters",
            source, len(skipped), examples,
        )  # fmt: skip
    new = {word: parts for word, parts in pronounced.items() if word not in model.lexicon.index}
    old = len(model.lexicon.words)
    lexicon = model.lexicon.for_pronunciations(new, model.syllabifier, kept=old)
    ngrams = renumber(model.ngrams, np.arange(old), len(lexicon.words))
    return replace(model, lexicon=lexicon, ngrams=ngrams), list(pronounced)
