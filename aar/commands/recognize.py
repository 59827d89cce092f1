"""Turn audio files into text.

examples:
  aar recognize talk.wav
  aar recognize *.wav --model my-model --format srt -o subtitles
  arecord -q -f cd | aar recognize -
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aar.commands.options import (
    add_channel_option,
    add_model_options,
    add_overwrite_option,
    open_recognizer,
)
from aar.errors import AarError
from aar.files.names import output_paths, recording_ids
from aar.files.text import check_new, file_identity, write_new
from aar.files.writers import RECOGNITION_WRITERS, named_text
from aar.progress import log
from aar.transcript import TimedWord, Transcript

if TYPE_CHECKING:
    from aar.files.audio import Source

_ONE_A_FILE = ("srt", "vtt", "textgrid", "nbest", "slf")
_LIVE = ("txt", "json", "ctm")
_NBEST = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="files, or - for a pipe")
    add_model_options(parser)
    add_channel_option(parser)
    parser.add_argument("--format", type=str.lower, choices=RECOGNITION_WRITERS, default="txt")
    about = f"texts to list, with --format json or nbest (default for nbest: {_NBEST})"
    parser.add_argument("--nbest", type=int, metavar="N", help=about)
    about = "the pipe holds bare 16-bit mono samples at this rate, and not WAV"
    parser.add_argument("--rate", type=int, metavar="HZ", help=about)
    about = "write a file for each input"
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help=about)
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    if "-" in options.audio:
        return _run_live(options)
    if options.rate is not None:
        raise AarError("--rate is for a pipe, since a file says its own; leave it out")
    if options.nbest is not None and options.format not in ("json", "nbest"):
        raise AarError(f"{options.format} holds one text; use --nbest with --format json or nbest")
    if not options.output and len(options.audio) > 1 and options.format in _ONE_A_FILE:
        raise AarError(f"{options.format} holds one recording in a file; add -o DIR")
    return _run_files(options)


def _run_files(options: Namespace) -> int:
    suffix = ".TextGrid" if options.format == "textgrid" else f".{options.format}"
    targets = output_paths(options.audio, options.output, suffix) if options.output else {}
    names = options.audio
    ids = recording_ids(names)
    if targets or options.format == "ctm":  # a file that is given twice has one output and one id
        names = list({ids[name]: name for name in names}.values())
    inputs = {file_identity(name) for name in [*names, options.config] if name}
    usable = [
        (name, source)
        for name in names
        if (source := _usable(name, targets.get(name), inputs, options))
    ]
    if not usable:
        return 1
    results = open_recognizer(options).recognize_all(
        [source for _, source in usable],
        nbest=options.nbest or (_NBEST if options.format == "nbest" else 0),
        lattice=options.format == "slf",
    )
    listed = options.format == "txt" and len(names) > 1 and not targets
    writer = named_text if listed else RECOGNITION_WRITERS[options.format]
    failed = len(usable) < len(names)
    for (name, _), result in zip(usable, results, strict=True):
        try:
            if isinstance(result, AarError):
                raise result
            text = writer(replace(result, path=name, id=ids[name]))
            if targets:
                write_new(targets[name], [text.encode(errors="surrogateescape")], options.overwrite)
            else:
                sys.stdout.write(text)
        except AarError as error:
            log.error("%s", error)
            failed = True
    return 1 if failed else 0


def _usable(
    name: str, target: Path | None, inputs: set[object], options: Namespace
) -> Source | None:
    """Asked before the model loads, so that a slip is reported at once."""
    from aar.files.audio import as_source, read_header

    try:
        read_header(source := as_source(name, None, options.channel))
        if target:
            protected = [target] if file_identity(target) in inputs else []
            check_new(target, options.overwrite, protected)
    except AarError as error:
        log.error("%s", error)
        return None
    return source


def _run_live(options: Namespace) -> int:
    from aar.files.pipes import read_pipe

    if len(options.audio) > 1 or options.output or options.nbest or options.format not in _LIVE:
        raise AarError(f"give `-` alone, with no -o or --nbest, and as {' or '.join(_LIVE)}")
    rate, blocks = read_pipe(sys.stdin.fileno(), options.rate, options.channel)
    live = open_recognizer(options).live(rate)
    writer = RECOGNITION_WRITERS[options.format]

    def show(utterances: list[list[TimedWord]]) -> None:
        for words in utterances:
            sys.stdout.write(writer(Transcript("-", words[-1].end, words)))

    try:
        for block in blocks:
            show(live.feed(block))
    except KeyboardInterrupt:  # the usual way to stop a microphone; the last words still count
        show(live.finish())
        raise
    show(live.finish())
    return 0
