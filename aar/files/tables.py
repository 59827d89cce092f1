"""Find the header of a TSV or CSV file and read its rows."""

import csv
from collections.abc import Iterator
from pathlib import Path

from aar.errors import AarError

# Each column, and the headings that people give it, most specific first.
HEADINGS = {
    "path": ("path", "audio", "audio_path", "audio_filepath", "file", "filename", "file_name",
             "wav", "wav_filename", "id", "utterance", "utt_id"),
    "text": ("text", "transcript", "transcription", "sentence", "hypothesis", "reference"),
    "speaker": ("speaker", "speaker_id", "client_id"),
    "start": ("start", "start_time", "offset"),
    "end": ("end", "end_time"),
    "duration": ("duration",),
}  # fmt: skip
_SEPARATORS = "\t,;|"
_MOST_TITLE_LINES = 50

Row = tuple[int, dict[str, str]]  # line number, and the value in each column that the file has


def read_table(lines: list[str], path: Path) -> list[Row] | None:
    """The rows below the header, or None if no line names a path and a text column."""
    for index, line in enumerate(lines[:_MOST_TITLE_LINES]):
        for separator in _SEPARATORS:
            cells = [cell.strip().strip('"').strip() for cell in line.split(separator)]
            columns = find_columns(cells)
            if "path" in columns and "text" in columns:
                records = _records(lines[index + 1 :], index + 2, separator, path)
                return list(_rows(records, cells, columns, path))
    return None


def find_columns(cells: list[str]) -> dict[str, int]:
    """The place of each known column among these headings."""
    names = [cell.lower().replace(" ", "_").replace("-", "_") for cell in cells]
    return {
        column: names.index(found[0])
        for column, headings in HEADINGS.items()
        if (found := [heading for heading in headings if heading in names])
    }


def _records(
    lines: list[str], first: int, separator: str, path: Path
) -> Iterator[tuple[int, list[str]]]:
    try:
        reader = csv.reader(
            (line + "\n" for line in lines),
            delimiter=separator,
            skipinitialspace=True,
            strict=separator == "\t",
        )
        records = [(first + reader.line_num - 1, cells) for cells in reader]
    except csv.Error as error:
        if separator != "\t":
            raise AarError(f"{path}: line {first + reader.line_num - 1}: {error}") from None
        records = None
    # A cell that holds a line break and a separator has swallowed rows after a stray quote.
    swallowed = [
        number - cell.count("\n") + 1
        for number, cells in records or []
        for cell in map(str.strip, cells)
        if "\n" in cell and cell.count(separator) >= cell.count("\n") * (len(cells) - 1)
    ]
    if separator == "\t" and (records is None or swallowed):  # most TSV writers do not quote
        records = [(number, line.split("\t")) for number, line in enumerate(lines, first)]
    elif swallowed:
        raise AarError(f"{path}: a quotation mark near line {swallowed[0]} is open; close it")
    return iter(records or [])


def _rows(
    records: Iterator[tuple[int, list[str]]], header: list[str], columns: dict[str, int], path: Path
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
