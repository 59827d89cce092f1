"""Turn audio files into text.

examples:
  aar recognize talk.wav
  aar recognize *.wav --model my-model --format srt -o subtitles
  aar recognize interview.mp3 --written --speakers 2 --format json
  arecord -q -f cd | aar recognize -
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aar.commands.live import run_live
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

if TYPE_CHECKING:
    from aar.files.audio import Source

_ONE_A_FILE = ("srt", "vtt", "textgrid", "nbest", "slf")
_WITH_SEGMENTS = ("json", "srt", "vtt", "textgrid")
_SPOKEN_ONLY = ("nbest", "slf")
_NBEST = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="files, or - for a pipe")
    add_model_options(parser)
    add_channel_option(parser)
    parser.add_argument("--format", type=str.lower, choices=RECOGNITION_WRITERS, default="txt")
    about = "give the words their written form: capitals, end marks and digits"
    parser.add_argument("--written", action="store_true", help=about)
    about = "how many people speak in each recording (default: found from the voices)"
    parser.add_argument("--speakers", type=int, metavar="N", help=about)
    about = f"texts to list, with --format json or nbest (default for nbest: {_NBEST})"
    parser.add_argument("--nbest", type=int, metavar="N", help=about)
    about = "the pipe holds bare 16-bit mono samples at this rate, and not WAV"
    parser.add_argument("--rate", type=int, metavar="HZ", help=about)
    about = "with a pipe and --format json, also print the words that may yet change"
    parser.add_argument("--partial", action="store_true", help=about)
    about = "write a file for each input"
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help=about)
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    if "-" in options.audio:
        return run_live(options)
    if options.partial:
        raise AarError("--partial is for live input; give `-` as the audio, or leave it out")
    if options.rate is not None:
        raise AarError("--rate is for a pipe, since a file says its own; leave it out")
    if options.nbest is not None and options.format not in ("json", "nbest"):
        raise AarError(f"{options.format} holds one text; use --nbest with --format json or nbest")
    if options.written and options.format in _SPOKEN_ONLY:
        raise AarError(f"{options.format} holds words as they are spoken; leave out --written")
    if not options.output and len(options.audio) > 1 and options.format in _ONE_A_FILE:
        raise AarError(f"{options.format} holds one recording in a file; add -o DIR")
    return _run_files(options)


def _run_files(options: Namespace) -> int:
    from aar.recognition.recognizer import check_speaker_count

    check_speaker_count(options.speakers)
    suffix = ".TextGrid" if options.format == "textgrid" else f".{options.format}"
    targets = output_paths(options.audio, options.output, suffix) if options.output else {}
    names = options.audio
    ids = recording_ids(names)
    if targets or options.format in ("ctm", "rttm"):  # a file given twice has one output and id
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
        speaker_count=options.speakers,
        written=options.written,
        segments=options.format in _WITH_SEGMENTS,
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
