"""Turn audio files into text.

examples:
  aar recognize talk.wav
  aar recognize *.wav --model my-model --format srt -o subtitles
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from aar.commands.model_options import add_model_options, open_recognizer
from aar.errors import AarError
from aar.files.writers import TRANSCRIPT_WRITERS
from aar.progress import log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", metavar="AUDIO")
    add_model_options(parser)
    parser.add_argument("--format", type=str.lower, choices=TRANSCRIPT_WRITERS, default="txt")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="write a file for each input"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files in DIR")


def run(options: Namespace) -> int:
    from aar.files.audio import read_header

    if (
        not options.output
        and len(options.audio) > 1
        and options.format in ("srt", "vtt", "textgrid")
    ):
        raise AarError(f"{options.format} holds one recording in a file; add -o DIR")
    suffix = ".TextGrid" if options.format == "textgrid" else f".{options.format}"
    targets = _targets(options.audio, options.output, suffix) if options.output else {}
    readable = []
    for name in options.audio:  # before the model loads, so that a slip is reported at once
        try:
            read_header(Path(name))
            if targets and os.path.lexists(targets[name]) and not options.overwrite:
                raise AarError(
                    f"{targets[name]}: the file exists; choose another -o, or use --overwrite"
                )
            readable.append(name)
        except AarError as error:
            log.error("%s", error)
    failed = len(readable) < len(options.audio)
    results = open_recognizer(options).recognize_all(readable) if readable else ()
    for name, result in zip(readable, results, strict=True):
        if isinstance(result, AarError):
            log.error("%s", result)
            failed = True
            continue
        text = TRANSCRIPT_WRITERS[options.format](result)
        if targets:
            targets[name].parent.mkdir(parents=True, exist_ok=True)
            targets[name].write_text(text, encoding="utf-8", errors="surrogateescape")
        else:
            several = options.format == "txt" and len(options.audio) > 1
            sys.stdout.write(f"{name}\t{text}" if several else text)
    return failed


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
