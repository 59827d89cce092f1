"""Turn a recording's annotations, of sentences, words or syllables, into utterances."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.corpus.annotations.intervals import Annotations, Interval, covered_seconds, letters
from aar.corpus.tiers.choice import Choice
from aar.corpus.tiers.rating import Candidate
from aar.corpus.tiers.report import quote_names
from aar.corpus.utterance import Corpus, Utterance
from aar.files.notes import spoken_text

_PAUSE, _LONGEST, _MARGIN = 0.4, 12.0, 0.2  # seconds, when words are joined into utterances
_LONGEST_WORD = 1.5  # seconds
# Shares of an utterance in which someone else speaks: over the first it is named, and over
# the second it is left out.
_SOME_OVERLAP, _MOST_OVERLAP = 0.1, 0.5
_TIMES_SHOWN = 10


class Passage(NamedTuple):
    start: float
    end: float
    intervals: list[Interval]
    is_word_by_word: bool

    @property
    def text(self) -> str:
        return " ".join(interval.text for interval in self.intervals)


def add_passages(corpus: Corpus, whole: Utterance, path: Path, choice: Choice, plain: str) -> None:
    """Add them as utterances. `plain`, any untimed transcript, says how syllables make words."""
    is_alone = len(choice.used) + len(choice.others) == 1
    for candidate in choice.used:
        label = "" if is_alone or not candidate.tier.name else f" {candidate.tier.name}"
        for passage in _without_overlap(candidate, choice, plain, path, corpus.warnings):
            times = [(i.start - passage.start, i.end - passage.start) for i in passage.intervals]
            utterance = replace(
                whole,
                name=f"{whole.name} {passage.start:09.2f}{label}",
                speaker=_speaker(whole, candidate, is_alone),
                text=passage.text,
                span=(passage.start, passage.end),
                word_times=tuple(times) if passage.is_word_by_word else (),
                channel=choice.channels.get(candidate),
            )
            corpus.utterances.append(utterance)


def annotation_faults(path: Path, annotations: Annotations, choice: Choice) -> list[str]:
    """What is wrong in the file, as far as it bears on the tiers that are used."""
    faults = list(annotations.faults)
    for candidate in choice.used:
        faults += candidate.tier.faults
        faults += [
            f"{path}: the interval {i.start:g} to {i.end:g} s {i.problem}; correct it"
            for i in candidate.said
            if i.problem
        ]
    if not choice.used:
        faults += [fault for tier in annotations.tiers for fault in tier.faults]
        filled = [c for c in choice.tiers if c.said and c.tier.name]
        reasons = [f"{quote_names([c.tier.name])} ({choice.reasons[c]})" for c in filled[:5]]
        if passed := ", ".join(reasons):
            fault = f"no tier is used, of {passed}; name the one with the speech with --tier"
        else:
            fault = "no tier holds timed text; mark what is said"
        faults.append(f"{path}: {fault}")
    return faults


def _speaker(whole: Utterance, candidate: Candidate, is_alone: bool) -> str:
    """A participant is the same person in every file. A tier's name may well not be."""
    participants = (c.tier.speaker for c in [candidate, *candidate.ancestors] if c.tier.speaker)
    home = whole.speaker or whole.name
    by_name = home if is_alone else f"{home} {candidate.speaker or candidate.tier.name}".strip()
    return next(participants, by_name)


def _without_overlap(
    candidate: Candidate, choice: Choice, plain: str, path: Path, warnings: list[str]
) -> list[Passage]:
    """The tier's passages, but for those that are mostly spoken over on their own channel."""
    passages = list(group_intervals(candidate.intervals, plain))
    spans = np.array([(p.intervals[0].start, p.intervals[-1].end) for p in passages]).reshape(-1, 2)
    channel = choice.channels.get(candidate)

    def overlapped(tiers: list[Candidate]) -> np.ndarray:
        speech = np.concatenate([c.spans for c in tiers if choice.channels.get(c) == channel])
        return covered_seconds(spans, speech, depth=2) / np.diff(spans).ravel()

    is_lost = overlapped(choice.used) > _MOST_OVERLAP
    is_touched = (overlapped(choice.used + choice.others) > _SOME_OVERLAP) & ~is_lost
    tier = f" of tier {quote_names([candidate.tier.name])}" if candidate.tier.name else ""
    for flags, outcome in (
        (is_lost, "left out, as other speech overlaps most of it"),
        (is_touched, "used, though other speech overlaps it in part"),
    ):
        times = [f"{passages[index].start:.2f}" for index in np.flatnonzero(flags)]
        more = f" and {len(times) - _TIMES_SHOWN} more places" if times[_TIMES_SHOWN:] else ""
        if times:
            shown = ", ".join(times[:_TIMES_SHOWN])
            warnings.append(f"{path}: the speech{tier} at {shown} s{more} is {outcome}")
    return [passage for passage, lost in zip(passages, is_lost, strict=True) if not lost]


def group_intervals(intervals: list[Interval], plain: str = "") -> Iterator[Passage]:
    """A passage for each sentence, or for the words between two pauses. Each has a word."""
    intervals = [i._replace(start=max(i.start, 0.0)) for i in intervals if not i.problem]
    if _are_words(intervals):
        passages = _join_words(_join_syllables(intervals, plain))
    else:
        passages = (Passage(i.start, i.end, [i], is_word_by_word=False) for i in intervals)
    return (passage for passage in passages if letters(passage.text))


def _are_words(intervals: list[Interval]) -> bool:
    single = [interval for interval in intervals if interval.parts == 1 and letters(interval.text)]
    sentences = sum(" " in i.text or i.duration > _LONGEST_WORD for i in single)
    merged = sum(interval.parts > 1 for interval in intervals)
    return len(single) >= max(merged, 1) and sentences <= 0.2 * len(single)


def _join_words(words: list[Interval]) -> Iterator[Passage]:
    first, reached = 0, 0.0
    for last, word in enumerate(words, 1):
        gap = words[last].start - word.end if last < len(words) else 2 * _PAUSE
        if gap > _PAUSE or word.end - words[first].start > _LONGEST * (1 if gap > 0 else 2):
            start = max(words[first].start - _MARGIN, reached)
            reached = word.end + min(_MARGIN, gap / 2)
            run = words[first:last]
            yield Passage(start, reached, run, is_word_by_word=all(i.parts == 1 for i in run))
            first = last


def _join_syllables(intervals: list[Interval], plain: str) -> list[Interval]:
    """Words, as `plain` has them if its letters are the same, or else as hyphens join them."""
    written = [letters(word) for word in spoken_text(plain).split()]
    labelled = [letters(interval.text) for interval in intervals]
    follows_plain = any(written) and "".join(written) == "".join(labelled)
    word_ends = {0, *accumulate(map(len, written))}
    words: list[Interval] = []
    count = 0  # letters so far
    for interval, label in zip(intervals, labelled, strict=True):
        hyphen = bool(words) and (words[-1].text.endswith("-") or interval.text.startswith("-"))
        hyphen = hyphen and bool(label) and interval.start - words[-1].end <= _PAUSE
        if words and (count not in word_ends if follows_plain else hyphen):
            text = words[-1].text.rstrip("-") + interval.text.lstrip("-")
            words[-1] = words[-1]._replace(end=interval.end, text=text)
        else:
            words.append(interval)
        count += len(label)
    return words
