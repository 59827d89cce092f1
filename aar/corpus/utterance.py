"""What every corpus reader gives."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from aar.files.audio import Excerpt


@dataclass(frozen=True)
class Utterance:
    name: str  # the path or id, as the corpus gives it
    audio: Path
    speaker: str  # empty where the corpus does not say
    text: str
    span: tuple[float, float] | None = None  # seconds, where it is a part of its file
    word_times: tuple[tuple[float, float], ...] = ()  # as annotated, in seconds into the span
    channel: int | None = None  # counted from 1; None for all of them

    @property
    def limits(self) -> tuple[float, float]:
        return self.span or (0.0, math.inf)

    @property
    def source(self) -> Path | Excerpt:
        if self.span is None and self.channel is None:
            return self.audio
        return Excerpt(self.audio, *self.limits, self.channel)


class Draft(NamedTuple):
    """A sentence that a recognizer wrote, and that nobody has accepted yet."""

    name: str  # of its recording
    span: tuple[float, float]
    text: str
    confidence: float | None  # the mean of its words', where the file has them


@dataclass(frozen=True)
class Corpus:
    utterances: list[Utterance] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # one line for each entry that was left out
    tiers: list[str] = field(default_factory=list)  # one line for each tier, used or passed over
    warnings: list[str] = field(default_factory=list)  # such as overlapped speech that was left out
    drafts: list[Draft] = field(default_factory=list)
