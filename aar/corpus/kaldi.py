"""Read a Kaldi data folder: wav.scp and text, and the files that add times, channels, speakers.

A command in wav.scp is never run: the file and the channel are read off it. Only options known to
leave the times as they are may be passed over.
"""

import os
import re
import shlex
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from aar.corpus.audio_paths import AudioFinder
from aar.corpus.manifests import channel_number
from aar.corpus.utterance import Corpus, Utterance
from aar.errors import AarError
from aar.files.audio import count_channels, read_header
from aar.files.text import read_lines

_STREAMS = ("-", "pipe:", "pipe:0", "pipe:1", "/dev/stdin", "/dev/stdout")
_SOX_LEVELS = ("rate", "gain", "vol", "norm", "dither", "highpass", "lowpass", "sinc", "dcshift")


class _Entry(NamedTuple):
    file: str
    channel: int | None = None  # from 1
    is_mono: bool = False  # the command gives one channel, by choosing or by mixing


class _UnknownPartError(Exception):
    """Holds the part of a command whose effect cannot be had by reading the file."""


def read_kaldi(folder: Path) -> Corpus:
    recordings, texts = _read_table(folder / "wav.scp"), _read_table(folder / "text")
    segments, speakers, sides = (
        _read_table(folder / name) if (folder / name).exists() else {}
        for name in ("segments", "utt2spk", "reco2file_and_channel")
    )
    # Kaldi's paths are relative to the recipe's folder, which is some way above the data.
    finders = [AudioFinder(base) for base in (folder, *folder.absolute().parents[:3], Path())]

    @cache
    def find_recording(name: str) -> tuple[Path, _Entry]:
        entry = _read_entry(recordings[name], f"{folder / 'wav.scp'}: `{name}`")
        places = (finder.at(entry.file) for finder in finders)
        audio = next(filter(os.path.isfile, places), folder / entry.file)
        # A side is often a mono file already, and then its letter serves for scoring alone.
        if name in sides and not entry.is_mono and count_channels(audio) > 1:
            place = f"{folder / 'reco2file_and_channel'}: `{name}`"
            side = sides[name].rpartition(" ")[2].rpartition("\t")[2]
            entry = entry._replace(channel=channel_number(side, 0 if side == "0" else 1, place))
        return audio, entry

    corpus = Corpus()
    for name, text in texts.items():
        try:
            recording, *fields = segments.get(name, "").split() or [name]
            recording = unicodedata.normalize("NFC", recording)
            if recording not in recordings:
                raise AarError(f"{folder / 'wav.scp'}: no audio for `{name}`; add a line for it")
            audio, entry = find_recording(recording)
            place = f"{folder / 'segments'}: `{name}`"
            span = _span(fields[:2], audio, place) if name in segments else None
            channel = entry.channel
            if len(fields) > 2 and not entry.is_mono:
                channel = channel_number(fields[2], 0, place)
            speaker = speakers.get(name, name)  # by custom, its own id means that it is unknown
            speaker = "" if speaker == name else speaker
            corpus.utterances.append(Utterance(name, audio, speaker, text, span, channel=channel))
        except AarError as error:
            corpus.faults.append(str(error))
    for name in segments or recordings:
        if name not in texts:
            corpus.faults.append(f"{folder / 'text'}: no text for `{name}`; add a line for it")
    return corpus


def _read_table(path: Path) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            key, *rest = line.strip().split(None, 1)
            key = unicodedata.normalize("NFC", key)
            if pairs.setdefault(key, "".join(rest)) != "".join(rest):
                raise AarError(f"{path}: line {number} repeats the id `{key}`; give each its own")
    return pairs


def _span(times: list[str], audio: Path, place: str) -> tuple[float, float]:
    try:
        start, end = (float(time.replace(",", ".")) for time in times)
    except ValueError:
        raise AarError(f"{place} needs a start and an end in seconds") from None
    return start, read_header(audio)[0] if end == -1 else end


def _read_entry(text: str, place: str) -> _Entry:
    if not text.endswith("|"):
        return _Entry(text.strip('"'))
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


def _read_command(words: list[str]) -> _Entry:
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


def _cat(words: list[str]) -> _Entry:
    return _Entry(_only_operand(_split(words, flags="", valued="(?!)")))


def _flac(words: list[str]) -> _Entry:
    flags = r"-[cdsfF]+|--(decode|stdout|silent|totally-silent|force|decode-through-errors)"
    return _Entry(_only_operand(_split(words, flags, valued="-o")))


def _sph2pipe(words: list[str]) -> _Entry:
    options = _split(words, flags="-[pua]", valued="-[fc]")
    channel = dict(options).get("-c")
    return _Entry(_only_operand(options), int(channel) if channel else None, is_mono=bool(channel))


def _sox(words: list[str]) -> _Entry:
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
    return _Entry(file, channel, is_mono)


def _ffmpeg(words: list[str]) -> _Entry:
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
    return _Entry(file, channel, is_mono=bool(channel) or ("-ac", "1") in options)


_PROGRAMS: dict[str, Callable[[list[str]], _Entry]] = {
    "cat": _cat,
    "flac": _flac,
    "sph2pipe": _sph2pipe,
    "sox": _sox,
    "ffmpeg": _ffmpeg,
}
