"""Read manifests: TSV and CSV tables, JSON Lines, and the indexes of OpenSLR and FLEURS."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aar.corpus.audio_paths import AudioFinder
from aar.corpus.delimited import SEPARATORS, Row, find_columns, find_row, read_table, split_cells
from aar.corpus.utterance import Corpus, Utterance
from aar.errors import AarError
from aar.files.audio import read_header
from aar.files.text import read_lines

MANIFEST_SUFFIXES = (".tsv", ".csv", ".jsonl", ".json")

_FLEURS_COLUMNS = 7  # id, file, text, normalised text, letters, samples, gender
# The columns that choose a part of a file: its times and its channel.
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d++\.?\d*+|\.\d+)(?:e[-+]?\d{1,2})?) ?s?")
_SIDES = {"a": 1, "b": 2, "l": 1, "r": 2, "left": 1, "right": 2}
_CHANNEL = re.compile(r"\[?(?:ch(?:annel)?[ _]?)?(\d{1,2})(?:\.0)?\]?")
_MIXED = re.compile(r"|average|mix|mono|both|all|\[\d+(, ?\d+)+\]")
_ROUNDING = 0.06  # seconds by which a listed duration may fall short of its whole file

_Fields = dict[str, str]


def read_manifests(paths: Sequence[Path]) -> Corpus:
    corpus = Corpus()
    for path in paths:
        lines = read_lines(path)
        find = AudioFinder(path.parent, part=path.stem)
        is_json = any(re.match(r'[\s\[]*(\{\s*"|\{\s*$)', line) for line in lines[:10])
        table = _json_rows(lines, path, corpus.faults) if is_json else read_table(lines, path)
        numbered = list(_bare_rows(lines, path, find) if table is None else table)
        rows = [row for _, row in numbered]
        times, channels = _TimeColumns(rows, is_json), _ChannelColumn(rows)
        if channels.warning:
            corpus.warnings.append(f"{path}: {channels.warning}")
        for number, row in numbered:
            place = f"{path}: line {number}"
            try:
                if not row["path"]:
                    raise AarError(f"{place} has no path; fill it in")
                audio = find(row["path"])
                whole = Utterance(row["path"], audio, row.get("speaker", ""), row["text"])
                span = times.span(row, audio, place)
                channel = channels.channel(row, place)
                corpus.utterances.append(replace(whole, span=span, channel=channel))
            except AarError as error:
                corpus.faults.append(str(error))
    return corpus


def _json_rows(lines: list[str], path: Path, faults: list[str]) -> Iterator[Row]:
    """An object on each line or, as people also save it, one array of objects."""
    if next(line for line in lines if line.strip()).lstrip().startswith("["):
        try:
            lines = [json.dumps(entry) for entry in json.loads("\n".join(lines))]
        except (ValueError, RecursionError) as error:
            raise AarError(f"{path}: not valid JSON ({error}); correct it") from None
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith(("#", "//")):
            continue
        try:
            entry = json.loads(line.strip().rstrip(","))
            values = list(entry.values())
            row = {column: values[index] for column, index in find_columns(list(entry)).items()}
            if "recording_id" in entry or "channel_selector" in entry:  # lhotse's, and NeMo's
                row["first_channel"] = 0
            if isinstance(row["path"], dict):  # as Hugging Face's datasets write it
                row["path"] = row["path"]["path"]
            yield number, {key: "" if row[key] is None else str(row[key]) for key in {*row, "text"}}
        except ValueError, TypeError, KeyError, AttributeError, RecursionError:
            faults.append(
                f'{path}: line {number} is not JSON with a "path" and a "text"; correct it'
            )


def _bare_rows(lines: list[str], path: Path, find: AudioFinder) -> Iterator[Row]:
    """A table with no header: a path or id, perhaps a speaker, and the text."""

    def is_fleurs(cells: list[str]) -> bool:
        is_numbered = len(cells) == _FLEURS_COLUMNS and cells[0].isdigit() and cells[5].isdigit()
        return is_numbered and cells[1].endswith(".wav")

    def is_entry(cells: list[str]) -> bool:
        return len(cells) > 1 and os.path.isfile(find(cells[0]))

    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip("\t,; ")]
    if find_row(lines, is_fleurs, separators="\t"):
        for number, line in filled:
            cells = split_cells(line, "\t") + [""] * _FLEURS_COLUMNS
            yield number, {"path": cells[1], "text": cells[3]}
        return
    if (entry_row := find_row(lines, is_entry, [*SEPARATORS, None])) is None:
        raise AarError(
            f"{path}: no header row found; start it with the columns path, speaker and text, "
            "parted by tabs or commas"
        )
    first, separator = entry_row
    if find_row(lines[: first + 1], lambda cells: "path" in find_columns(cells[:1]), [separator]):
        raise AarError(f"{path}: its header has no text column; add one named text")
    most_cuts = -1 if separator in ("\t", "|") else 1  # the others occur in text
    rows = [(number, split_cells(line, separator, most_cuts)) for number, line in filled]
    has_speakers = separator == "\t" and all(len(cells) in (1, 3) for _, cells in rows)
    texts = {cells[-1] for _, cells in rows}
    if has_speakers and len(texts) < len({cells[len(cells) // 2] for _, cells in rows}):
        raise AarError(f"{path}: its last column does not look like text; add a header row")
    for number, (name, *rest) in rows:
        speaker = rest[0] if has_speakers and rest else ""
        if path.name.lower().startswith("line_index") and name.count("_") >= 2:
            speaker = name.rpartition("_")[0]  # language, speaker, sentence
        yield number, {"path": name, "speaker": speaker, "text": rest[-1] if rest else ""}


class _TimeColumns:
    """In JSON, as NeMo means it, an absent offset is 0 and an absent duration runs to the end.

    In a table, an empty cell beside a filled one is a slip.
    """

    def __init__(self, rows: list[_Fields], is_json: bool):
        self._is_json = is_json
        self._cut = {row["path"] for row in rows if row.get("start")}
        self._last_starts = {row["path"]: row.get("start", "") for row in rows}

    def span(self, row: _Fields, audio: Path, place: str) -> tuple[float, float] | None:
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


def _seconds(row: _Fields, column: str, place: str) -> float | None:
    if not (text := row.get(column, "").strip()):
        return None
    time = _TIME.fullmatch(text.lower().replace(",", "."))
    if not time:
        raise AarError(f"{place} has unreadable times; give them in seconds")
    hours, minutes, seconds = map(float, time.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


class _ChannelColumn:
    """Programs count channels from 0 and people from 1, so the whole column is looked at."""

    def __init__(self, rows: list[_Fields]):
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

    def channel(self, row: _Fields, place: str) -> int | None:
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
