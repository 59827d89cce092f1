"""Train a model from recordings and their text.

CORPUS is a manifest with the columns path, speaker and text, or a folder of audio files with
transcripts of the same name beside them. Recordings may be sentences or whole bulletins.
A run that is cut short goes on from its last finished stage when it is given again.

examples:
  aar train recordings/ -o my-model
  aar train train.tsv -o my-model --language ta --text news.txt
  aar train train.tsv corrected/ -o my-model --overwrite --test test.tsv
"""

from argparse import ArgumentParser, Namespace

import aar
from aar.commands.options import (
    add_g2p_options,
    add_part_options,
    add_scheduler_option,
    add_scorer_option,
)
from aar.config import DEFAULT_PRESET


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", metavar="CORPUS")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the folder to make")
    parser.add_argument("--text", metavar="FILE", help="more text for the language model")
    about = "score the new model on these recordings, and the one that it replaces"
    parser.add_argument("--test", metavar="CORPUS", help=about)
    add_g2p_options(parser)
    add_part_options(parser)
    parser.add_argument(
        "--preset", default=DEFAULT_PRESET, help="standard (the default), accurate or paper"
    )
    add_scheduler_option(parser)
    add_scorer_option(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the model in MODEL")


def run(options: Namespace) -> int:
    from aar.training.messages import error_rates, is_useless, shortcoming

    names: tuple[str, ...] = (
        "language",
        "text",
        "pronunciations",
        "tier",
        "channel",
        "preset",
        "scorer",
        "config",
    )
    names += ("test", "jobs", "scheduler", "overwrite")
    named = {name: getattr(options, name) for name in names}
    model = aar.train(options.corpus, options.output, **named)
    flaw = shortcoming(model)
    caveat = f", but it is {flaw.partition(':')[0]}" if flaw else ""
    print(f"Saved {options.output}{caveat}" + "".join(f"; {rate}" for rate in error_rates(model)))
    return 1 if is_useless(model) else 0
