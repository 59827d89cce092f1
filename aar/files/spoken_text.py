"""Read what is said in a recording, from a plain transcript or from any annotation file."""

from collections.abc import Sequence
from pathlib import Path

from aar.files.marks import read_marks
from aar.files.plain import read_lines


def read_transcript(path: Path, tiers: Sequence[str] = ()) -> tuple[str, list[str]]:
    """The text, with one utterance on a line, and lines that report on tiers and faults."""
    found = read_marks(path)
    if found is None:
        return "\n".join(read_lines(path)), []
    marks = sorted(m for tier in found if not tiers or tier.name in tiers for m in tier.marks)
    return "\n".join(mark.text for mark in marks), []
