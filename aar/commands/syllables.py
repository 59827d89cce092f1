"""Show how words are cut into syllables and sounds.

examples:
  aar syllables வணக்கம் தமிழ்
  aar syllables hace cielo --language spanish.yaml
"""

from argparse import ArgumentParser, Namespace

from aar.commands.options import add_g2p_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD")
    add_g2p_options(parser)


def run(options: Namespace) -> int:
    from aar.text.syllables import explain_syllables  # so that --help stays quick

    # In an ASCII locale, the arguments' other letters come as escaped bytes.
    text = " ".join(options.words).encode(errors="surrogateescape").decode(errors="replace")
    for word, parts, fault in explain_syllables(text, options.language, options.pronunciations):
        phones = " . ".join(" ".join(part.sounds) for part in parts)
        written = "-".join(part.text for part in parts)
        print(word, written, phones or f"({fault})", sep="\t")
    return 0
