"""Say what a corpus holds, and what is wrong with it, file by file.

example:
  aar check recordings/
"""

from argparse import ArgumentParser, Namespace

import aar
from aar.commands.options import add_g2p_options, add_part_options
from aar.progress import one_line

_RARE_SHOWN = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", nargs="+", metavar="CORPUS")
    add_g2p_options(parser)
    add_part_options(parser)


def run(options: Namespace) -> int:
    names = ("language", "pronunciations", "tier", "channel", "config", "jobs")
    checked = aar.check(options.corpus, **{name: getattr(options, name) for name in names})
    for line in checked.tiers:
        print(one_line(line))
    for label, lines in (("fault", checked.faults), ("warning", checked.warnings)):
        for line in lines:
            print(f"{label}: {one_line(line)}")
    speakers = f"{len(checked.speakers)} speakers" if checked.speakers else "no speakers named"
    print(f"{len(checked.recordings)} usable recordings: {checked.hours:.2f} hours, {speakers}")
    rare = checked.rare_syllables
    examples = f", such as: {', '.join(rare[:: 1 + len(rare) // _RARE_SHOWN])}" if rare else ""
    print(
        f"{checked.syllabifier.rules.name} rules: {len(checked.syllables)} syllables, "
        f"{len(rare)} of them rare{examples}"
    )
    print(f"{len(checked.faults)} faults, {len(checked.warnings)} warnings")
    return 1 if checked.faults else 0
