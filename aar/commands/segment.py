"""Cut a recording into syllable-like segments by group delay.

example:
  aar segment talk.wav --format textgrid > talk.TextGrid
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import aar
from aar.files.writers import SEGMENT_FORMATS, write_segments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", metavar="AUDIO")
    parser.add_argument("--format", type=str.lower, choices=SEGMENT_FORMATS, default="txt")


def run(options: Namespace) -> int:
    from aar.files.audio import read_header

    seconds, _ = read_header(Path(options.audio))
    segments = aar.segment(options.audio, config=options.config)
    sys.stdout.write(write_segments(segments, options.format, options.audio, seconds))
    return 0
