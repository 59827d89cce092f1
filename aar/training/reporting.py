"""What a training run says about its corpus and its result."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median_low

from aar.errors import AarError
from aar.model.model import Model, Summary
from aar.progress import log
from aar.training.bulletins import LONG_SECONDS, Cut
from aar.training.checks import Check
from aar.training.voices import TrainingVoice

_WARNINGS_SHOWN = 5


def announce(checked: Check, corpus: object) -> None:
    log.info("Using the %s rules", checked.syllabifier.rules.name)
    for fault in checked.faults:
        log.warning("%s (left out)", fault)
    for warning in checked.warnings[:_WARNINGS_SHOWN]:
        log.warning("%s", warning)
    if len(checked.warnings) > _WARNINGS_SHOWN:
        log.warning(
            "`aar check` lists %d more such warnings", len(checked.warnings) - _WARNINGS_SHOWN
        )
    if not checked.recordings:
        raise AarError(f"{corpus}: no recording can be used; mend the faults named above")


def summarise(voices: Sequence[TrainingVoice], checked: Check) -> Summary:
    used = [recording for voice in voices for recording in voice.recordings]
    files = {recording.utterance.audio for recording in used}
    recordings = sum(not item.voice for item in used) + sum(
        item.utterance.audio in files for item in checked.recordings if item.seconds > LONG_SECONDS
    )
    return Summary(
        recordings=recordings,
        left_out=len(checked.recordings) + len(checked.faults) - recordings,
        speakers=len(checked.speakers),
        hours=round(sum(recording.seconds for recording in used) / 3600, 3),
        recorded_rate=median_low(recording.rate for recording in used),
    )


def conclude(model: Model, checked: Check, cut: Cut, folder: Path | None, seconds: float) -> None:
    if cut.doubts and folder:
        log.warning(
            "%d stretches do not match their text; %s lists them",
            len(cut.doubts),
            folder,
        )
    for name, doubt in [] if folder else cut.doubts:
        log.warning(
            "%s: %.2f to %.2f s: %s %s", name, doubt.start, doubt.end, doubt.reason, doubt.text
        )
    summary = model.summary
    log.info(
        "Trained in %.0f s on %.2f of %.2f hours, from %d recordings; %d recordings left out",
        seconds, summary.hours, checked.hours, summary.recordings, summary.left_out,
    )  # fmt: skip
    if model.preset == "standard":
        log.info("For far fewer errors, train with --preset accurate; it needs a 1 GB download")
