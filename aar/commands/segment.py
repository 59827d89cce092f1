"""Cut recordings into syllable-like segments by group delay.

examples:
  aar segment talk.wav --plot talk.png
  aar segment *.wav --format textgrid -o segments
"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import aar
from aar.commands.batch import Batch, add_batch_options
from aar.commands.options import add_channel_option
from aar.config import load_config
from aar.errors import AarError
from aar.files.writers import SEGMENT_FORMATS, write_segments
from aar.workers import count_cores, parallel_map

if TYPE_CHECKING:
    from aar.files.audio import Source


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", metavar="AUDIO")
    parser.add_argument("--format", type=str.lower, choices=SEGMENT_FORMATS, default="txt")
    parser.add_argument("--plot", metavar="FILE.png", help="draw it; also .svg, .pdf or .html")
    add_channel_option(parser)
    add_batch_options(parser)


def run(options: Namespace) -> int:
    from aar.files.audio import read_header

    if options.plot and len(options.audio) > 1:
        raise AarError("--plot draws one recording; give one, or leave it out")
    load_config(options.config)  # a fault in it is named once
    batch = Batch(options, one_a_file=options.format != "json")
    for _, source in batch.usable if options.plot else []:
        aar.plot_segments(source, options.plot, config=options.config, overwrite=options.overwrite)

    def segment(item: tuple[str, Source]) -> str | AarError:
        name, source = item
        try:
            segments = aar.segment(source, config=options.config)
            return write_segments(segments, options.format, name, read_header(source)[0])
        except AarError as error:
            return error

    return batch.write(parallel_map(segment, batch.usable, count_cores(options.jobs)))
