"""The table of what training left out. It quotes the transcripts, so it is not in the model."""

import os
import textwrap
from collections.abc import Sequence
from dataclasses import astuple
from itertools import count
from pathlib import Path
from typing import NamedTuple

from aar.corpus.utterance import Utterance
from aar.errors import AarError
from aar.files.text import write_new
from aar.files.writers import doubts_table
from aar.progress import log
from aar.training.dataset import TrainingUtterance
from aar.transcript import Doubtful

_MOST_QUOTED = 1000  # characters


class LeftOut(NamedTuple):
    name: str  # of the recording, as the corpus gives it
    doubtful: Doubtful
    named: bool = False  # whether a warning has named it already


def refused(utterance: Utterance, error: AarError) -> LeftOut:
    """For an error that its caller reports."""
    reason = str(error).removeprefix(f"{utterance.source}: ").partition("; ")[0]
    return LeftOut(utterance.name, _doubtful(utterance, 0.0, reason), named=True)


def leave_out(item: TrainingUtterance, reason: str, fix: str = "correct or remove it") -> LeftOut:
    """A whole utterance is named at once. A bulletin's many mismatches are only listed."""
    utterance = item.utterance
    doubtful = _doubtful(utterance, item.seconds, reason)
    if item.bulletin_part:
        return LeftOut(utterance.name.rpartition(" ")[0], doubtful)
    log.warning("%s: %s; %s (left out)", utterance.source, reason, fix)
    return LeftOut(utterance.name, doubtful, named=True)


def _doubtful(utterance: Utterance, seconds: float, reason: str) -> Doubtful:
    start, end = utterance.span or (0.0, seconds)
    return Doubtful(start, end, reason, textwrap.shorten(utterance.text, _MOST_QUOTED))


def report_left_out(left_out: Sequence[LeftOut], model: Path | None, overwrite: bool) -> None:
    """Write MODEL.left-out.tsv or, with no model folder, log the rows."""
    if model is None:
        for row in (row for row in left_out if not row.named):
            log.warning("%s: %.2f to %.2f s: %s %s", row.name, *astuple(row.doubtful))
        return
    if path := write_beside(model, "left-out", [row[:2] for row in left_out], overwrite):
        log.warning("%d sentences or stretches were left out; %s lists them", len(left_out), path)


def write_beside(
    model: Path, kind: str, rows: Sequence[tuple[str, Doubtful]], overwrite: bool
) -> Path | None:
    """MODEL.KIND.tsv, if there are rows. It gets a number rather than replace another file."""
    table, base = doubts_table(rows).encode(errors="surrogateescape"), os.path.abspath(model)
    path = Path(f"{base}.{kind}.tsv")
    header = table.partition(b"\n")[0] + b"\n"
    if overwrite and path.is_file() and path.read_bytes().startswith(header):  # the old model's
        path.unlink()
    if not rows:
        return None
    names = (Path(f"{base}.{kind}{f'-{n}' if n > 1 else ''}.tsv") for n in count(1))
    path = next(name for name in names if not os.path.lexists(name))
    write_new(path, [table], overwrite=False)
    return path
