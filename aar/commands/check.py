"""Say what a corpus holds, and what is wrong with it, file by file.

example:
  aar check recordings/
"""

from argparse import ArgumentParser, Namespace

import aar
from aar.commands.model_options import add_part_options
from aar.commands.train import add_spelling_options
from aar.progress import one_line

_RARE_SHOWN = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", metavar="CORPUS")
    add_spelling_options(parser)
    add_part_options(parser)


def run(options: Namespace) -> int:
    names = ("language", "pronunciations", "tier", "channel", "config", "jobs")
    found = aar.check(options.corpus, **{name: getattr(options, name) for name in names})
    for line in found.tiers:
        print(one_line(line))
    for label, lines in (("fault", found.faults), ("warning", found.warnings)):
        for line in lines:
            print(f"{label}: {one_line(line)}")
    speakers = f"{len(found.speakers)} speakers" if found.speakers else "no speakers named"
    print(f"{len(found.recordings)} usable recordings: {found.hours:.2f} hours, {speakers}")
    rare = found.rare_syllables
    examples = f", such as: {', '.join(rare[:: 1 + len(rare) // _RARE_SHOWN])}" if rare else ""
    print(
        f"{found.syllabifier.rules.name} rules: {len(found.syllables)} syllables, "
        f"{len(rare)} of them rare{examples}"
    )
    print(f"{len(found.faults)} faults, {len(found.warnings)} warnings")
    return bool(found.faults)
