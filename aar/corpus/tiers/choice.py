"""Choose the tiers that hold the speech: the likeliest one of each speaker, or those named."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from aar.corpus.annotations.intervals import Interval, Tier, covered_seconds, fold, letters
from aar.corpus.tiers import names
from aar.corpus.tiers.channels import find_channels
from aar.corpus.tiers.rating import EMPTY, REPEATS, Candidate, rate_tiers

_SAME_SPEECH = "the same speech as a tier that is used"
_SAME_TIME = 0.03  # seconds between boundaries that were copied from tier to tier
_SAMPLED_INTERVALS = 200  # enough to compare two tiers' texts


@dataclass(frozen=True)
class Choice:
    tiers: list[Candidate]  # all, in the file's order
    used: list[Candidate]
    others: list[Candidate]  # speakers in the recording whose tiers were not asked for
    channels: dict[Candidate, int]  # from 1, where speakers have one each
    reasons: dict[Candidate, str]  # why each of the rest is passed over
    unsure: set[Candidate]  # passed over, yet as likely as one used


def choose_tiers(
    tiers: list[Tier], wanted: Sequence[str], audio: Path | None, plain: str = ""
) -> Choice:
    """`wanted` overrides the evidence, in a file that has named tiers."""
    candidates = rate_tiers(tiers, plain)
    speakers, reasons, unsure = _find_speakers(candidates, audio)
    used, others = speakers, []
    if wanted and any(tier.name for tier in tiers):
        asked = [c for name in wanted for c in tiers_named(name, candidates)]
        used = [c for c in candidates if c in asked and c.said and not c.tier.has_points]
        unused = [c for c in candidates if c not in used]
        others = [c for c in speakers if c in unused]
        others = [c for c in others if not any(_is_same_speech(c, chosen) for chosen in used)]
        reasons = {c: c.objection if c in asked else "not named by --tier" for c in unused}
        unsure = set()
    timed = [candidate for candidate in used + others if len(candidate.spans)]
    numbers = find_channels(audio, [candidate.spans for candidate in timed]) if audio else None
    channels = dict(zip(timed, numbers, strict=True)) if numbers else {}
    return Choice(candidates, used, others, channels, reasons, unsure)


def tiers_named(name: str, candidates: list[Candidate]) -> list[Candidate]:
    """Those of just that name, or else in any letter case and of any speaker: `tx` for `tx@A`."""
    if exact := [c for c in candidates if c.tier.name == name]:
        return exact
    return [c for c in candidates if c.tier.name and fold(name) in map(fold, (c.tier.name, c.role))]


def _find_speakers(
    candidates: list[Candidate], audio: Path | None
) -> tuple[list[Candidate], dict[Candidate, str], set[Candidate]]:
    """The tiers to use, the reasons against the rest, and those that may be wrongly passed over."""
    reasons = {c: c.objection for c in candidates if c.objection}
    awaits_text = {c.speaker for c in candidates if c.objection == EMPTY and _is_named(c)}
    used: list[Candidate] = []
    unsure = set()
    for candidate in sorted((c for c in candidates if not c.objection), key=_likelihood):
        if candidate.tier.is_speech:
            used.append(candidate)
            continue
        is_new_speaker = all(_are_two_speakers(candidate, other) for other in used)
        is_excused = is_new_speaker or _is_doubt_shared(candidate, used)
        if candidate.doubt and (not is_excused or candidate.speaker in awaits_text):
            reasons[candidate] = candidate.doubt
        elif rivals := [other for other in used if _is_rival(candidate, other, audio)]:
            reasons[candidate] = _SAME_SPEECH
            if any(_are_equals(candidate, rival) for rival in rivals):
                unsure.add(candidate)
        elif is_new_speaker or _is_like_speech(candidate, used):
            used.append(candidate)
        else:
            reasons[candidate] = "no sign of being speech"
            unsure.add(candidate)
    return [candidate for candidate in candidates if candidate in used], reasons, unsure


def _likelihood(candidate: Candidate) -> tuple[bool, int, int]:
    """Lowest first. Ties keep the file's order."""
    return bool(candidate.doubt), candidate.rank, len(candidate.ancestors)


def _is_named(candidate: Candidate) -> bool:
    role = candidate.role
    return names.named_rank(role) != names.UNNAMED and not names.named_content(role)


def _are_two_speakers(one: Candidate, other: Candidate) -> bool:
    return bool(one.speaker and other.speaker) and fold(one.speaker) != fold(other.speaker)


def _is_doubt_shared(candidate: Candidate, used: list[Candidate]) -> bool:
    """Whether the speech that is used looks the same: all in IPA, say, or all digits."""
    if candidate.doubt == REPEATS and _shares_words(candidate, used):
        return True
    return any(candidate.doubt == other.doubt for other in used)


def _are_equals(one: Candidate, other: Candidate) -> bool:
    """Whether only the file's order chose between two different texts."""
    return _likelihood(one) == _likelihood(other) and not _has_same_text(one, other)


def _is_rival(one: Candidate, other: Candidate, audio: Path | None) -> bool:
    """Whether only one of the two can be the transcription."""
    if not _is_same_speech(one, other):
        return False
    if not audio or one.speaker == other.speaker != "" or one.parent or one.rank != other.rank:
        return True
    return find_channels(audio, [one.spans, other.spans]) is None  # two may talk all the while


def _is_same_speech(one: Candidate, other: Candidate) -> bool:
    if one in other.ancestors or other in one.ancestors:
        return True
    less, more = sorted([_covered_share(one, other), _covered_share(other, one)])
    if more < 0.5:
        return False
    if _are_two_speakers(one, other):  # a translator may be named as the participant
        return less > 0.85 and _shares_boundaries(one, other)
    if one.speaker and other.speaker:  # nobody says two things at once
        return True
    if less > 0.85 or (one.rank != other.rank and less > 0.5 and more > 0.95):
        return True
    return _shares_boundaries(one, other) or _has_same_text(one, other)


def _covered_share(one: Candidate, other: Candidate) -> float:
    """The share of one tier's speech in which the other has speech too."""
    total = np.diff(one.spans).sum()
    return covered_seconds(one.spans, other.spans).sum() / total if total else 0.0


def _shares_boundaries(one: Candidate, other: Candidate) -> bool:
    fewer, more = sorted([one.spans.ravel(), other.spans.ravel()], key=len)
    more = np.sort(more)
    is_shared = more.searchsorted(fewer + _SAME_TIME) > more.searchsorted(fewer - _SAME_TIME)
    return bool(is_shared.mean() >= 0.8)


def _has_same_text(one: Candidate, other: Candidate) -> bool:
    """Whether the texts of one are mostly parts of those that the other has at the time."""
    coarse, fine = sorted([one.said, other.said], key=_mean_seconds, reverse=True)
    sample = fine[:: 1 + len(fine) // _SAMPLED_INTERVALS]
    middles = [(interval.start + interval.end) / 2 for interval in sample]
    holders = np.searchsorted([interval.start for interval in coarse], middles) - 1
    matches = [
        letters(interval.text) in letters(coarse[holder].text)
        for interval, middle, holder in zip(sample, middles, holders, strict=True)
        if holder >= 0 and middle < coarse[holder].end
    ]
    return sum(matches) > 0.6 * len(matches)


def _mean_seconds(intervals: list[Interval]) -> float:
    return fmean(interval.duration for interval in intervals)


def _is_like_speech(candidate: Candidate, used: list[Candidate]) -> bool:
    """For a tier with times of its own, but with no speaker of its own."""
    if _is_named(candidate) or names.names_a_person(candidate.role):
        return True
    is_spoken_for = any(candidate.speaker and candidate.speaker == o.speaker for o in used)
    if not is_spoken_for and (candidate.speaker or not any(map(_is_named, used))):
        return True  # tiers are named after people here
    return _shares_words(candidate, used)


def _shares_words(candidate: Candidate, used: list[Candidate]) -> bool:
    known = {letters(word) for other in used for i in other.said for word in i.text.split()}
    words = [letters(word) for interval in candidate.said for word in interval.text.split()]
    return sum(word in known for word in words) >= len(words) / 2
