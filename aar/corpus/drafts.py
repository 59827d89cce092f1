"""Keep a recognizer's guesses out of a corpus: sentences that are marked, and its other tiers."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from aar.corpus.annotations.intervals import Annotations, Tier, covered_seconds, letters, spans_of
from aar.corpus.utterance import Corpus, Draft, Utterance
from aar.files import eaf
from aar.files.notes import DRAFT_MARK, is_draft, without_draft_marks
from aar.files.writers import CONFIDENCE_TIER

_BESIDE_SENTENCES = ("words", "syllables", "speakers", CONFIDENCE_TIER)  # in our TextGrids


def with_guesses_flagged(tiers: list[Tier]) -> list[Tier]:
    """People correct the sentences, so the recognizer's other tiers go on being guesses."""
    is_ours = {"words", CONFIDENCE_TIER} <= {tier.name for tier in tiers if not tier.kind}
    return [
        replace(tier, is_guess=True)
        if tier.kind in (eaf.WORDS, eaf.CONFIDENCES) or (is_ours and tier.name in _BESIDE_SENTENCES)
        else tier
        for tier in tiers
    ]


def split_drafts(annotations: Annotations, whole: Utterance) -> tuple[Annotations, list[Draft]]:
    """The annotations less the marked sentences and their words; and those sentences."""
    tiers = with_guesses_flagged(annotations.tiers)
    marked = sorted(i for tier in tiers for i in tier.intervals if is_draft(i.text))
    spans = spans_of(interval for interval in marked if not interval.problem)

    def without_drafts(tier: Tier) -> Tier:
        kept = [interval for interval in tier.intervals if not is_draft(interval.text)]
        if tier.is_guess or (tier.name in _BESIDE_SENTENCES and not tier.kind):
            covered = covered_seconds(spans_of(kept), spans)
            kept = [i for i, under in zip(kept, covered, strict=True) if under <= i.duration / 2]
        return replace(tier, intervals=kept)

    starts, confidences = _confidences(tiers)
    drafts = []
    for start, end, text, _ in marked:
        own = confidences[slice(*starts.searchsorted([start, end]))]
        confidence = fmean(own) if len(own) else None
        drafts.append(Draft(whole.name, (start, end), without_draft_marks(text), confidence))
    return replace(annotations, tiers=list(map(without_drafts, tiers)) if marked else tiers), drafts


def holds_accepted_text(annotations: Annotations) -> bool:
    """For those that `split_drafts` leaves."""
    tiers = (tier for tier in annotations.tiers if not tier.is_guess)
    return any(letters(interval.text) for tier in tiers for interval in tier.intervals)


def set_drafts_aside(corpus: Corpus) -> Corpus:
    """The mark holds in any transcript, such as a table that was exported from ELAN."""
    drafts = corpus.drafts + [
        Draft(u.name, u.span or (0.0, 0.0), without_draft_marks(u.text), None)
        for u in corpus.utterances
        if is_draft(u.text)
    ]
    kept = [utterance for utterance in corpus.utterances if not is_draft(utterance.text)]
    return replace(corpus, utterances=kept, drafts=drafts)


def describe_drafts(drafts: list[Draft]) -> str:
    count = "1 sentence is" if len(drafts) == 1 else f"{len(drafts):,} sentences are"
    return (
        f"{count} still marked {DRAFT_MARK}, the first in {drafts[0].name}, and so not used; "
        "correct a sentence, and delete its mark"
    )


def _confidences(tiers: list[Tier]) -> tuple[np.ndarray, np.ndarray]:
    """Each drafted word's start, in order, and its confidence."""
    pairs = sorted(
        (interval.start, float(interval.text))
        for tier in tiers
        if tier.kind == eaf.CONFIDENCES or (tier.is_guess and tier.name == CONFIDENCE_TIER)
        for interval in tier.intervals
        if interval.text.replace(".", "", 1).isdecimal()
    )
    starts, confidences = np.array(pairs).reshape(-1, 2).T
    return starts, confidences
