"""The options that choose a model and how it recognizes."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, get_args

import aar
from aar.files.config import Streams
from aar.files.resources import DEFAULT_MODEL
from aar.progress import log

if TYPE_CHECKING:
    from aar.jobs.recognizer import Recognizer


def add_model_options(parser: ArgumentParser) -> None:
    about = f"a model's folder or a bundled model's name (default: {DEFAULT_MODEL})"
    parser.add_argument("-m", "--model", default=DEFAULT_MODEL, help=about)
    parser.add_argument(
        "--streams", choices=get_args(Streams), help="how the feature streams combine"
    )


def open_recognizer(options: Namespace) -> "Recognizer":
    recognizer = aar.Recognizer(
        options.model, streams=options.streams, config=options.config, jobs=options.jobs
    )
    model = recognizer.model
    log.info(
        "Model %s: %s rules, %d words", options.model, model.rules.name, model.recognizable.sum()
    )
    return recognizer
