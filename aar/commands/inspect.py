"""Say what a model holds, and what to record next.

examples:
  aar inspect my-model --report my-model.html
  aar inspect my-model --arpa my-model.arpa
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import aar
from aar.commands.options import add_overwrite_option
from aar.errors import AarError
from aar.files.text import check_new

_SHOWN = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a folder, or a bundled model's name")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a page of charts")
    parser.add_argument("--arpa", type=Path, metavar="FILE", help="write its language model")
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    from aar.model.storage import find_model

    if options.report and options.report == options.arpa:
        raise AarError(f"{options.report}: it is named for both outputs; choose another name")
    folder = find_model(options.model)
    model_files = [folder / "model.yaml", *folder.glob("*.npz")]
    for path in filter(None, (options.report, options.arpa)):
        check_new(path, options.overwrite, model_files)
    inspection = aar.inspect(options.model)
    if options.report:
        aar.model_report(inspection, options.report, overwrite=options.overwrite)
    if options.arpa:
        aar.save_arpa(inspection.model, options.arpa, overwrite=options.overwrite)
    for name, value in inspection.facts().items():
        print(f"{name}: {value}")
    if words := [word for rare in inspection.to_record[:_SHOWN] for word in rare.words[:1]]:
        print(f"Words with rare syllables, to record next: {', '.join(dict.fromkeys(words))}")
    return 0
