"""The table of what training left out. It quotes the transcripts, so it is not in the model."""

import os
import textwrap
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from aar.corpus.utterance import Utterance
from aar.errors import AarError
from aar.files.text import write_new
from aar.files.writers import doubts_table
from aar.progress import log
from aar.training.holdout import TrainingUtterance
from aar.transcript import Doubtful

_MOST_QUOTED = 1000  # characters


class LeftOut(NamedTuple):
    name: str  # of the recording, as the corpus gives it
    stretch: Doubtful
    named: bool = False  # whether a warning has named it already


def refused(utterance: Utterance, error: AarError) -> LeftOut:
    """For an error that its caller reports."""
    reason = str(error).removeprefix(f"{utterance.source}: ").partition("; ")[0]
    return LeftOut(utterance.name, _stretch(utterance, 0.0, reason), named=True)


def leave_out(
    recording: TrainingUtterance, reason: str, fix: str = "correct or remove it"
) -> LeftOut:
    """A whole utterance is named at once. A bulletin's many stretches are only listed."""
    utterance = recording.utterance
    stretch = _stretch(utterance, recording.seconds, reason)
    if recording.voice:
        return LeftOut(utterance.name.rpartition(" ")[0], stretch)
    log.warning("%s: %s; %s (left out)", utterance.source, reason, fix)
    return LeftOut(utterance.name, stretch, named=True)


def _stretch(utterance: Utterance, seconds: float, reason: str) -> Doubtful:
    start, end = utterance.span or (0.0, seconds)
    return Doubtful(start, end, reason, textwrap.shorten(utterance.text, _MOST_QUOTED))


def report_left_out(left_out: Sequence[LeftOut], model: Path | None, overwrite: bool) -> None:
    """Write MODEL.left-out.tsv or, with no model folder, log the rows."""
    if model is None:
        for name, own in (row[:2] for row in left_out if not row.named):
            log.warning("%s: %.2f to %.2f s: %s %s", name, own.start, own.end, own.reason, own.text)
        return
    table = doubts_table([row[:2] for row in left_out]).encode(errors="surrogateescape")
    base = os.path.abspath(model)
    path = Path(f"{base}.left-out.tsv")
    header = table.partition(b"\n")[0] + b"\n"
    if overwrite and path.is_file() and path.read_bytes().startswith(header):  # the old model's
        path.unlink()
    if left_out:
        names = (Path(f"{base}.left-out{f'-{n}' if n > 1 else ''}.tsv") for n in count(1))
        path = next(name for name in names if not os.path.lexists(name))
        write_new(path, [table], overwrite=False)
        log.warning("%d sentences or stretches were left out; %s lists them", len(left_out), path)
