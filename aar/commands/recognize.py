"""Turn audio files into text.

examples:
  aar recognize talk.wav
  aar recognize *.wav --model my-model --format srt -o subtitles
  arecord -q -f cd | aar recognize -
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from aar.commands.model_options import add_model_options, add_overwrite_option, open_recognizer
from aar.errors import AarError
from aar.files.plain import check_new, write_new
from aar.files.transcript import TimedWord, Transcript
from aar.files.writers import RECOGNITION_WRITERS
from aar.progress import log

_ONE_A_FILE = ("srt", "vtt", "textgrid", "nbest", "slf")
_LIVE = ("txt", "json", "ctm")
_NBEST = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="files, or - for a pipe")
    add_model_options(parser)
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
    suffix = ".TextGrid" if options.format == "textgrid" else f".{options.format}"
    targets = _targets(options.audio, options.output, suffix) if options.output else {}
    readable = [name for name in options.audio if _usable(name, targets.get(name), options)]
    if not readable:
        return 1
    results = open_recognizer(options).recognize_all(
        readable,
        nbest=options.nbest or _NBEST * (options.format == "nbest"),
        lattice=options.format == "slf",
    )
    failed = len(readable) < len(options.audio)
    for name, result in zip(readable, results, strict=True):
        if isinstance(result, AarError):
            log.error("%s", result)
            failed = True
            continue
        text = RECOGNITION_WRITERS[options.format](result)
        if targets:
            write_new(targets[name], [text.encode(errors="surrogateescape")], overwrite=True)
        else:
            several = options.format == "txt" and len(options.audio) > 1
            sys.stdout.write(f"{name}\t{text}" if several else text)
    return failed


def _usable(name: str, target: Path | None, options: Namespace) -> bool:
    """Asked before the model loads, so that a slip is reported at once."""
    from aar.files.audio import read_header

    try:
        read_header(Path(name))
        if target:
            check_new(target, options.overwrite)
    except AarError as error:
        log.error("%s", error)
        return False
    return True


def _run_live(options: Namespace) -> int:
    from aar.files.pipes import read_pipe

    if len(options.audio) > 1 or options.output or options.nbest or options.format not in _LIVE:
        raise AarError(f"give `-` alone, with no -o or --nbest, and as {' or '.join(_LIVE)}")
    rate, chunks = read_pipe(sys.stdin.fileno(), options.rate)
    live = open_recognizer(options).live(rate)

    def show(stretches: list[list[TimedWord]]) -> None:
        for words in stretches:
            sys.stdout.write(
                RECOGNITION_WRITERS[options.format](Transcript("-", words[-1].end, words))
            )

    try:
        for chunk in chunks:
            show(live.feed(chunk))
    except KeyboardInterrupt:  # the usual way to stop a microphone; the last words still count
        show(live.finish())
        raise
    show(live.finish())
    return 0


def _targets(names: list[str], folder: Path, suffix: str) -> dict[str, Path]:
    """A file for each input. Inputs keep their subfolders, and twins their own suffix too."""
    paths = {name: Path(os.path.abspath(name)) for name in names}
    common = os.path.commonpath([path.parent for path in paths.values()])
    stems = Counter(
        str(path.with_suffix("")).casefold() for path in set(paths.values()) if path.name
    )

    def target(path: Path) -> Path:
        stem = path.name if stems[str(path.parent / path.stem).casefold()] > 1 else path.stem
        return folder / path.parent.relative_to(common) / (stem + suffix)

    return {name: target(path) for name, path in paths.items()}
