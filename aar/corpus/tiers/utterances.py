"""Turn a recording's time marks, of sentences, words or syllables, into utterances."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.corpus.annotations.intervals import Annotations, Mark, letters
from aar.corpus.tiers.choice import Choice
from aar.corpus.tiers.overlap import covered_seconds
from aar.corpus.tiers.rating import Candidate
from aar.corpus.tiers.report import quote_names
from aar.corpus.utterance import Corpus, Utterance
from aar.files.notes import spoken_text

_PAUSE, _LONGEST, _MARGIN = 0.4, 12.0, 0.2  # seconds, when words are joined into utterances
_LONGEST_WORD = 1.5  # seconds
# Shares of an utterance in which another voice is heard: over the first it is named, and over
# the second it is left out.
_SOME_OVERLAP, _MOST_OVERLAP = 0.1, 0.5
_TIMES_SHOWN = 10


class Passage(NamedTuple):
    start: float
    end: float
    marks: list[Mark]
    is_word_by_word: bool

    @property
    def text(self) -> str:
        return " ".join(mark.text for mark in self.marks)


def marked_utterances(whole: Utterance, path: Path, choice: Choice, plain: str | None) -> Corpus:
    """`plain` is the untimed transcript, if there is one. It says how syllables make words."""
    corpus = Corpus()
    for candidate in choice.used:
        is_alone = len(choice.used) + len(choice.others) == 1
        label = "" if is_alone or not candidate.tier.name else f" {candidate.tier.name}"
        for passage in _without_overlap(candidate, choice, plain, path, corpus.warnings):
            times = [(m.start - passage.start, m.end - passage.start) for m in passage.marks]
            corpus.utterances.append(
                replace(
                    whole,
                    name=f"{whole.name} {passage.start:09.2f}{label}",
                    speaker=_speaker(whole, candidate, is_alone),
                    text=passage.text,
                    span=(passage.start, passage.end),
                    word_times=tuple(times) if passage.is_word_by_word else (),
                    channel=choice.channels.get(candidate),
                )
            )
    return corpus


def marking_faults(path: Path, annotations: Annotations, choice: Choice) -> list[str]:
    """What is wrong in the file, as far as it bears on the tiers that are used."""
    faults = list(annotations.faults)
    for candidate in choice.used:
        faults += candidate.tier.faults
        faults += [
            f"{path}: the interval {mark.start:g} to {mark.end:g} s {mark.problem}; correct it"
            for mark in candidate.said
            if mark.problem
        ]
    if not choice.used:
        faults += [fault for tier in annotations.tiers for fault in tier.faults]
        filled = [c for c in choice.tiers if c.said and c.tier.name]
        passed = ", ".join(
            f"{quote_names([c.tier.name])} ({choice.reasons[c]})" for c in filled[:5]
        )
        faults.append(
            f"{path}: no tier is used, of {passed}; name the one with the speech with --tier"
            if filled
            else f"{path}: no tier holds timed text; mark what is said"
        )
    return faults


def _speaker(whole: Utterance, candidate: Candidate, is_alone: bool) -> str:
    """A participant is the same person in every file. A tier's name may well not be."""
    participants = (c.tier.speaker for c in [candidate, *candidate.ancestors] if c.tier.speaker)
    home = whole.speaker or whole.name
    by_name = home if is_alone else f"{home} {candidate.speaker or candidate.tier.name}".strip()
    return next(participants, by_name)


def _without_overlap(
    candidate: Candidate, choice: Choice, plain: str | None, path: Path, warnings: list[str]
) -> list[Passage]:
    """The tier's passages, but for those that are mostly spoken over on their own channel."""
    passages = list(group_marks(candidate.marks, plain))
    channel = choice.channels.get(candidate)

    def overlapped(tiers: list[Candidate]) -> np.ndarray:
        voices = np.concatenate([c.spans for c in tiers if choice.channels.get(c) == channel])
        spans = np.array([(p.marks[0].start, p.marks[-1].end) for p in passages]).reshape(-1, 2)
        return covered_seconds(spans, voices, depth=2) / np.diff(spans).ravel()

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


def group_marks(marks: list[Mark], plain: str | None) -> Iterator[Passage]:
    """A passage for each sentence, or for the words between two pauses. Each has a word."""
    marks = [m._replace(start=max(m.start, 0.0)) for m in marks if not m.problem]
    if _are_words(marks):
        passages = _join_words(_join_syllables(marks, plain))
    else:
        passages = (Passage(mark.start, mark.end, [mark], False) for mark in marks)
    return (passage for passage in passages if letters(passage.text))


def _are_words(marks: list[Mark]) -> bool:
    single = [mark for mark in marks if mark.parts == 1 and letters(mark.text)]
    sentences = sum(" " in m.text or m.end - m.start > _LONGEST_WORD for m in single)
    merged = sum(mark.parts > 1 for mark in marks)
    return len(single) >= max(merged, 1) and sentences <= 0.2 * len(single)


def _join_words(words: list[Mark]) -> Iterator[Passage]:
    first, reached = 0, 0.0
    for last, word in enumerate(words, 1):
        gap = words[last].start - word.end if last < len(words) else 2 * _PAUSE
        if gap > _PAUSE or word.end - words[first].start > _LONGEST * (1 if gap > 0 else 2):
            start = max(words[first].start - _MARGIN, reached)
            reached = word.end + min(_MARGIN, gap / 2)
            own = words[first:last]
            yield Passage(start, reached, own, all(mark.parts == 1 for mark in own))
            first = last


def _join_syllables(marks: list[Mark], plain: str | None) -> list[Mark]:
    """Words, as `plain` has them if the marks spell it, or else as hyphens join the marks."""
    written = [own for word in spoken_text(plain or "").split() if (own := letters(word))]
    spelled = [letters(mark.text) for mark in marks]
    spells = bool(written) and "".join(written) == "".join(spelled)
    ends = {0, *np.cumsum([len(word) for word in written]).tolist()}
    words: list[Mark] = []
    count = 0  # letters so far
    for mark, own in zip(marks, spelled, strict=True):
        hyphen = bool(words) and (words[-1].text.endswith("-") or mark.text.startswith("-"))
        hyphen = hyphen and bool(own) and mark.start - words[-1].end <= _PAUSE
        if words and (count not in ends if spells else hyphen):
            text = words[-1].text.rstrip("-") + mark.text.lstrip("-")
            words[-1] = words[-1]._replace(end=mark.end, text=text)
        else:
            words.append(mark)
        count += len(own)
    return words
