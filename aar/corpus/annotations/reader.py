"""Read a file of annotations in whichever format it is: Praat's, ELAN's, subtitles or labels."""

import re
from contextlib import suppress
from pathlib import Path

from aar.corpus.annotations.elan import read_elan
from aar.corpus.annotations.intervals import Annotations
from aar.corpus.annotations.labels import read_labels
from aar.corpus.annotations.subtitles import read_subtitles
from aar.corpus.annotations.textgrid import read_textgrid
from aar.errors import AarError
from aar.files.text import read_text, split_lines

ANNOTATION_SUFFIXES = (".textgrid", ".eaf", ".srt", ".vtt")

# How each format opens, for a file that was saved under another suffix.
_OPENINGS = {
    ".textgrid": re.compile(r'\A\s*(File type = "ooTextFile|"ooTextFile|"Praat chronological)'),
    ".eaf": re.compile(r"<ANNOTATION_DOCUMENT\b"),
    ".vtt": re.compile(r"\A\s*WEBVTT"),
    ".srt": re.compile(r"\d:\d\d[.,]\d+ *--> *\d+:\d\d"),
}
_OTHER_FORMAT = re.compile(r"\s*(<\?xml|\[Script Info\]|\{\\rtf|#!MLF!#)")
_PRAAT_BINARY = b"ooBinaryFile"
_OPENING_CHARACTERS = 2000


def read_annotations(path: Path, audio: Path | None = None) -> Annotations | str:
    """The file's tiers, in the time of `audio`, or its text if it is a plain transcript."""
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(_PRAAT_BINARY)) == _PRAAT_BINARY:
            raise AarError(f"{path}: a binary file; in Praat, use Save as text file")
    text = read_text(path)
    opening = text[:_OPENING_CHARACTERS]
    matching = (suffix for suffix, pattern in _OPENINGS.items() if pattern.search(opening))
    suffix = next(matching, path.suffix.lower())
    if suffix == ".srt" and path.suffix.lower() == ".vtt":  # it only lacks its header
        suffix = ".vtt"
    if suffix == ".eaf":
        return read_elan(text, path, audio)
    if suffix == ".textgrid":
        return read_textgrid(split_lines(text, path), path)
    if suffix in (".srt", ".vtt"):
        return read_subtitles(split_lines(text, path), path, form=suffix[1:])
    if _OTHER_FORMAT.match(opening):
        raise AarError(
            f"{path}: its format is not one that is read; "
            "save it as plain text, TextGrid, ELAN, SRT or WebVTT"
        )
    lines = split_lines(text, path)
    return read_labels(lines, path) or "\n".join(lines)
