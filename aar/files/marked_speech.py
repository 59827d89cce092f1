"""Turn a recording's time marks, of sentences, words or syllables, into utterances."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from aar.files.marks import Mark, Tier
from aar.files.utterance import Corpus, Utterance

_SILENCE = {
    "", "_", "#", "h#", "<eps>", "<p:>", "<sil>", "pau", "sil", "silb", "sile", "sp", "spn",
}  # fmt: skip
_NOT_SPEECH = re.compile(r"phon|transl|gloss|comment|note|doubtful|^(ft|pos)\b", re.IGNORECASE)
_SPEECH = re.compile(r"sent|utt|transcri|text|orth|^tx\b|word", re.IGNORECASE)
_PAUSE, _LONGEST, _MARGIN = 0.4, 12.0, 0.2  # seconds, when words are joined into utterances


def marked_utterances(whole: Utterance, path: Path, tiers: list[Tier], plain: str | None) -> Corpus:
    """`plain` is the untimed transcript, if there is one. It says how syllables make words."""
    corpus, chosen = Corpus(), _choose(tiers)
    if not chosen:
        corpus.faults.append(f"{path}: no tier holds timed text; mark what is said")
    for tier in chosen:
        corpus.faults.extend(
            f"{path}: the interval {mark.start:g} to {mark.end:g} s "
            "ends before it starts; correct it"
            for mark in tier.marks
            if mark.end <= mark.start
        )
        marks = sorted(mark for mark in tier.marks if mark.end > mark.start)
        speaker = tier.speaker or whole.speaker
        speaker = (
            f"{speaker or whole.name} {tier.name}"
            if len(chosen) > 1 and not tier.speaker
            else speaker
        )
        for start, end, own, timed in _group(marks, plain):
            corpus.utterances.append(
                replace(
                    whole,
                    name=f"{whole.name} {start:09.2f}",
                    speaker=speaker or whole.name,
                    text=" ".join(mark.text for mark in own),
                    span=(start, end),
                    word_times=tuple((m.start - start, m.end - start) for m in own if timed),
                )
            )
    return corpus


def _choose(tiers: list[Tier]) -> list[Tier]:
    """The transcript's tier, and any others that speak while it is silent: other speakers."""
    spoken = [
        tier._replace(marks=marks)
        for tier in tiers
        if not _NOT_SPEECH.search(tier.name)
        and (marks := [mark for mark in tier.marks if mark.text.strip().lower() not in _SILENCE])
    ]
    chosen: list[Tier] = []
    for tier in sorted(spoken, key=lambda t: (not _SPEECH.search(t.name), "syl" in t.name.lower())):
        taken = np.array(sorted(mark[:2] for own in chosen for mark in own.marks)).reshape(-1, 2)
        middles = np.array([(mark.start + mark.end) / 2 for mark in tier.marks])
        reach = np.append(-np.inf, np.maximum.accumulate(taken[:, 1]))[
            taken[:, 0].searchsorted(middles)
        ]
        if (reach > middles).mean() < 0.5:
            chosen.append(tier)
    return chosen


def _group(marks: list[Mark], plain: str | None) -> Iterator[tuple[float, float, list[Mark], bool]]:
    """Each utterance's start, end and marks, and whether those are single words."""
    if (
        not marks
        or np.mean([len(m.text.split()) > 1 or m.end - m.start > 1.5 for m in marks]) > 0.2
    ):
        yield from ((mark.start, mark.end, [mark], False) for mark in marks)
        return
    words, first, reached = _join_syllables(marks, plain), 0, 0.0
    for last, word in enumerate(words, 1):
        gap = words[last].start - word.end if last < len(words) else 2 * _PAUSE
        if gap > _PAUSE or word.end - words[first].start > _LONGEST * (1 if gap > 0 else 2):
            start = max(words[first].start - _MARGIN, reached)
            reached = word.end + min(_MARGIN, gap / 2)
            yield start, reached, words[first:last], True
            first = last


def _join_syllables(marks: list[Mark], plain: str | None) -> list[Mark]:
    """Words, as `plain` has them if the marks spell it, or else as hyphens join the marks."""
    written = [word for word in (plain or "").split() if _letters(word)]
    spells = bool(written) and _letters("".join(written)) == _letters(
        "".join(m.text for m in marks)
    )
    ends = set(np.cumsum([len(_letters(word)) for word in written]).tolist())
    words: list[Mark] = []
    letters = 0
    for mark in marks:
        hyphen = bool(words) and (words[-1].text.endswith("-") or mark.text.startswith("-"))
        if words and (letters not in ends if spells else hyphen):
            words[-1] = Mark(
                words[-1].start, mark.end, words[-1].text.rstrip("-") + mark.text.lstrip("-")
            )
        else:
            words.append(mark)
        letters += len(_letters(mark.text))
    return words


def _letters(text: str) -> str:
    return "".join(
        c for c in unicodedata.normalize("NFD", text.lower()) if unicodedata.category(c)[0] in "LMN"
    )
