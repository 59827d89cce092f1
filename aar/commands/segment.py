"""Cut a recording into syllable-like segments by group delay.

examples:
  aar segment talk.wav --plot talk.png
  aar segment talk.wav --format textgrid > talk.TextGrid
"""

import sys
from argparse import ArgumentParser, Namespace

import aar
from aar.commands.options import add_channel_option, add_overwrite_option
from aar.files.writers import SEGMENT_FORMATS, write_segments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", metavar="AUDIO")
    parser.add_argument("--format", type=str.lower, choices=SEGMENT_FORMATS, default="txt")
    parser.add_argument("--plot", metavar="FILE.png", help="draw it; also .svg, .pdf or .html")
    add_channel_option(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    from aar.files.audio import as_source, read_header

    source = as_source(options.audio, None, options.channel)
    seconds, _ = read_header(source)
    if options.plot:
        aar.plot_segments(source, options.plot, config=options.config, overwrite=options.overwrite)
    segments = aar.segment(source, config=options.config)
    sys.stdout.write(write_segments(segments, options.format, options.audio, seconds))
    return 0
