"""What a training run says about its corpus and its result."""

from aar.config import DEFAULT_PRESET
from aar.errors import AarError
from aar.model.model import Model, Replaced, Summary
from aar.progress import log
from aar.recognition.confidence import UNPROVEN
from aar.training.bulletins.bootstrap import LONG_SECONDS
from aar.training.dataset import TrainingSet
from aar.training.holdout import FEWEST_TO_TUNE
from aar.training.validate import Check

_WARNINGS_SHOWN = 5
_USELESS_WER, _CHANCE_WER = 0.95, 0.7
_FEWEST_TO_JUDGE = 50  # words in the dev set


def announce(checked: Check, corpus: object) -> None:
    log.info("Using the %s rules", checked.syllabifier.rules.name)
    for line in checked.tiers:
        log.info("%s", line)
    for fault in checked.faults:
        log.warning("%s (left out)", fault)
    for warning in checked.warnings[:_WARNINGS_SHOWN]:
        log.warning("%s", warning)
    if len(checked.warnings) > _WARNINGS_SHOWN:
        more = len(checked.warnings) - _WARNINGS_SHOWN
        log.warning("`aar check` lists %d more such warnings", more)
    if not checked.recordings:
        raise AarError(f"{corpus}: no recording can be used; mend the faults named above")


def summarise(data: TrainingSet, checked: Check, transcripts_fit: bool) -> Summary:
    used = data.utterances
    files = {item.utterance.audio for item in used}
    bulletins = [item for item in checked.recordings if item.seconds > LONG_SECONDS]
    recordings = sum(not item.bulletin_part for item in used)
    recordings += sum(item.utterance.audio in files for item in bulletins)
    return Summary(
        recordings=recordings,
        left_out=len(checked.recordings) + len(checked.faults) - recordings,
        speakers=len(checked.speakers),
        hours=round(sum(item.seconds for item in used) / 3600, 3),
        recorded_rate=checked.recorded_rate,
        transcripts_fit=transcripts_fit,
    )


def conclude(model: Model, checked: Check, seconds: float) -> None:
    summary = model.summary
    log.info(
        "Trained in %.0f s on %.2f of %.2f hours, from %d recordings; %d recordings left out",
        seconds, summary.hours, checked.hours, summary.recordings, summary.left_out,
    )  # fmt: skip
    if flaw := shortcoming(model):
        log.warning("The model is %s", flaw)
    elif model.preset == DEFAULT_PRESET:
        log.info("For far fewer errors, train with --preset accurate; it needs a 2.3 GB download")


def error_rates(model: Model) -> list[str]:
    """Each beside that of the model that it replaced, where that was on the same speech."""
    summary, tuning = model.summary, model.tuning
    old = summary.replaced or Replaced(0, None, None)
    rates = [
        (
            "held-back",
            tuning.held_back_wer,
            f" on {tuning.held_back_words} words",
            old.held_back_wer,
        ),
        ("test", summary.test_wer, "", old.test_wer),
    ]
    return [
        f"{name} WER {wer:.1%}{size}" + ("" if before is None else f" (was {before:.1%})")
        for name, wer, size, before in rates
        if wer is not None
    ]


def is_useless(model: Model) -> bool:
    """With a small vocabulary, chance alone gets some words right."""
    limit = _USELESS_WER if model.summary.transcripts_fit else _CHANCE_WER
    return (model.tuning.held_back_wer or 0) >= limit


def shortcoming(model: Model) -> str | None:
    """Why a new model cannot be relied on, and the fix; None if it has shown that it can."""
    tuning = model.tuning
    if is_useless(model):
        return (
            "not usable: it got most held-back words wrong; "
            "check that each transcript is its recording's, and add speech and --text"
        )
    if tuning.calibration == UNPROVEN and not tuning.held_back_words:
        return (
            "untuned and untested: there is too little speech, so expect most words to be wrong; "
            f"give {FEWEST_TO_TUNE} or more different sentences, and 15 minutes if you can"
        )
    if 0 < tuning.held_back_words < _FEWEST_TO_JUDGE:
        replaced = model.summary.replaced
        is_kept = replaced and replaced.held_back_wer is not None
        return f"hardly tested: {tuning.held_back_words} held-back words are too few to go by; " + (
            "give --test, or train into a new folder" if is_kept else "add speech"
        )
    return None
