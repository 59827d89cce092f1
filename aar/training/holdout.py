"""Hold out a dev set, for tuning and calibration."""

from dataclasses import dataclass
from itertools import accumulate, compress, groupby

import numpy as np

from aar.config import TrainingSettings
from aar.model.model import HeldOut
from aar.progress import log
from aar.training.dataset import TrainingSet, TrainingUtterance, shuffled
from aar.training.features import require_speech, subset
from aar.training.run import TrainingRun

FEWEST_TO_TUNE = 20  # utterances
_MOST_HELD = 0.25  # share of the speech; the tied states are made without it
_FEWEST_KEPT = 0.15  # of the dev set that is due; an earlier round's is kept down to this
Utterances = list[TrainingUtterance]


@dataclass(frozen=True)
class Split:
    train: TrainingSet
    dev: TrainingSet
    spare: TrainingSet  # held-out speech beyond what tuning needs
    description: str  # of what is held out
    mean: np.ndarray  # of the cepstra of all three

    @property
    def keys(self) -> HeldOut:
        return HeldOut(_keys(self.dev.utterances), _keys(self.spare.utterances))


def hold_out(run: TrainingRun, data: TrainingSet, kept: np.ndarray, earlier: HeldOut) -> Split:
    """Split the `kept` (utterances,) of the data: as an `earlier` round did, if that will do."""
    utterances, settings = list(compress(data.utterances, kept)), run.config.training
    *parts, description = same_dev(utterances, earlier, settings) or choose_dev(
        utterances, settings
    )
    named = zip(parts, ("train", "dev", "spare"), strict=True)
    train, dev, spare = (subset(run, data, part, name) for part, name in named)
    require_speech(run, train)
    mean = (train + dev + spare).speech_mean()
    train, dev, spare = (part.with_cmn(mean) for part in (train, dev, spare))
    return Split(train, dev, spare, description, mean.astype(np.float32))


def same_dev(
    utterances: Utterances, earlier: HeldOut, settings: TrainingSettings
) -> tuple[Utterances, Utterances, Utterances, str] | None:
    """As in `Split`. None if that dev set has gone, or does not suit the corpus's size now."""
    keys = _keys(utterances)
    in_dev, in_spare = np.isin(keys, earlier.dev), np.isin(keys, earlier.spare)
    train, dev, spare = (
        list(compress(utterances, flags))
        for flags in (~in_dev & ~in_spare, in_dev, in_spare & ~in_dev)
    )
    total = _seconds(utterances)
    wanted = min(settings.held_back * total, 60 * settings.tuning_minutes)
    suits = 0 < _FEWEST_KEPT * wanted <= _seconds(dev) and _seconds(train) >= total / 2
    if suits and earlier.shares_dev(HeldOut(keys[in_dev])):
        return train, dev, spare, f"the same {len(dev)} utterances"
    if len(earlier.dev):
        log.info("Other speech is held back now, so its WER cannot be set beside the old model's")
    return None


def _keys(utterances: Utterances) -> np.ndarray:
    return np.array([item.key for item in utterances], np.uint32)


def _seconds(utterances: Utterances) -> float:
    return sum(item.seconds for item in utterances)


def choose_dev(
    utterances: Utterances, settings: TrainingSettings
) -> tuple[Utterances, Utterances, Utterances, str]:
    """As in `Split`. Hold out whole speakers or, where there are too few, whole sentences."""
    if not settings.held_back or len(utterances) < FEWEST_TO_TUNE:
        return utterances, [], [], "nothing"
    wanted = settings.held_back * _seconds(utterances)
    keys = [item.speaker for item in utterances]
    if chosen := _choose(utterances, keys, wanted):
        description = f"{len(chosen)} speakers" if len(chosen) > 1 else "1 speaker"
    else:
        keys = [" ".join(item.spoken) for item in utterances]
        chosen = _choose(utterances, keys, wanted)
        description = f"{len(chosen)} sentences"
    train = [item for item, key in zip(utterances, keys, strict=True) if key not in chosen]
    held = [item for item, key in zip(utterances, keys, strict=True) if key in chosen]
    dev = _for_tuning(held, train, 60 * settings.tuning_minutes)
    return train, [i for i in held if i in dev], [i for i in held if i not in dev], description


def _choose(utterances: Utterances, keys: list[str], wanted: float) -> set[str]:
    """Keys whose utterances add up to about `wanted` seconds, and leave most of the speech."""
    seconds: dict[str, float] = {}
    for key, item in zip(keys, utterances, strict=True):
        seconds[key] = seconds.get(key, 0) + item.seconds
    named = sorted(filter(None, seconds), key=shuffled)
    chosen, total = set(), 0.0
    for key in named:
        if total < wanted and total + seconds[key] <= 1.5 * wanted:
            chosen.add(key)
            total += seconds[key]
    if total < wanted / 2:  # only large ones are left
        rest = [key for key in named if key not in chosen]
        smallest = min(rest, key=seconds.__getitem__, default="")
        if not smallest or total + seconds[smallest] > _MOST_HELD * sum(seconds.values()):
            return set()
        chosen.add(smallest)
    return chosen


def _for_tuning(held: Utterances, train: Utterances, seconds: float) -> set[TrainingUtterance]:
    """Take turns among the speakers. Prefer sentences that no training speaker says.

    The models fit a repeated sentence too well, and hiding it hides its words from the others.
    """
    trained = {tuple(item.words) for item in train}
    fresh = [item for item in held if tuple(item.words) not in trained]
    ranked: list[tuple[float, TrainingUtterance]] = []
    for _, group in groupby(fresh if 3 * len(fresh) >= len(held) else held, lambda i: i.speaker):
        mixed = sorted(group, key=lambda item: shuffled(item.utterance.name))
        ranked += zip(accumulate(item.seconds for item in mixed), mixed, strict=True)
    chosen, total = set(), 0.0
    for _, item in sorted(ranked, key=lambda entry: entry[0]):
        if total < seconds:
            chosen.add(item)
            total += item.seconds
    return chosen
