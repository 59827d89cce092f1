"""Read text and YAML files, and write new ones, with errors that name the file."""

import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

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
    return split_lines(read_text(path), path)


def split_lines(text: str, path: Path) -> list[str]:
    """A file's lines, whatever ends them. Empty ones stay, so that line numbers hold."""
    lines = re.split(r"\r\n|\r|\n", text)
    if max(map(len, lines)) > MOST_LINE_CHARACTERS:
        raise AarError(
            f"{path}: a line is over the limit of {MOST_LINE_CHARACTERS:,} characters; break it"
        )
    return lines


def check_new(path: Path, overwrite: bool, inputs: Iterable[PathName | None] = ()) -> None:
    """Refuse an output that would replace an input, or anything unasked, or has nowhere to go."""
    if os.path.isdir(path):
        raise AarError(f"{path}: this is a folder; give the name of a file")
    if _stream(path) is not None:
        return
    if os.path.lexists(path):
        if file_identity(path) in {file_identity(name) for name in inputs if name}:
            raise AarError(f"{path}: this is one of the inputs; choose another name")
        if not overwrite:
            raise _exists(path)
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise AarError(f"{path}: the file is read-only; choose another name")
    existing = next(filter(os.path.lexists, Path(os.path.realpath(path)).parents))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise AarError(f"{existing}: not a folder that can be written to; choose another place")


def file_identity(path: PathName) -> object:
    """What is equal for every name of one file, through links and in any letter case."""
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return os.path.abspath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def write_new(path: Path, parts: Iterable[bytes], overwrite: bool) -> None:
    """Write a file whole or not at all: a failure leaves what was there before."""
    check_new(path, overwrite)
    try:
        if (stream := _stream(path)) is None:
            _write_beside(Path(os.path.realpath(path)), parts, overwrite)
        else:
            with open(stream, "wb", closefd=isinstance(stream, Path)) as file:
                file.writelines(parts)
    except BrokenPipeError:  # the reader has gone, which is no fault
        raise
    except OSError as error:
        raise AarError(
            f"{path}: not written ({error.strerror}); check the path and the free space"
        ) from None


def _stream(path: Path) -> Path | int | None:
    """What to open if `path` is a device, a pipe or our own output, which cannot be replaced."""
    with suppress(OSError):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return path
        return next((fd for fd in (1, 2) if os.path.samestat(status, os.fstat(fd))), None)
    return None


def _write_beside(path: Path, parts: Iterable[bytes], overwrite: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".aar-{os.urandom(8).hex()}.part")
    try:
        with aside.open("xb") as file:
            with suppress(OSError):  # there is no old file, or its owner is not ours to give
                old = path.stat()
                aside.chmod(stat.S_IMODE(old.st_mode))
                if os.name == "posix":
                    os.chown(aside, -1, old.st_gid)
                    os.chown(aside, old.st_uid, -1)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            with suppress(OSError):  # unlike a rename, a link never replaces; but FAT has none
                os.link(aside, path)
                return
            if os.path.lexists(path):
                raise _exists(path)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def _exists(path: Path) -> AarError:
    return AarError(f"{path}: the file exists; choose another name, or use --overwrite")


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


def to_record[Record](content: Any, kind: type[Record], source: object) -> Record:
    """Check plain data against a record's keys, types and ranges, and build the record."""
    try:
        return msgspec.convert(content, kind, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).replace(" - at `$.", " at `")
        raise AarError(f"{source}: {problem}; correct that entry") from None
