"""Make a new model from an old one: add words or text, or adapt it to a voice.

examples:
  aar adapt ml -o my-model --words names.txt
  aar adapt ml -o my-model --corpus five-minutes/ --text letters.txt
"""

from argparse import ArgumentParser, Namespace

import aar
from aar.commands.options import add_part_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder, or a bundled model's name")
    parser.add_argument("-o", "--output", required=True, metavar="NEW", help="the folder to make")
    parser.add_argument("--corpus", metavar="CORPUS", help="transcribed speech of the new voice")
    parser.add_argument("--text", metavar="FILE", help="sentences like those to be recognized")
    parser.add_argument("--words", metavar="FILE", help="words to add, and to make likelier")
    about = "a language model to use in place of its own"
    parser.add_argument("--arpa", metavar="FILE", help=about)
    add_part_options(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the model in NEW")


def run(options: Namespace) -> int:
    names = ("corpus", "text", "words", "arpa", "tier", "channel", "config", "jobs", "overwrite")
    aar.adapt(options.model, options.output, **{name: getattr(options, name) for name in names})
    print(f"Saved {options.output}")
    return 0
