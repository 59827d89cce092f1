"""Read the file and the channel off an entry of wav.scp. A command is never run.

Only options known to leave the times as they are may be passed over.
"""

import re
import shlex
from collections.abc import Callable
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from aar.errors import AarError

_STREAMS = ("-", "pipe:", "pipe:0", "pipe:1", "/dev/stdin", "/dev/stdout")
_SOX_LEVELS = ("rate", "gain", "vol", "norm", "dither", "highpass", "lowpass", "sinc", "dcshift")


class Entry(NamedTuple):
    file: str
    channel: int | None = None  # from 1
    is_mono: bool = False  # the command gives one channel, by choosing or by mixing


class _UnknownPartError(Exception):
    """Holds the part of a command whose effect cannot be had by reading the file."""


def read_entry(text: str, place: str) -> Entry:
    if not text.endswith("|"):
        return Entry(text.strip('"'))
    pipeline = re.sub(r"\s2> ?/dev/null", " ", text)
    try:
        words = shlex.shlex(pipeline, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        words.commenters = ""
        commands = [list(command) for is_bar, command in groupby(words, "|".__eq__) if not is_bar]
        first, *later = map(_read_command, commands)
        if first.file in _STREAMS or any(entry.file not in _STREAMS for entry in later):
            raise _UnknownPartError("|")
    except (_UnknownPartError, ValueError, IndexError) as error:
        part = f" (`{error}` may change the audio)" if isinstance(error, _UnknownPartError) else ""
        raise AarError(
            f"{place} is a command, which is never run{part}; save its output, and give that path"
        ) from None
    return next((e for e in [first, *later] if e.is_mono), first)._replace(file=first.file)


def _read_command(words: list[str]) -> Entry:
    program = PurePosixPath(words[0]).name.removesuffix(".exe")
    if program not in _PROGRAMS:
        raise _UnknownPartError(program)
    for word in words[1:]:
        if re.search(r"[$`]|^[;&<>()]+$", word):
            raise _UnknownPartError(word)
    return _PROGRAMS[program](words[1:])


def _split(words: list[str], flags: str, valued: str) -> list[tuple[str, str]]:
    """Each option that matches `valued` with its value, and each operand after an empty option."""
    options = []
    rest = iter(words)
    for word in rest:
        if word == "-" or not word.startswith("-"):
            options.append(("", word))
        elif option := re.fullmatch(rf"({valued})(?:=?(\d.*)|=(.*))?", word):
            options.append((option[1], option[2] or option[3] or next(rest, "")))
        elif not re.fullmatch(flags, word):
            raise _UnknownPartError(word)
    return options


def _only_operand(options: list[tuple[str, str]]) -> str:
    first, *more = [value for option, value in options if not option]
    if extra := [value for value in more if value not in _STREAMS]:
        raise _UnknownPartError(extra[0])
    return first


def _cat(words: list[str]) -> Entry:
    return Entry(_only_operand(_split(words, flags="", valued="(?!)")))


def _flac(words: list[str]) -> Entry:
    flags = r"-[cdsfF]+|--(decode|stdout|silent|totally-silent|force|decode-through-errors)"
    return Entry(_only_operand(_split(words, flags, valued="-o")))


def _sph2pipe(words: list[str]) -> Entry:
    options = _split(words, flags="-[pua]", valued="-[fc]")
    channel = dict(options).get("-c")
    return Entry(_only_operand(options), int(channel) if channel else None, is_mono=bool(channel))


def _sox(words: list[str]) -> Entry:
    """`sox [options] input [options] output [effects]`"""
    flags = r"-[qDGRLBsu]|-V\d?|--(no-dither|guard|norm(=.*)?|ignore-length)"
    valued = r"-[trbcev]|--(?:type|rate|bits|channels|encoding|volume|endian)"
    words = ["-" if word in ("-p", "--sox-pipe") else word for word in words]
    output = max(place for place, word in enumerate(words) if word in _STREAMS)
    options = _split(words[:output], flags, valued)
    file = _only_operand(options)
    before = dict(options[: options.index(("", file))])
    if unknown := before.keys() & {"-r", "--rate"}:  # it overrides the header, and so the speed
        raise _UnknownPartError(unknown.pop())
    is_mono = any(option in ("-c", "--channels") and value == "1" for option, value in options)
    channel = None
    for effect in re.findall(r"\S+(?: [-+\d.]\S*)*", " ".join(words[output + 1 :])):
        if chosen := re.fullmatch(r"remix (\d+)", effect):
            channel = channel or int(chosen[1])
            is_mono = True
        elif re.fullmatch(r"remix (-|1[-,]2)|channels 1", effect):
            is_mono = True
        elif effect.split()[0] not in _SOX_LEVELS:
            raise _UnknownPartError(effect.split()[0])
    return Entry(file, channel, is_mono)


def _ffmpeg(words: list[str]) -> Entry:
    valued = (
        r"-(?:i|f|ar|ac|ab|b:a|acodec|c:a|codec:a|sample_fmt|v|loglevel|threads|map_channel|af"
        r"|filter:a)"
    )
    options = _split(words, r"-(y|vn|nostdin|nostats|hide_banner|bitexact)", valued)
    _only_operand(options)  # refuses a second output
    (file,) = [value for option, value in options if option == "-i"]
    channel = None
    for option, value in options:
        if option in ("-map_channel", "-af", "-filter:a"):
            chosen = re.fullmatch(r"0\.0\.(\d+)|pan=(?:mono|1c)\| ?c0 ?= ?c(\d+)", value)
            if not chosen or channel:
                raise _UnknownPartError(value)
            channel = int(chosen[1] or chosen[2]) + 1
    return Entry(file, channel, is_mono=bool(channel) or ("-ac", "1") in options)


_PROGRAMS: dict[str, Callable[[list[str]], Entry]] = {
    "cat": _cat,
    "flac": _flac,
    "sph2pipe": _sph2pipe,
    "sox": _sox,
    "ffmpeg": _ffmpeg,
}
