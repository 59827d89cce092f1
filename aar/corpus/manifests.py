"""Read manifests: TSV and CSV tables, JSON Lines, and the indexes of OpenSLR and FLEURS."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from aar.corpus.audio_paths import AudioFinder
from aar.corpus.delimited import SEPARATORS, Row, find_columns, find_row, read_table, split_cells
from aar.corpus.excerpt_columns import ChannelColumn, TimeColumns
from aar.corpus.utterance import Corpus, Utterance
from aar.errors import AarError
from aar.files.text import read_lines

MANIFEST_SUFFIXES = (".tsv", ".csv", ".jsonl", ".json")

_FLEURS_COLUMNS = 7  # id, file, text, normalised text, letters, samples, gender


def read_manifests(paths: Sequence[Path]) -> Corpus:
    corpus = Corpus()
    for path in paths:
        lines = read_lines(path)
        find = AudioFinder(path.parent, part=path.stem)
        is_json = any(re.match(r'[\s\[]*(\{\s*"|\{\s*$)', line) for line in lines[:10])
        table = _json_rows(lines, path, corpus.faults) if is_json else read_table(lines, path)
        numbered = list(_bare_rows(lines, path, find) if table is None else table)
        rows = [row for _, row in numbered]
        times, channels = TimeColumns(rows, is_json), ChannelColumn(rows)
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
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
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
            f"{path}: no header row entry_row; start it with the columns path, speaker and text, "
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
