"""Choose which recordings to hold back for tuning."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby

import numpy as np

from aar.config import TrainingSettings
from aar.corpus.utterance import Utterance
from aar.files.audio import read_blocks, read_samples
from aar.files.notes import NOTE

FEWEST_TO_TUNE = 20  # recordings


@dataclass(frozen=True, eq=False)
class TrainingUtterance:
    utterance: Utterance
    words: list[str]
    seconds: float
    rate: int  # Hz; that of the telephone if the audio holds no more
    voice: str = ""  # for a stretch of a bulletin: those with the same one are adapted together
    band_rate: int | None = None  # Hz; for a model of telephone speech, it is narrowed to this

    @property
    def speaker(self) -> str:
        return self.utterance.speaker

    @property
    def spoken(self) -> list[str]:
        """Its words without the notes."""
        return without_notes(self.words)

    def blocks(self, rate: int) -> Iterator[np.ndarray]:
        """Its samples, as the model will get them in recognition."""
        return read_blocks(self.utterance.source, rate, self.band_rate)

    def samples(self, rate: int) -> np.ndarray:
        return read_samples(self.utterance.source, rate, self.band_rate)


def without_notes(words: list[str]) -> list[str]:
    return [word for word in words if word != NOTE]


@dataclass(frozen=True)
class Split:
    main: list[TrainingUtterance]
    tuning: list[TrainingUtterance]
    spare: list[TrainingUtterance]  # held-back speech beyond what tuning needs
    description: str


def hold_back(recordings: list[TrainingUtterance], settings: TrainingSettings) -> Split:
    """Hold back whole speakers or, where there are too few, whole sentences."""
    if not settings.held_back or len(recordings) < FEWEST_TO_TUNE:
        return Split(recordings, [], [], "nothing")
    wanted = settings.held_back * sum(item.seconds for item in recordings)
    speakers = _choose(recordings, [item.speaker for item in recordings], wanted)
    if speakers:
        held = [item.speaker in speakers for item in recordings]
        description = f"{len(speakers)} speaker{'s' * (len(speakers) > 1)}"
    else:
        texts = [" ".join(item.spoken) for item in recordings]
        sentences = _choose(recordings, texts, wanted)
        held, description = [text in sentences for text in texts], f"{len(sentences)} sentences"
    main = [item for item, out in zip(recordings, held, strict=True) if not out]
    candidates = [item for item, out in zip(recordings, held, strict=True) if out]
    chosen = _for_tuning(candidates, main, 60 * settings.tuning_minutes)
    tuning = [item for item in candidates if item in chosen]
    return Split(main, tuning, [item for item in candidates if item not in chosen], description)


def shuffled(key: str) -> int:
    """A number that looks random, and is the same in every run."""
    return zlib.crc32(key.encode(errors="replace"))


def _choose(recordings: list[TrainingUtterance], keys: list[str], wanted: float) -> set[str]:
    """Keys whose recordings add up to about `wanted` seconds, and leave most of the speech."""
    seconds: dict[str, float] = {}
    for key, item in zip(keys, recordings, strict=True):
        seconds[key] = seconds.get(key, 0) + item.seconds
    named = sorted(filter(None, seconds), key=shuffled)
    chosen, total = set(), 0.0
    for key in named:
        if total < wanted and total + seconds[key] <= 1.5 * wanted:
            chosen.add(key)
            total += seconds[key]
    if total < wanted / 3:  # only large ones are left
        rest = [key for key in named if key not in chosen]
        smallest = min(rest, key=seconds.__getitem__, default="")
        if not smallest or total + seconds[smallest] > 0.4 * sum(seconds.values()):
            return set()
        chosen.add(smallest)
    return chosen


def _for_tuning(
    held: list[TrainingUtterance], main: list[TrainingUtterance], seconds: float
) -> set[TrainingUtterance]:
    """Take turns among the speakers. Prefer sentences that no training speaker says.

    The models fit a repeated sentence too well, and hiding it hides its words from the others.
    """
    heard = {tuple(item.words) for item in main}
    fresh = [item for item in held if tuple(item.words) not in heard]
    ranked: list[tuple[float, TrainingUtterance]] = []
    for _, own in groupby(fresh if 3 * len(fresh) >= len(held) else held, lambda i: i.speaker):
        mixed = sorted(own, key=lambda item: shuffled(item.utterance.name))
        ranked += zip(accumulate(item.seconds for item in mixed), mixed, strict=True)
    chosen, total = set(), 0.0
    for _, item in sorted(ranked, key=lambda entry: entry[0]):
        if total < seconds:
            chosen.add(item)
            total += item.seconds
    return chosen
