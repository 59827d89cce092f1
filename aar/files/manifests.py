"""Read manifests: TSV and CSV tables (Common Voice's too), JSON Lines, and OpenSLR's indexes."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from aar.errors import AarError
from aar.files.audio import AUDIO_SUFFIXES
from aar.files.folders import list_files
from aar.files.plain import read_lines
from aar.files.tables import Row, find_columns, read_table
from aar.files.utterance import Corpus, Utterance

MANIFEST_SUFFIXES = (".tsv", ".csv", ".jsonl", ".json")


class _Finder:
    """Finds the audio that a manifest names by its path, or by a bare id."""

    def __init__(self, folder: Path):
        self._folder = folder

    def __call__(self, name: str) -> Path:
        path = self._folder / name.replace("\\", "/").replace("\0", "")
        if os.path.isfile(path) or path.parent != self._folder:
            return path
        key = path.stem if path.suffix.lower() in AUDIO_SUFFIXES else path.name
        found = self._by_stem.get(key.casefold(), [])
        return found[0] if len(found) == 1 else path

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in list_files(self._folder):
            if path.suffix.lower() in AUDIO_SUFFIXES:
                found.setdefault(path.stem.casefold(), []).append(path)
        return found


def read_manifests(paths: Sequence[Path]) -> Corpus:
    corpus = Corpus()
    for path in paths:
        lines, find = read_lines(path), _Finder(path.parent)
        is_json = any(re.match(r'[\s\[]*(\{\s*"|\{\s*$)', line) for line in lines[:10])
        rows = _json_rows(lines, path, corpus.faults) if is_json else read_table(lines, path)
        for number, row in _bare_rows(lines, path, find) if rows is None else rows:
            try:
                if not row["path"]:
                    raise AarError(f"{path}: line {number} has no path; fill it in")
                span = _span(row, f"{path}: line {number}")
                corpus.utterances.append(
                    Utterance(
                        row["path"], find(row["path"]), row.get("speaker", ""), row["text"], span
                    )
                )
            except AarError as error:
                corpus.faults.append(str(error))
    return corpus


def _span(row: dict[str, str], place: str) -> tuple[float, float] | None:
    try:
        start, end, length = (
            row.get(key, "").replace(",", ".") for key in ("start", "end", "duration")
        )
        if not start or not (end or length):
            return None
        return float(start), float(end) if end else float(start) + float(length)
    except ValueError:
        raise AarError(f"{place} has unreadable times; give them in seconds") from None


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
            if isinstance(row["path"], dict):  # as Hugging Face's datasets write it
                row["path"] = row["path"]["path"]
            yield number, {key: "" if row[key] is None else str(row[key]) for key in {*row, "text"}}
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            faults.append(
                f'{path}: line {number} is not JSON with a "path" and a "text"; correct it'
            )


def _bare_rows(lines: list[str], path: Path, find: _Finder) -> Iterator[Row]:
    """A table with no header: a path or id, perhaps a speaker, and the text."""
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip("\t,; ")]
    for separator in ("\t", "|", ";", ",", None):
        rows = [
            (
                n,
                [
                    c.strip().strip('"')
                    for c in line.split(separator, -1 if separator in ("\t", "|") else 1)
                ],
            )
            for n, line in filled
        ]
        if any(len(cells) > 1 and os.path.isfile(find(cells[0])) for _, cells in rows[:50]):
            break
    else:
        raise AarError(
            f"{path}: no header row found; start it with the columns path, speaker and text, "
            "parted by tabs or commas"
        )
    if "path" in find_columns(rows[0][1]):
        raise AarError(f"{path}: its header has no text column; add one named text")
    three = separator == "\t" and all(len(cells) in (1, 3) for _, cells in rows)
    if three and len({cells[-1] for _, cells in rows}) < len(
        {cells[len(cells) // 2] for _, cells in rows}
    ):
        raise AarError(f"{path}: its last column does not look like text; add a header row")
    for number, (name, *rest) in rows:
        speaker = rest[0] if three and rest else ""
        if path.name.lower().startswith("line_index") and name.count("_") >= 2:
            speaker = name.rpartition("_")[0]  # language, speaker, sentence
        yield number, {"path": name, "speaker": speaker, "text": rest[-1] if rest else ""}
