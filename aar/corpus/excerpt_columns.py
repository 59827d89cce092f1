"""Read the columns of a manifest that choose a part of a file: its times and its channel."""

import re
from contextlib import suppress
from pathlib import Path

from aar.errors import AarError
from aar.files.audio import read_header

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d++\.?\d*+|\.\d+)(?:e[-+]?\d{1,2})?) ?s?")
_SIDES = {"a": 1, "b": 2, "l": 1, "r": 2, "left": 1, "right": 2}
_CHANNEL = re.compile(r"\[?(?:ch(?:annel)?[ _]?)?(\d{1,2})(?:\.0)?\]?")
_MIXED = re.compile(r"|average|mix|mono|both|all|\[\d+(, ?\d+)+\]")
_ROUNDING = 0.06  # seconds by which a listed duration may fall short of its whole file

Fields = dict[str, str]


class TimeColumns:
    """In JSON, as NeMo means it, an absent offset is 0 and an absent duration runs to the end.

    In a table, an empty cell beside a filled one is a slip.
    """

    def __init__(self, rows: list[Fields], is_json: bool):
        self._is_json = is_json
        self._cut = {row["path"] for row in rows if row.get("start")}
        self._last_starts = {row["path"]: row.get("start", "") for row in rows}

    def span(self, row: Fields, audio: Path, place: str) -> tuple[float, float] | None:
        start, end, duration = (_seconds(row, key, place) for key in ("start", "end", "duration"))
        if start is None:
            needs_start = end is not None and ("start" in row or row["path"] in self._cut)
            if needs_start or (not self._is_json and row["path"] in self._cut):
                raise AarError(f"{place} has no start; fill it in")
            if end is None and not (duration and self._is_part(audio, duration)):
                return None
        start = start or 0.0
        if end is not None:
            return start, end
        if duration:
            return start, start + duration
        is_last = self._last_starts[row["path"]] == row["start"]
        if "end" in row or not (self._is_json or (is_last and "duration" not in row)):
            raise AarError(f"{place} has no end; fill it in")
        return (start, read_header(audio)[0]) if start else None

    def _is_part(self, audio: Path, duration: float) -> bool:
        """Most durations only repeat the file's length, rounded."""
        with suppress(AarError):  # the file is named when it is read
            seconds, _ = read_header(audio)
            return seconds - duration > (0.5 if duration.is_integer() else _ROUNDING)
        return False


def _seconds(row: Fields, column: str, place: str) -> float | None:
    if not (text := row.get(column, "").strip()):
        return None
    time = _TIME.fullmatch(text.lower().replace(",", "."))
    if not time:
        raise AarError(f"{place} has unreadable times; give them in seconds")
    hours, minutes, seconds = map(float, time.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


class ChannelColumn:
    """Programs count channels from 0 and people from 1, so the whole column is looked at."""

    def __init__(self, rows: list[Fields]):
        values = {row.get("channel", "").strip().lower() for row in rows}
        values = {value for value in values if not _MIXED.fullmatch(value)}
        numbers = {int(match[1]) for value in values if (match := _CHANNEL.fullmatch(value))}
        is_from_zero = 0 in numbers or any("first_channel" in row for row in rows)
        self._first = 0 if is_from_zero else 1
        self._is_read = bool(numbers or values & _SIDES.keys())
        self.warning = ""
        if values and not self._is_read:  # such as a broadcaster's name
            self.warning = "its channel column names no audio channel, so it is not used"
        elif numbers == {1} and not is_from_zero:
            self.warning = (
                "its channel 1 is read as the first; if it is the second, use --channel 2"
            )

    def channel(self, row: Fields, place: str) -> int | None:
        value = row.get("channel", "").strip().lower()
        if not self._is_read or _MIXED.fullmatch(value):
            return None
        return channel_number(value, self._first, place)


def channel_number(value: str, first: int, place: str) -> int:
    """The channel, from 1, that a side names, or a number that counts from `first`."""
    if value.lower() in _SIDES:
        return _SIDES[value.lower()]
    if match := _CHANNEL.fullmatch(value.lower()):
        return int(match[1]) - first + 1
    raise AarError(f"{place} has an unreadable channel; give its number, or A or B")
