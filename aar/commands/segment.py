"""Cut a recording into syllable-like segments by group delay.

examples:
  aar segment talk.wav --plot talk.png
  aar segment talk.wav --format textgrid > talk.TextGrid
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import aar
from aar.commands.model_options import add_overwrite_option
from aar.files.writers import SEGMENT_FORMATS, write_segments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", metavar="AUDIO")
    parser.add_argument("--format", type=str.lower, choices=SEGMENT_FORMATS, default="txt")
    parser.add_argument("--plot", metavar="FILE.png", help="draw it; also .svg, .pdf or .html")
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    from aar.files.audio import read_header

    seconds, _ = read_header(Path(options.audio))
    if options.plot:
        aar.plot_segments(
            options.audio, options.plot, config=options.config, overwrite=options.overwrite
        )
    segments = aar.segment(options.audio, config=options.config)
    sys.stdout.write(write_segments(segments, options.format, options.audio, seconds))
    return 0
