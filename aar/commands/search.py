"""Find spoken words and phrases in a folder of recordings that have no transcripts.

The first search indexes the folder, which takes about as long as recognizing it. Later ones index
only what is new. Put a phrase in quotes.

examples:
  aar search archive/ cassava "market day" --model my-model
  aar search archive/ cassava --model my-model --report hits.html
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

import aar
from aar.commands.options import add_channel_option, add_model_option, add_overwrite_option
from aar.files.text import check_new
from aar.files.writers import inert_cell, json_line


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("words", nargs="+", metavar="WORD")
    add_model_option(parser)
    add_channel_option(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object for each hit")
    about = "write a page that plays the hits"
    parser.add_argument("--report", type=Path, metavar="FILE.html", help=about)
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    if options.report:
        check_new(options.report, options.overwrite)
    names = ("model", "channel", "preset", "config", "jobs")
    found = aar.search(options.folder, options.words, **{n: getattr(options, n) for n in names})
    for hit in found.hits:
        times = f"{hit.start:.2f}\t{hit.end:.2f}\t{hit.score:.3f}"
        row = f"{inert_cell(hit.query)}\t{inert_cell(hit.path)}\t{times}\n"
        sys.stdout.write(json_line(asdict(hit)) if options.json else row)
    if options.report:
        aar.search_report(found, options.report, overwrite=options.overwrite)
    return 1 if found.faults else 0
