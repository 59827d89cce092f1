"""A round of correcting and retraining: its errors beside the last round's, and what to do next."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, groupby
from pathlib import Path
from statistics import fmean

from msgspec import structs

from aar.corpus.corpus import announced, read_corpus
from aar.corpus.utterance import Corpus, Draft, Utterance
from aar.errors import AarError
from aar.evaluation.score import score_corpus
from aar.files.text import PathName, file_identity
from aar.model.model import Model, Replaced
from aar.model.storage import holds_model, load_model
from aar.progress import log
from aar.recognition.recognizer import Recognizer
from aar.training.left_out import write_beside
from aar.training.validate import Check
from aar.transcript import Doubtful

_STRETCH = 60  # seconds; people correct a run of sentences faster than scattered ones
_HOPELESS = 0.5  # of the drafts' mean confidence; below it lie noise and other languages
_MOST_LISTED = 50


def replaced_model(folder: Path | None) -> Model | None:
    if not folder or not holds_model(folder):
        return None
    try:
        return load_model(folder)
    except AarError as error:
        log.warning("The new model will not be compared with the old: %s", error)
        return None


def read_test(path: PathName, tier: str | Sequence[str], channel: int | None) -> Corpus:
    """`tier` is meant for the corpora, and holds here too if the test set has such tiers."""
    with suppress(AarError):
        return announced(read_corpus(path, "test", tiers=tier, channel=channel))
    return announced(read_corpus(path, "test", channel=channel))


def without_test(checked: Check, test: Corpus) -> Check:
    """The test set may lie inside a corpus, and must not be learned from."""
    spans: dict[object, list[tuple[float, float]]] = {}
    for utterance in test.utterances:
        spans.setdefault(file_identity(utterance.audio), []).append(utterance.limits)

    def is_tested(utterance: Utterance) -> bool:
        start, end = utterance.limits
        return any(a < end and start < b for a, b in spans.get(file_identity(utterance.audio), ()))

    kept = [not is_tested(item.utterance) for item in checked.recordings]
    if checked.recordings and not any(kept):
        raise AarError("every recording is in --test, so none is left to train on; name fewer")
    if not all(kept):
        log.info("%d recordings are in --test, and are not trained on", kept.count(False))
    return replace(checked, recordings=list(compress(checked.recordings, kept)))


def with_comparison(model: Model, old: Model | None, test: Corpus | None, cores: int) -> Model:
    """With its WER on any test set, and that of the old model on the same speech."""

    def test_wer(scored: Model) -> float | None:
        if not test:
            return None
        try:
            return score_corpus(test, Recognizer(scored, jobs=cores, cached=True)).wer
        except AarError as error:  # such as an old model's encoder that has gone
            log.warning("The test set was not scored: %s", error)
            return None

    replaced = None
    if old:
        is_same = old.held_out.shares_dev(model.held_out)
        wer = old.tuning.held_back_wer if is_same else None
        replaced = Replaced(old.summary.hours, wer, test_wer(old))
    summary = structs.replace(model.summary, test_wer=test_wer(model), replaced=replaced)
    return replace(model, summary=summary)


def report_to_correct(drafts: Sequence[Draft], model: Path | None, overwrite: bool) -> None:
    """Write MODEL.to-correct.tsv, and name its first row."""
    rows = stretches_to_correct(drafts)[:_MOST_LISTED]
    path = write_beside(model, "to-correct", rows, overwrite) if model else None
    if rows:
        (name, first), more = rows[0], f"; {path} lists more" if path else ""
        log.info("Correct next: %s, from %.0f to %.0f s%s", name, first.start, first.end, more)


def stretches_to_correct(drafts: Sequence[Draft]) -> list[tuple[str, Doubtful]]:
    """Uncertainty sampling: runs of drafted sentences, with the least sure first."""
    rated = [(draft, draft.confidence) for draft in drafts if draft.confidence is not None]
    least = _HOPELESS * fmean([confidence for _, confidence in rated] or [0])
    rated = sorted(pair for pair in rated if pair[1] >= least)
    stretches = []
    for (name, _), group in groupby(
        rated, lambda pair: (pair[0].name, pair[0].span[0] // _STRETCH)
    ):
        run, confidences = zip(*group, strict=True)
        counts = [len(draft.text.split()) or 1 for draft in run]
        confidence = fmean(confidences, counts)
        text = textwrap.shorten(" ".join(draft.text for draft in run), 200)
        reason = f"about {1 - confidence:.0%} of {sum(counts)} words are wrong"
        stretch = Doubtful(run[0].span[0], run[-1].span[1], reason, text)
        stretches.append((confidence, name, stretch))
    return [(name, stretch) for _, name, stretch in sorted(stretches, key=lambda row: row[0])]
