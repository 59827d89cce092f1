"""Choose the tiers of an ELAN file that await a transcription, though they may hold no text yet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aar.corpus.annotations.intervals import Tier, covered_seconds, spans_of
from aar.corpus.drafts import with_guesses_flagged
from aar.corpus.tiers import names
from aar.corpus.tiers.choice import choose_tiers, find_channels, tiers_named
from aar.corpus.tiers.rating import EMPTY, Candidate
from aar.corpus.tiers.report import TierReport

_SAME_SPEECH = 0.85  # share of a tier's time that lies in another's segments


def tiers_to_fill(
    tiers: list[Tier], wanted: Sequence[str], path: Path, audio: Path
) -> dict[str, int | None]:
    """By name, each with its channel where speakers have one each. `wanted` overrides it all."""
    choice = choose_tiers(with_guesses_flagged(tiers), (), audio)
    report = TierReport(wanted)
    report.add(path, choice)
    report.check_wanted(path)
    if report.wanted:
        chosen = [c for name in report.wanted for c in tiers_named(name, choice.tiers)]
    else:
        chosen = [candidate for candidate in choice.used if not candidate.tier.subdivides]
        for candidate in sorted(filter(_may_be_speech, choice.tiers), key=_likelihood):
            if not any(_is_same_speech(candidate, other) for other in chosen):
                chosen.append(candidate)
    chosen = [c for c in dict.fromkeys(chosen) if len(_segments(c)) and not c.tier.is_guess]
    channels = find_channels(audio, list(map(_segments, chosen)))
    return {c.tier.name: channels[n] if channels else None for n, c in enumerate(chosen)}


def _may_be_speech(candidate: Candidate) -> bool:
    tier = candidate.tier
    if candidate.objection != EMPTY or tier.subdivides or tier.has_vocabulary or tier.is_guess:
        return False
    is_named = names.named_rank(candidate.role) != names.UNNAMED
    labels = [candidate.role] if is_named else [candidate.role, tier.kind]
    is_other = any(names.named_content(label) or names.named_doubt(label) for label in labels)
    return not is_other and len(_segments(candidate)) > 0


def _likelihood(candidate: Candidate) -> tuple[int, int]:
    """Lowest first."""
    return names.named_rank(candidate.role), len(candidate.ancestors)


def _is_same_speech(one: Candidate, other: Candidate) -> bool:
    if _root(one) is _root(other):
        return True
    if one.speaker and other.speaker:
        return one.speaker == other.speaker
    segments = _segments(one)
    shared = covered_seconds(segments, _segments(other)).sum()
    return bool(shared > _SAME_SPEECH * np.diff(segments).sum())


def _root(candidate: Candidate) -> Candidate:
    return [candidate, *candidate.ancestors][-1]


def _segments(candidate: Candidate) -> np.ndarray:
    """(segments, 2) seconds. A dependent tier may have no annotations until they are typed."""
    return spans_of(i for i in _root(candidate).tier.intervals if not i.problem)
