"""Train a model from recordings and their text.

CORPUS is a manifest with the columns path, speaker and text, or a folder of audio files with
transcripts of the same name beside them. Recordings may be sentences or whole bulletins.
A run that is cut short goes on from its last finished stage when it is given again.

examples:
  aar train recordings/ -o my-model
  aar train train.tsv -o my-model --language ta --text news.txt
"""

from argparse import ArgumentParser, Namespace

import aar
from aar.commands.model_options import add_part_options, add_scheduler_option, add_scorer_option


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the folder to make")
    parser.add_argument("--text", metavar="FILE", help="more text for the language model")
    add_spelling_options(parser)
    add_part_options(parser)
    parser.add_argument(
        "--preset", default="standard", help="standard (the default), accurate or paper"
    )
    add_scheduler_option(parser)
    add_scorer_option(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the model in MODEL")


def add_spelling_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--language",
        metavar="CODE",
        help="a code, or a YAML file of rules (default: by the script)",
    )
    parser.add_argument(
        "--pronunciations", metavar="FILE", help="words and their sounds, to override the rules"
    )


def run(options: Namespace) -> int:
    from aar.training.reporting import is_useless, shortcoming

    names = (
        "language",
        "text",
        "pronunciations",
        "tier",
        "channel",
        "preset",
        "scorer",
        "config",
        "jobs",
        "scheduler",
        "overwrite",
    )
    model = aar.train(
        options.corpus, options.output, **{name: getattr(options, name) for name in names}
    )
    wer, words = model.tuning.held_back_wer, model.tuning.held_back_words
    tuned = "" if wer is None else f"; held-back WER {100 * wer:.1f}% on {words} words"
    flaw = shortcoming(model)
    caveat = f", but it is {flaw.partition(':')[0]}" if flaw else ""
    print(f"Saved {options.output}{caveat}{tuned}")
    return is_useless(model)
