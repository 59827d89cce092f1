"""The options that choose a model and how it recognizes."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, get_args

import aar
from aar.config import DEFAULT_MODEL, Scorers, Streams
from aar.progress import log

if TYPE_CHECKING:
    from aar.recognition.recognizer import Recognizer


def add_model_option(parser: ArgumentParser) -> None:
    about = f"a model's folder or a bundled model's name (default: {DEFAULT_MODEL})"
    parser.add_argument("-m", "--model", default=DEFAULT_MODEL, help=about)
    parser.add_argument("--preset", help="standard or accurate, where the model holds both")


def add_model_options(parser: ArgumentParser) -> None:
    add_model_option(parser)
    about = "how the feature streams combine"
    parser.add_argument("--streams", choices=get_args(Streams), help=about)
    add_scorer_option(parser)
    add_scheduler_option(parser)


def add_g2p_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--language",
        metavar="CODE",
        help="a code, or a YAML file of rules (default: by the script)",
    )
    parser.add_argument(
        "--pronunciations", metavar="FILE", help="words and their sounds, to override the rules"
    )


def add_part_options(parser: ArgumentParser) -> None:
    about = "a tier that holds the speech's text; repeat it for several (default: chosen for you)"
    parser.add_argument("--tier", action="append", default=[], metavar="NAME", help=about)
    add_channel_option(parser)


def add_channel_option(parser: ArgumentParser) -> None:
    about = "use only this channel of the audio, counted from 1"
    parser.add_argument("--channel", type=int, metavar="N", help=about)


def add_overwrite_option(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def add_scheduler_option(parser: ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def add_scorer_option(parser: ArgumentParser) -> None:
    about = "Gaussian mixtures, or the maximum entropy classifier"
    parser.add_argument("--scorer", choices=get_args(Scorers), help=about)


def open_recognizer(options: Namespace) -> Recognizer:
    names = ("preset", "streams", "scorer", "config", "jobs", "scheduler")
    recognizer = aar.Recognizer(options.model, **{name: getattr(options, name) for name in names})
    log.info("Model %s: %s; %s", options.model, recognizer.model.rules.name, recognizer.describe())
    return recognizer
