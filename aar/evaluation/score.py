"""Score a model on a corpus, or one file of transcripts against another."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from aar.config import DEFAULT_MODEL
from aar.corpus.corpus import announced, read_corpus
from aar.corpus.utterance import Corpus
from aar.errors import AarError
from aar.evaluation.alternatives import first_choices, open_choices, parse_reference
from aar.evaluation.edit_distance import (
    Edits,
    Pair,
    Reference,
    character_edits,
    count_edits,
    pair_words,
)
from aar.evaluation.references import Entry, read_transcript_list
from aar.files.audio import Source
from aar.files.notes import spoken_text
from aar.files.text import PathName
from aar.model.model import Model
from aar.model.storage import load_model
from aar.progress import log
from aar.recognition.recognizer import Recognizer
from aar.text.characters import as_written
from aar.text.g2p_rules import Rules
from aar.text.normalise import normalise
from aar.text.syllables import make_syllabifier


@dataclass(frozen=True)
class ScoredUtterance:
    path: str  # or its id
    speaker: str
    reference: str
    hypothesis: str
    word_edits: Edits
    character_edits: Edits
    pairs: tuple[Pair, ...]  # the alignment that `word_edits` counts
    confidences: tuple[float, ...] = ()  # of the hypothesis's words, where a corpus was scored
    source: Source | None = None  # its audio, likewise


@dataclass(frozen=True)
class Score:
    """Rates are fractions, and None where the references hold no words."""

    utterances: list[ScoredUtterance]
    unseen_words: int | None = None  # OOV words in the references; needs a model
    faults: list[str] = field(default_factory=list)  # recordings that could not be read

    @property
    def word_edits(self) -> Edits:
        return sum((utterance.word_edits for utterance in self.utterances), Edits())

    @property
    def character_edits(self) -> Edits:
        return sum((utterance.character_edits for utterance in self.utterances), Edits())

    @property
    def words(self) -> int:
        return self.word_edits.length

    @property
    def substitutions(self) -> int:
        return self.word_edits.substitutions

    @property
    def deletions(self) -> int:
        return self.word_edits.deletions

    @property
    def insertions(self) -> int:
        return self.word_edits.insertions

    @property
    def wer(self) -> float | None:
        return self.word_edits.rate

    @property
    def cer(self) -> float | None:
        return self.character_edits.rate

    @property
    def wer_interval(self) -> tuple[float, float] | None:
        """A 95% bootstrap interval for the WER, from 1,000 resamplings of the utterances."""
        if not self.words:
            return None
        counts = np.array([(u.word_edits.errors, u.word_edits.length) for u in self.utterances])
        random = np.random.default_rng(0)
        totals = [random.choice(counts, len(counts)).sum(axis=0) for _ in range(1000)]
        errors, words = np.array(totals).T
        low, high = np.percentile(errors / np.maximum(words, 1), [2.5, 97.5])
        return float(low), float(high)

    @property
    def unseen_rate(self) -> float | None:
        """The OOV rate."""
        if self.unseen_words is None or not self.words:
            return None
        return self.unseen_words / self.words

    @property
    def speakers(self) -> dict[str, Score]:
        groups: dict[str, list[ScoredUtterance]] = {}
        for utterance in self.utterances:
            groups.setdefault(utterance.speaker, []).append(utterance)
        return {speaker: Score(groups[speaker]) for speaker in sorted(groups) if speaker}


def score(
    corpus: PathName | None = None,
    model: PathName | Model | Recognizer | None = None,
    *,
    ref: PathName | None = None,
    hyp: PathName | None = None,
    language: PathName | None = None,
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    alone: bool = False,
    **options: Any,
) -> Score:
    """Recognize and score `corpus`, or compare the files `ref` and `hyp`.

    Both sides are normalised by one language's rules. For a corpus they are the model's. For
    files they are those of `language`, or else of `model`, or else those that `ref` chooses.
    `tier` and `channel` say where a corpus's speech is, and `alone` ignores its speaker labels,
    as `recognize` must. `options` are those of `Recognizer`. A recording that cannot be read,
    or an utterance that `hyp` lacks, is reported and counts as deleted words.
    """
    if corpus is not None and ref is None and hyp is None:
        if language is not None:
            raise AarError("a corpus is scored by its model's rules; leave out --language")
        listed = read_corpus(corpus, "test", tiers=tier, channel=channel)
        if not isinstance(model, Recognizer):
            model = Recognizer(DEFAULT_MODEL if model is None else model, **options)
        return score_corpus(announced(listed), model, alone)
    if corpus is None and ref is not None and hyp is not None:
        if tier or channel is not None:
            raise AarError("--ref and --hyp have no tiers or channels; leave those options out")
        return _score_files(Path(ref), Path(hyp), language, model)
    raise AarError("give either a corpus, or both --ref and --hyp")


def score_corpus(corpus: Corpus, recognizer: Recognizer, alone: bool = False) -> Score:
    model, items = recognizer.model, corpus.utterances
    references = [parse_reference(item.text, model.rules, item.name) for item in items]
    speakers = None if alone else [item.speaker for item in items]
    sources = [item.source for item in items]
    results = recognizer.recognize_all(sources, speakers=speakers, segments=False)
    scored, faults = [], list(corpus.faults)
    for item, reference, result in zip(items, references, results, strict=True):
        hypothesis, confidences = [], []
        if isinstance(result, AarError):
            faults.append(str(result))
            log.warning("%s (its words count as deleted)", result)
        else:
            for timed in result.words:
                for word in normalise(timed.word, model.rules):
                    hypothesis.append(word)
                    confidences.append(timed.confidence)
        compared = _compare(item.name, item.speaker, reference, hypothesis)
        scored.append(replace(compared, confidences=tuple(confidences), source=item.source))
    to_subwords = model.lexicon.subword_encoder(model.recognizable)
    oov = [word for u in scored for word in u.reference.split() if not to_subwords(word)]
    return Score(scored, len(oov), faults)


def _score_files(
    ref: Path, hyp: Path, language: PathName | None, model: PathName | Model | Recognizer | None
) -> Score:
    references = read_transcript_list(ref, "reference")
    hypotheses = read_transcript_list(hyp, "hypothesis")
    if extra := [entry.name for key, entry in hypotheses.items() if key not in references]:
        raise AarError(f"{hyp}: {_ids_are(extra)} not in {ref}; give both files the same ids")
    if missing := [entry.name for key, entry in references.items() if key not in hypotheses]:
        log.warning("%s: %s missing, so those words count as deleted", hyp, _ids_are(missing))
    if language is None and model is not None:
        rules: Rules | None = _rules_of(model)
    else:
        rules = _choose_rules(references.values(), language, ref)
    if language and not rules:  # digits alone; the hypotheses may spell them out
        rules = _choose_rules(hypotheses.values(), language, hyp)

    def parse(entry: Entry, path: Path) -> Reference:
        return parse_reference(entry.text, rules, f"{path}: line {entry.line}", entry.is_trn)

    ref_words = {key: parse(entry, ref) for key, entry in references.items()}
    hyp_words = {key: first_choices(parse(entry, hyp)) for key, entry in hypotheses.items()}
    for path, texts in ((ref, ref_words), (hyp, hyp_words)):
        if not any(texts.values()):
            log.warning("%s: no line has words after its id", path)
    scored = [
        _compare(entry.name, entry.speaker, ref_words[key], hyp_words.get(key, []))
        for key, entry in references.items()
    ]
    return Score(scored)


def _rules_of(model: PathName | Model | Recognizer) -> Rules:
    if isinstance(model, Recognizer):
        return model.model.rules
    return (model if isinstance(model, Model) else load_model(model)).rules


def _choose_rules(entries: Iterable[Entry], language: PathName | None, path: Path) -> Rules | None:
    """None for references with no letters, such as digit strings, which choose no language."""
    texts = [open_choices(entry.text) for entry in entries]
    if not any(char.isalpha() for text in texts for char in spoken_text(text)):
        return None
    return make_syllabifier(texts, os.fspath(language) if language else None, None, path).rules


def _ids_are(names: list[str]) -> str:
    return f"the id `{names[0]}` " + (f"and {len(names) - 1} more are" if names[1:] else "is")


def _compare(name: str, speaker: str, choices: Reference, words: list[str]) -> ScoredUtterance:
    pairs = [(as_written(a), as_written(b)) for a, b in pair_words(choices, words)]
    reference = [word for word, _ in pairs if word]
    hypothesis = [word for _, word in pairs if word]
    return ScoredUtterance(
        path=name,
        speaker=speaker,
        reference=" ".join(reference),
        hypothesis=" ".join(hypothesis),
        word_edits=count_edits(pairs),
        character_edits=character_edits(reference, hypothesis),
        pairs=tuple(pairs),
    )
