"""Show how words are cut into syllables and sounds.

examples:
  aar syllables வணக்கம் தமிழ்
  aar syllables hace cielo --language spanish.yaml
"""

from argparse import ArgumentParser, Namespace

import aar
from aar.commands.train import add_spelling_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD")
    add_spelling_options(parser)


def run(options: Namespace) -> int:
    text = " ".join(options.words)
    cut = aar.syllables(text, language=options.language, pronunciations=options.pronunciations)
    for word, parts in cut:
        sounds = " . ".join(" ".join(part.sounds) for part in parts)
        written = "-".join(part.text for part in parts)
        print(word, written, sounds or "(a numeral, or letters that the rules lack)", sep="\t")
    return 0
