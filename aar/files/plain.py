"""Read text and YAML files, and write new ones, with errors that name the file."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import webencodings
import yaml

from aar.errors import AarError

MOST_TEXT_BYTES = 2**30
MOST_LINE_CHARACTERS = 5_000_000
MOST_YAML_BYTES = 2**20
MOST_YAML_DEPTH = 20
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ten times quicker, where built

PathName = str | os.PathLike[str]
Record = TypeVar("Record")


def read_text(path: Path, most_bytes: int = MOST_TEXT_BYTES) -> str:
    """A file's text: UTF-8, or UTF-16 with its byte-order mark."""
    try:
        if path.stat().st_size > most_bytes:
            raise AarError(f"{path}: larger than the limit of {most_bytes >> 20} MB; shorten it")
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except OSError as error:
        raise AarError(f"{path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AarError(f"{path}: line {line} is not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise AarError(f"{path}: not UTF-8 text (it holds zero bytes); save the file as UTF-8")
    return text


def read_lines(path: Path) -> list[str]:
    """A file's lines, whatever ends them. Empty ones stay, so that line numbers hold."""
    lines = re.split(r"\r\n|\r|\n", read_text(path))
    if max(map(len, lines)) > MOST_LINE_CHARACTERS:
        raise AarError(
            f"{path}: a line is over the limit of {MOST_LINE_CHARACTERS:,} characters; break it"
        )
    return lines


def check_new(path: Path, overwrite: bool) -> None:
    """Refuse an output that would replace something unasked, or that has nowhere to go."""
    if path.is_dir():
        raise AarError(f"{path}: this is a folder; give the name of a file")
    if os.path.lexists(path) and not overwrite:
        raise AarError(f"{path}: the file exists; choose another name, or use --overwrite")
    existing = next(folder for folder in path.absolute().parents if folder.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise AarError(f"{existing}: not a folder that can be written to; choose another place")


def write_new(path: Path, parts: Iterable[bytes], overwrite: bool) -> None:
    check_new(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(parts)


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML mapping, as plain data."""
    text = read_text(path, MOST_YAML_BYTES)
    try:
        _check_shape(text, path)
        content = yaml.load(text, _LOADER)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1} is " if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise AarError(f"{path}: {place}not valid YAML ({problem}); correct it") from None
    if not isinstance(content, dict | None):
        raise AarError(f"{path}: expected lines of `key: value`; correct it")
    return content or {}


def _check_shape(text: str, path: Path) -> None:
    """Refuse what makes a small file expand without bound: deep nesting and aliases."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_YAML_DEPTH:
            raise AarError(f"{path}: nested over {MOST_YAML_DEPTH} levels deep; flatten it")
        if isinstance(event, yaml.AliasEvent):
            raise AarError(f"{path}: uses the alias *{event.anchor}; write its value out")


def to_record(content: Any, kind: type[Record], source: object) -> Record:
    """Check plain data against a record's keys, types and ranges, and build the record."""
    try:
        return msgspec.convert(content, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace(" - at `$.", " at `")
        raise AarError(f"{source}: {problem}; correct that entry") from None
