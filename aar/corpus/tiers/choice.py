"""Choose the speech tiers (each speaker's likeliest, or those named) and their channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np

from aar.corpus.annotations.intervals import Tier, covered_seconds, fold, letters
from aar.corpus.tiers import names
from aar.corpus.tiers.rating import EMPTY, REPEATS, Candidate, rate_tiers
from aar.errors import AarError
from aar.files.audio import Excerpt, count_channels, read_header, read_samples

_SAME_SPEECH = "the same speech as a tier that is used"
_SAME_TIME = 0.03  # seconds between boundaries that were copied from tier to tier
_SAMPLED_INTERVALS = 200  # enough to compare two tiers' texts
# For finding each speaker's channel, where each spoke into a separate microphone.
_RATE, _FRAME = 8000, 400  # Hz; samples
_WINDOW, _WINDOWS = 15, 4  # seconds, and how many such are read for each speaker
_OVERLAP_WEIGHT = 0.02  # of a frame in which others speak too; it decides if there is no other
_DEEPEST = 20  # dB under a speaker's loudest channel; lower levels tell only of the noise
_LEAST_CONTRAST = 14  # dB by which two speakers must differ in their balance of two channels
_ABOVE_FLOOR = 10  # times the power of a channel's pauses, for there to be speech on it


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
    coarse, fine = one.said, other.said
    if fmean(i.duration for i in coarse) < fmean(i.duration for i in fine):
        coarse, fine = fine, coarse
    sample = fine[:: 1 + len(fine) // _SAMPLED_INTERVALS]
    middles = [(interval.start + interval.end) / 2 for interval in sample]
    holders = np.searchsorted([interval.start for interval in coarse], middles) - 1
    matches = [
        letters(interval.text) in letters(coarse[holder].text)
        for interval, middle, holder in zip(sample, middles, holders, strict=True)
        if holder >= 0 and middle < coarse[holder].end
    ]
    return sum(matches) > 0.6 * len(matches)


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


def find_channels(audio: Path, speakers: list[np.ndarray]) -> list[int] | None:
    """A channel, from 1, for each speaker's (intervals, 2) times. None if they share channels."""
    try:
        if len(speakers) < 2 or count_channels(audio) < 2:
            return None
        frames, power = _frame_power(audio, speakers)
    except AarError:  # it is named when its utterances are read
        return None
    active = np.array([covered_seconds(frames, spans) > _FRAME / _RATE / 2 for spans in speakers])
    if not active.any(axis=1).all() or not power.any():
        return None
    weights = active * np.where(active.sum(axis=0) > 1, _OVERLAP_WEIGHT, 1)
    power = power / (np.quantile(power, 0.98, axis=0) + 1e-20)  # microphones differ in gain
    levels = 10 * np.log10(weights @ power + 1e-20)  # (speakers, channels)
    levels = np.maximum(levels - levels.max(axis=1, keepdims=True), -_DEEPEST)
    # A channel is judged against what it has of the others.
    best = np.argmax(levels - (levels.max(axis=0) + levels.min(axis=0)) / 2, axis=1)
    contrasts = [
        levels[a, best[a]] - levels[a, best[b]] + levels[b, best[b]] - levels[b, best[a]]
        for a, b in combinations(range(len(speakers)), 2)
        if best[a] != best[b]
    ]
    floors = np.quantile(power, 0.05, axis=0)
    are_audible = all(
        power[is_active, channel].mean() > _ABOVE_FLOOR * floors[channel]
        for is_active, channel in zip(active, best, strict=True)
    )
    if not contrasts or min(contrasts) < _LEAST_CONTRAST or not are_audible:
        return None
    return (best + 1).tolist()


def _frame_power(audio: Path, speakers: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(frames, 2) times and (frames, channels) power, from where each speaker says most."""
    seconds, _ = read_header(audio)
    channels = range(1, count_channels(audio) + 1)
    starts = np.arange(0, seconds, _WINDOW)
    windows = np.column_stack([starts, np.minimum(starts + _WINDOW, seconds)])
    rankings = [np.argsort(-covered_seconds(windows, spans), kind="stable") for spans in speakers]
    chosen = np.unique([ranking[:_WINDOWS] for ranking in rankings])
    times, powers = [np.zeros(0)], [np.zeros((0, len(channels)))]
    for start, end in windows[chosen].tolist():
        samples = [read_samples(Excerpt(audio, start, end, number), _RATE) for number in channels]
        count = min(map(len, samples)) // _FRAME
        framed = np.array([mono[: count * _FRAME].reshape(count, _FRAME) for mono in samples])
        times.append(start + np.arange(count) * _FRAME / _RATE)
        powers.append(framed.var(axis=2).T)
    first = np.concatenate(times)
    return np.column_stack([first, first + _FRAME / _RATE]), np.concatenate(powers)
