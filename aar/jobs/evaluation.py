"""Score a model on a corpus, or one file of transcripts against another."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from aar.errors import AarError
from aar.files.audio import Source
from aar.files.corpus import read_corpus
from aar.files.plain import PathName
from aar.files.resources import DEFAULT_MODEL
from aar.files.transcript_lists import Entry, read_transcript_list
from aar.jobs.recognizer import Recognizer
from aar.model.model import Model
from aar.model.storage import ModelName
from aar.progress import log
from aar.text.edits import Edits, align_words, character_edits
from aar.text.normalise import normalise


@dataclass(frozen=True)
class ScoredUtterance:
    path: str  # or its id
    speaker: str
    reference: str
    hypothesis: str
    word_edits: Edits
    character_edits: Edits
    confidences: tuple[float, ...] = ()  # of the hypothesis's words, where a corpus was scored
    source: Source | None = None  # its audio, likewise


@dataclass(frozen=True)
class Score:
    """Rates are fractions, and None where the references hold no words."""

    utterances: list[ScoredUtterance]
    unseen_words: int | None = None  # reference words that the model cannot give; needs a model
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
        """A 95% interval for the WER, from 1,000 resamplings of the utterances."""
        if not self.words:
            return None
        counts = np.array([(u.word_edits.errors, u.word_edits.length) for u in self.utterances])
        random = np.random.default_rng(0)
        errors, words = np.array(
            [random.choice(counts, len(counts)).sum(axis=0) for _ in range(1000)]
        ).T
        low, high = np.percentile(errors / np.maximum(words, 1), [2.5, 97.5])
        return float(low), float(high)

    @property
    def unseen_rate(self) -> float | None:
        return (
            self.unseen_words / self.words if self.unseen_words is not None and self.words else None
        )

    @property
    def speakers(self) -> dict[str, "Score"]:
        own: dict[str, list[ScoredUtterance]] = {}
        for utterance in self.utterances:
            own.setdefault(utterance.speaker, []).append(utterance)
        return {speaker: Score(own[speaker]) for speaker in sorted(own) if speaker}


def score(
    corpus: PathName | None = None,
    model: ModelName | Model | Recognizer = DEFAULT_MODEL,
    *,
    ref: PathName | None = None,
    hyp: PathName | None = None,
    alone: bool = False,
    **options: Any,
) -> Score:
    """Recognize and score `corpus`, or compare the files `ref` and `hyp`.

    `alone` ignores the speaker labels, as `recognize` must.
    `options` are those of `Recognizer`. A recording that cannot be read, or an utterance that
    `hyp` lacks, is reported and counts as deleted words.
    """
    if corpus is not None and ref is None and hyp is None:
        return _score_corpus(
            corpus, model if isinstance(model, Recognizer) else Recognizer(model, **options), alone
        )
    if corpus is None and ref is not None and hyp is not None:
        return _score_files(Path(ref), Path(hyp))
    raise AarError("give either a corpus, or both --ref and --hyp")


def _score_corpus(path: PathName, recognizer: Recognizer, alone: bool) -> Score:
    corpus = read_corpus(path, "test")
    for fault in corpus.faults:
        log.warning("%s (left out)", fault)
    items = corpus.utterances
    results = recognizer.recognize_all(
        [u.source for u in items], speakers=None if alone else [u.speaker for u in items]
    )
    scored, faults = [], list(corpus.faults)
    for item, result in zip(items, results, strict=True):
        if isinstance(result, AarError):
            faults.append(str(result))
            log.warning("%s (its words count as deleted)", result)
        words = [] if isinstance(result, AarError) else result.words
        compared = _compare(Entry(item.name, item.speaker, [item.text]), [w.word for w in words])
        confidences = tuple(word.confidence for word in words)
        scored.append(replace(compared, confidences=confidences, source=item.source))
    spellable = recognizer.model.lexicon.speller(recognizer.model.recognizable)
    unseen = sum(not spellable(word) for u in scored for word in u.reference.split())
    return Score(scored, unseen, faults)


def _score_files(ref: Path, hyp: Path) -> Score:
    references = read_transcript_list(ref)
    hypotheses = {entry.name.casefold(): entry for entry in read_transcript_list(hyp)}
    names = {entry.name.casefold() for entry in references}
    if extra := [entry.name for key, entry in hypotheses.items() if key not in names]:
        raise AarError(f"{hyp}: {_some(extra)} not in {ref}; give both files the same ids")
    if missing := [entry.name for entry in references if entry.name.casefold() not in hypotheses]:
        log.warning("%s: %s missing, so those words count as deleted", hyp, _some(missing))

    def words(name: str) -> list[str]:
        parts = hypotheses[name].parts if name in hypotheses else []
        return normalise(" ".join(part if isinstance(part, str) else part[0] for part in parts))

    return Score([_compare(entry, words(entry.name.casefold())) for entry in references])


def _some(names: list[str]) -> str:
    return f"the id `{names[0]}` " + (f"and {len(names) - 1} more are" if names[1:] else "is")


def _compare(entry: Entry, hypothesis: list[str]) -> ScoredUtterance:
    def expand(part: str | list[str]) -> Iterable[str | list[list[str]]]:
        return normalise(part) if isinstance(part, str) else [[normalise(text) for text in part]]

    edits, reference = align_words(
        [item for part in entry.parts for item in expand(part)], hypothesis
    )
    return ScoredUtterance(
        entry.name,
        entry.speaker,
        " ".join(reference),
        " ".join(hypothesis),
        edits,
        character_edits(reference, hypothesis),
    )
