"""Find the header of a TSV or CSV file and read its rows."""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from aar.errors import AarError

# Each column, and the headings that people give it, most specific first.
HEADINGS = {
    "path": ("path", "audio", "audio_path", "audio_filepath", "file", "filename", "file_name",
             "wav", "wav_filename", "audio_file", "audio_file_name", "file_path", "filepath",
             "wav_path", "recording_id", "id", "utterance", "utt_id"),
    "text": ("text", "transcript", "transcription", "sentence", "hypothesis", "reference"),
    "speaker": ("speaker", "speaker_id", "client_id"),
    "start": ("start", "start_time", "offset"),
    "end": ("end", "end_time"),
    "duration": ("duration",),
    "channel": ("channel", "channel_id", "channel_selector", "channels"),
}  # fmt: skip
SEPARATORS = "\t|;,"
_MOST_TITLE_LINES = 50

Row = tuple[int, dict[str, str]]  # line number, and the value in each column that the file has
_Record = tuple[int, list[str]]  # line number, and cells


def read_table(lines: list[str], path: Path, text_heading: str = "") -> list[Row] | None:
    """The rows below the header, or None if no line names a path and a text column.

    `text_heading`, if the header has it, is the text column before all others.
    """
    header_row = find_row(lines, lambda cells: {"path", "text"} <= find_columns(cells).keys())
    if header_row is None:
        return None
    index, separator = header_row
    header = split_cells(lines[index], separator)
    records = _records(lines[index + 1 :], index + 2, separator or " ", path)
    return list(_rows(records, header, find_columns(header, text_heading), path))


def find_row(
    lines: list[str],
    fits: Callable[[list[str]], bool],
    separators: Sequence[str | None] = SEPARATORS,
) -> tuple[int, str | None] | None:
    """The index of the first line near the top whose cells fit, and the separator that parts them.

    The separator None is any run of spaces.
    """
    filled = ((index, line) for index, line in enumerate(lines) if line.strip("\t,;| "))
    for index, line in islice(filled, _MOST_TITLE_LINES):
        for separator in separators:
            if fits(split_cells(line, separator)):
                return index, separator
    return None


def split_cells(line: str, separator: str | None, most_cuts: int = -1) -> list[str]:
    return [cell.strip().strip('"').strip() for cell in line.split(separator, most_cuts)]


def find_columns(cells: list[str], text_heading: str = "") -> dict[str, int]:
    """The place of each known column among these headings."""
    names = [cell.strip().lower().replace(" ", "_").replace("-", "_") for cell in cells]
    columns = {
        column: names.index(present[0])
        for column, headings in HEADINGS.items()
        if (present := [heading for heading in headings if heading in names])
    }
    if text_heading and text_heading in names:
        columns["text"] = names.index(text_heading)
    return columns


def _records(lines: list[str], first: int, separator: str, path: Path) -> list[_Record]:
    is_tsv = separator == "\t"
    ended = (line + "\n" for line in lines)
    try:
        reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=is_tsv)
        records = [(first + reader.line_num - 1, cells) for cells in reader]
    except csv.Error as error:
        if not is_tsv:
            raise AarError(f"{path}: line {first + reader.line_num - 1}: {error}") from None
        records = None
    # A cell that holds a line break and a separator has swallowed rows after a stray quote.
    swallowed = [
        number - cell.count("\n") + 1
        for number, cells in records or []
        for cell in map(str.strip, cells)
        if "\n" in cell and cell.count(separator) >= cell.count("\n") * (len(cells) - 1)
    ]
    if is_tsv and (records is None or swallowed):  # most TSV writers do not quote
        records = [(number, line.split("\t")) for number, line in enumerate(lines, first)]
    elif swallowed:
        raise AarError(f"{path}: a quotation mark near line {swallowed[0]} is open; close it")
    return records or []


def _rows(
    records: list[_Record], header: list[str], columns: dict[str, int], path: Path
) -> Iterator[Row]:
    width = max(index for index, name in enumerate(header) if name) + 1
    for number, raw in records:
        cells = [cell.strip() for cell in raw]
        if not any(cells) or cells[:width] == header[:width]:
            continue
        if any(cells[width:]):
            if columns["text"] != width - 1:
                raise AarError(
                    f"{path}: line {number} has more cells than the header; "
                    "put quotation marks around text that holds the separator"
                )
            cells[width - 1] = " ".join(cells[width - 1 :]).strip()
        cells += [""] * (width - len(cells))
        yield number, {column: cells[index] for column, index in columns.items()}
