"""Rate each tier by its name, its place among the others and its text: can it be the speech?"""

import re
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from aar.corpus.annotations.intervals import Interval, Tier, letters, spans_of
from aar.corpus.annotations.silence_labels import silence_labels, words_like_silence
from aar.corpus.tiers import names

EMPTY = "no words"
REPEATS = "a few labels, repeated"
_NAMED = "named as"
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_WORD_WITH_TONE = re.compile(r"[^\W\d_]+[1-9]\d?")
_ACTIVITY_LABELS = {"speech", "nonspeech", "sounding", "silent", "x", "xxx"}


@dataclass(eq=False)
class Candidate:
    tier: Tier
    intervals: list[Interval]  # those with text, in order; none is silence
    silences: set[str]  # the labels that were read as silence
    role: str  # its name, without the speaker's
    speaker: str  # by its participant or its name; empty if neither says
    parent: Candidate | None = None
    rank: int = names.UNNAMED
    objection: str = ""  # why it is not the speech
    doubt: str = ""  # why any other tier of its speaker is likelier

    @cached_property
    def said(self) -> list[Interval]:
        """The intervals that hold more than notes."""
        return [interval for interval in self.intervals if letters(interval.text)]

    @cached_property
    def spans(self) -> np.ndarray:
        """(intervals, 2) seconds in which something is said."""
        return spans_of(i for i in self.said if not i.problem)

    @cached_property
    def ancestors(self) -> list[Candidate]:
        return [self.parent, *self.parent.ancestors] if self.parent else []


def rate_tiers(tiers: list[Tier], plain: str) -> list[Candidate]:
    """One for each tier, in the file's order. `plain` is an untimed transcript, if there is one."""
    spoken = (t for t in tiers if not names.named_content(t.name) and not names.named_doubt(t.name))
    words = words_like_silence([plain, *(i.text for tier in spoken for i in tier.intervals)])
    candidates = [_candidate(tier, words) for tier in tiers]
    children: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        children.setdefault(candidate.tier.parent, []).append(candidate)
    known = {tier.name for tier in tiers} - {""}
    downwards = [candidate for candidate in candidates if candidate.tier.parent not in known]
    for parent in downwards:  # it grows as it is walked
        for child in children.pop(parent.tier.name, []) if parent.tier.name else []:
            _inherit(child, parent)
            downwards.append(child)
    return candidates


def _candidate(tier: Tier, words: set[str]) -> Candidate:
    intervals = sorted({i._replace(text=" ".join(i.text.split())) for i in tier.intervals})
    silences = silence_labels(intervals, words)
    intervals = [i for i in intervals if i.text.strip("_#") and i.text.lower() not in silences]
    role, named_speaker = names.split_name(tier.name, tier.speaker)
    candidate = Candidate(tier, intervals, silences, role, speaker=tier.speaker or named_speaker)
    if not candidate.said:
        candidate.objection = EMPTY
    elif tier.is_guess:
        candidate.objection = "the recognizer's guesses; correct its sentences"
    elif tier.has_points:
        candidate.objection = "points, not intervals"
    elif not tier.is_speech:
        _rate(candidate)
    return candidate


def _rate(candidate: Candidate) -> None:
    tier = candidate.tier
    texts = [interval.text for interval in candidate.said]
    role = "" if tier.name == tier.speaker else candidate.role
    candidate.rank = names.named_rank(role)
    is_named = candidate.rank != names.UNNAMED
    content, doubt = names.named_content(role), names.named_doubt(role)
    if not tier.parent and re.fullmatch(r"(?!FT)[A-Z]{2}", role):  # initials, not Toolbox's codes
        content = doubt = None
    if content == names.PROSODY and candidate.rank == names.TRANSCRIPT:  # "orthography with tones"
        content, doubt = None, content
    if tier.subdivides and candidate.rank != names.WORDS:
        content = content or names.named_content(tier.kind)
    if not is_named:  # people reuse a type for unlike tiers, so the tier's own name comes first
        content = content or names.named_content(tier.kind)
        doubt = doubt or names.named_doubt(tier.kind)
        if names.named_rank(tier.kind) == names.TRANSCRIPT:
            candidate.rank = names.TRANSCRIPT
    durations = [interval.duration for interval in candidate.said]
    if _are_ids(texts, is_named):
        candidate.objection = "ids"
    elif content:
        candidate.objection = f"{_NAMED} {content}"
    elif tier.has_vocabulary and not is_named:
        candidate.objection = "labels from a controlled vocabulary"
    elif set(map(letters, texts)) <= _ACTIVITY_LABELS:
        candidate.objection = "where speech is, but not what is said"
    elif doubt:
        candidate.doubt = f"{_NAMED} {doubt}"
    elif is_named:
        return
    elif median(durations) < 0.15 and median(map(len, texts)) <= 2:
        candidate.doubt = "probably phones"
    elif len(set(texts)) <= min(len(texts) / 4, 12):
        candidate.doubt = REPEATS
    elif median(durations) > 5 and sum(map(len, texts)) < sum(durations):
        candidate.doubt = "too little text for the time"


def _are_ids(texts: list[str], is_named: bool) -> bool:
    """Whether they are numbers, or differ in their numbers alone, as story_001 and story_002 do."""
    numbered = [text for text in texts if re.search(r"\d", text)]
    if len(numbered) < 0.8 * len(texts):
        return False
    stems = {re.sub(r"\d[a-z]\b|[\W\d_]", "", _GUID.sub("", text)) for text in numbered}
    if stems == {""}:
        return True
    if (is_named or len(texts) < 3) and all(map(_WORD_WITH_TONE.fullmatch, numbered)):
        return False
    longest = max(len(text.split()) for text in numbered)
    are_distinct = len(set(numbered)) > 0.8 * len(numbered)
    is_short = longest == 1 or (longest <= 3 and len(texts) > 1)
    return are_distinct and is_short and len(stems) <= max(1, len(numbered) / 5)


def _inherit(child: Candidate, parent: Candidate) -> None:
    child.parent = parent
    child.speaker = child.speaker or parent.speaker
    if child.objection:
        return
    if parent.objection.startswith(_NAMED):
        if child.rank > names.SENTENCES:
            child.objection = "under a tier that is not speech"
    elif child.tier.subdivides and child.rank == names.WORDS and not parent.objection:
        # What is cut into words is the transcription, and it may be only partly cut yet.
        whole = letters("".join(interval.text for interval in parent.said))
        if all(letters(interval.text) in whole for interval in child.said[:3]):
            parent.rank, parent.doubt = names.TRANSCRIPT, ""
