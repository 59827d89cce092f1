"""Time the words, syllables and phones of a known text, and mark where it and the audio disagree.

examples:
  aar align bulletin.mp3 bulletin.txt --model my-model --format textgrid > bulletin.TextGrid
  aar align recordings/ --model my-model -o aligned
"""

import sys
from argparse import ArgumentParser, Namespace

import aar
from aar.commands.options import add_model_option, add_overwrite_option, add_part_options
from aar.errors import AarError
from aar.files.writers import ALIGNMENT_WRITERS
from aar.progress import log


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", metavar="AUDIO", help="a recording or, with -o, a corpus")
    about = "what is said: text, subtitles, ELAN or TextGrid"
    parser.add_argument("text", nargs="?", metavar="TEXT", help=about)
    add_model_option(parser)
    add_part_options(parser)
    about = "(default: txt, or textgrid for a corpus)"
    parser.add_argument("--format", type=str.lower, choices=ALIGNMENT_WRITERS, help=about)
    about = "write a file for each recording of the corpus"
    parser.add_argument("-o", "--output", metavar="DIR", help=about)
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    if (options.text is None) == (options.output is None):
        raise AarError("give either AUDIO and its TEXT, or a corpus and -o DIR")
    names = ("model", "tier", "channel", "preset", "config", "jobs")
    named = {name: getattr(options, name) for name in names}
    if options.output is not None:
        named |= {"format": options.format or "textgrid", "overwrite": options.overwrite}
        return 1 if aar.align_corpus(options.audio, options.output, **named) else 0
    aligned = aar.align(options.audio, options.text, **named)
    log.info("Model %s", options.model)
    for doubtful in aligned.doubtful or []:
        quoted = f": {doubtful.text[:80]}" if doubtful.text else ""
        log.warning("%.2f to %.2f s: %s%s", doubtful.start, doubtful.end, doubtful.reason, quoted)
    sys.stdout.write(ALIGNMENT_WRITERS[options.format or "txt"](aligned))
    return 0
