"""Read time marks: Praat TextGrid, ELAN, SRT and VTT subtitles, and Audacity and HTK labels."""

import html
import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from aar.errors import AarError
from aar.files.plain import read_lines, read_text

MARK_SUFFIXES = (".textgrid", ".eaf", ".srt", ".vtt")

_CLOCK = r"(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})(?:[.,](\d{1,3}))?"
_CUE = re.compile(rf"\s*{_CLOCK}\s*-->\s*{_CLOCK}")
_CUE_MARKUP = re.compile(r"</?[\w:.]+[^<>]*>|\{\\[^{}]*\}|\[[^\[\]]*\]")  # tags; notes: [music]
_TIME = r'"?(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)"?'
_LABEL = re.compile(rf"{_TIME}(\s*[\t;]\s*| +){_TIME}(?:\s*[\t; ]\s*(.*))?")
_COMMA_LABEL = re.compile(rf"{_TIME},(\s*){_TIME}(?:,(.*))?".replace("[.,]", "[.]"))
_HTK_UNIT = 1e-7  # seconds


class Mark(NamedTuple):
    start: float
    end: float
    text: str


class Tier(NamedTuple):
    name: str
    marks: list[Mark]
    speaker: str = ""


def read_marks(path: Path) -> list[Tier] | None:
    """The file's tiers, or None if it is a plain transcript."""
    suffix = path.suffix.lower()
    if suffix == ".textgrid":
        return _textgrid(path)
    if suffix == ".eaf":
        return _elan(path)
    marks = _subtitles(path) if suffix in (".srt", ".vtt") else _labels(path)
    return None if marks is None else [Tier("", marks)]


def _textgrid(path: Path) -> list[Tier]:
    # The parser alone, since praatio's reader refuses a whole file for one bad interval.
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    try:
        tiers = parseTextgridStr("\n".join(read_lines(path)) + "\n", includeEmptyIntervals=True)[
            "tiers"
        ]
        return [
            Tier(tier["name"], [Mark(float(a), float(b), text) for a, b, text in tier["entries"]])
            for tier in tiers
            if tier["class"] == "IntervalTier"
        ]
    except (PraatioException, LookupError, TypeError, ValueError):
        raise AarError(f"{path}: not a whole TextGrid; save it again from Praat as text") from None


def _elan(path: Path) -> list[Tier]:
    """The tiers that have times. Dependent ones, such as translations, have none of their own."""
    try:
        root = ElementTree.fromstring(read_text(path))
        slots = {s.get("TIME_SLOT_ID"): s.get("TIME_VALUE") for s in root.iter("TIME_SLOT")}
        tiers = []
        for tier in root.iter("TIER"):
            marks = []
            for note in tier.iter("ALIGNABLE_ANNOTATION"):
                start, end = (slots[note.get(f"TIME_SLOT_REF{number}")] for number in (1, 2))
                if start and end:
                    marks.append(
                        Mark(
                            int(start) / 1000,
                            int(end) / 1000,
                            note.findtext("ANNOTATION_VALUE", ""),
                        )
                    )
            tiers.append(Tier(tier.get("TIER_ID", ""), marks, tier.get("PARTICIPANT", "")))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise AarError(
            f"{path}: not a whole ELAN file ({error}); save it again from ELAN"
        ) from None
    return tiers


def _subtitles(path: Path) -> list[Mark]:
    lines, marks = [*read_lines(path), ""], []
    for number, line in enumerate(lines):
        if "-->" not in line:
            continue
        if not (cue := _CUE.match(line)):
            raise AarError(
                f"{path}: line {number + 1} has unreadable times; write them as 00:01:02,500"
            )
        text: list[str] = []
        for place in range(
            number + 1, len(lines) - 1
        ):  # up to a blank line, or the next cue's number
            if "-->" in lines[place] or (text and not lines[place].strip()):
                break
            if not (
                lines[place].strip().isdigit() and "-->" in "".join(lines[place + 1 : place + 3])
            ):
                text += lines[place].split()
        times = _seconds(*cue.groups("0")[:4]), _seconds(*cue.groups("0")[4:])
        marks.append(Mark(*times, html.unescape(_CUE_MARKUP.sub("", " ".join(text)))))
    return marks


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _labels(path: Path) -> list[Mark] | None:
    """Lines of start, end and text: seconds for Audacity, and whole tenths of a µs for HTK."""
    rows, strays = list[re.Match[str]](), list[int]()
    for number, line in enumerate(map(str.strip, read_lines(path)), 1):
        row = _LABEL.fullmatch(line) or _COMMA_LABEL.fullmatch(line)
        if row:
            rows.append(row)
        elif ("\t" in line or rows) and re.search(r"\w", line) and not line.startswith("\\"):
            strays += [number] * bool(rows or re.search(r"\t[\d.,]+\t", line))  # not a title
    times = [[float(row[group].replace(",", ".")) for group in (1, 3)] for row in rows]
    texts = [(row[4] or "").strip('"') for row in rows]
    whole = all(row[1].isdigit() and row[3].isdigit() for row in rows)
    htk = whole and path.suffix.lower() == ".lab" and any(end >= 1e5 for _, end in times)
    tabbed = all("\t" in row[2] for row in rows)
    if len(rows) < max(len(strays), 1) or not (htk or tabbed or (len(rows) > 1 and not whole)):
        return None  # a transcript, some of whose lines may open with numerals
    if strays:
        raise AarError(f"{path}: line {strays[0]} has no start and end; write both before its text")
    if htk:  # a score may follow the label
        times, texts = (
            (np.array(times) * _HTK_UNIT).tolist(),
            [re.sub(r"\s+-\d+\.\d+.*", "", t) for t in texts],
        )
    return [Mark(start, end, text) for (start, end), text in zip(times, texts, strict=True)]
