"""Time the words and syllables of a recording's text, and mark where the two disagree.

example:
  aar align bulletin.mp3 bulletin.txt --model my-model --format textgrid > bulletin.TextGrid
"""

import sys
from argparse import ArgumentParser, Namespace

import aar
from aar.commands.options import add_model_option, add_part_options
from aar.files.writers import TRANSCRIPT_WRITERS, word_labels
from aar.progress import log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", metavar="AUDIO")
    parser.add_argument(
        "text", metavar="TEXT", help="what is said: text, subtitles, ELAN or TextGrid"
    )
    add_model_option(parser)
    add_part_options(parser)
    parser.add_argument("--format", type=str.lower, choices=TRANSCRIPT_WRITERS, default="txt")


def run(options: Namespace) -> int:
    aligned = aar.align(
        options.audio,
        options.text,
        options.model,
        tier=options.tier,
        channel=options.channel,
        preset=options.preset,
        config=options.config,
        jobs=options.jobs,
    )
    log.info("Model %s", options.model)
    for doubtful in aligned.doubtful or []:
        quoted = f": {doubtful.text[:80]}" if doubtful.text else ""
        log.warning("%.2f to %.2f s: %s%s", doubtful.start, doubtful.end, doubtful.reason, quoted)
    sys.stdout.write(
        (word_labels if options.format == "txt" else TRANSCRIPT_WRITERS[options.format])(aligned)
    )
    return 0
