"""Measure word and character error rates.

With --ref and --hyp, each file may be in trn or Kaldi `text` form, or a TSV or CSV table.

examples:
  aar score test.tsv --model my-model --report errors.html
  aar score --ref reference.trn --hyp output.trn --json
  aar score --ref reference.txt --hyp output.txt --language rules.yaml
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import aar
from aar.commands.options import (
    add_model_options,
    add_overwrite_option,
    add_part_options,
    open_recognizer,
)
from aar.config import DEFAULT_MODEL
from aar.files.text import check_new
from aar.files.writers import inert_cell, json_line

if TYPE_CHECKING:
    from aar.evaluation.edit_distance import Edits
    from aar.evaluation.score import Score

_TOTAL = "all"


def add_arguments(parser: ArgumentParser) -> None:
    about = "recordings with their true text"
    parser.add_argument("corpus", nargs="?", metavar="CORPUS", help=about)
    add_model_options(parser)
    parser.set_defaults(model=None)  # two files follow a model's rules only if it is named
    parser.add_argument("--ref", metavar="FILE", help="the true transcripts")
    parser.add_argument("--hyp", metavar="FILE", help="a recognizer's transcripts")
    about = "a code or a YAML file of rules, for --ref and --hyp (default: by the text)"
    parser.add_argument("--language", metavar="CODE", help=about)
    add_part_options(parser)
    parser.add_argument("--alone", action="store_true", help="recognize each file on its own")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    about = "write a page of the errors"
    parser.add_argument("--report", type=Path, metavar="FILE.html", help=about)
    add_overwrite_option(parser)


def run(options: Namespace) -> int:
    if options.report:
        check_new(options.report, options.overwrite, [options.corpus, options.ref, options.hyp])
    model = options.model
    if options.corpus and not (options.ref or options.hyp):
        options.model = model or DEFAULT_MODEL
        model = open_recognizer(options)
    names = ("ref", "hyp", "language", "tier", "channel", "alone")
    score = aar.score(options.corpus, model, **{name: getattr(options, name) for name in names})
    sys.stdout.write(json_line(_as_json(score)) if options.json else _as_table(score))
    if options.report:
        aar.score_report(score, options.report, overwrite=options.overwrite)
    return 1 if score.faults else 0


def _totals(score: Score) -> dict[str, Any]:
    names = ("words", "substitutions", "deletions", "insertions", "wer", "cer")
    characters = asdict(score.character_edits)
    return {name: getattr(score, name) for name in names} | {"characters": characters}


def _as_json(score: Score) -> dict[str, Any]:
    content = _totals(score)
    content["speakers"] = {name: _totals(subtotal) for name, subtotal in score.speakers.items()}
    if score.unseen_words is not None:
        content["unseen_rate"] = score.unseen_rate
        content["utterances"] = [
            {"path": u.path, "hypothesis": u.hypothesis} for u in score.utterances
        ]
    return content


def _row_name(speaker: str) -> str:
    """A name that keeps to one row, and cannot pass for the total."""
    name = inert_cell(speaker).strip()
    return f"`{name}`" if name.split()[:1] == [_TOTAL] else name


def _as_table(score: Score) -> str:
    def cells(edits: Edits) -> list[object]:
        rate = "-" if edits.rate is None else f"{100 * edits.rate:.1f}"
        return [edits.length, edits.substitutions, edits.deletions, edits.insertions, rate]

    rows: list[list[object]] = [
        ["speaker", "words", "sub", "del", "ins", "WER %", "chars", "sub", "del", "ins", "CER %"]
    ]
    speakers = [(_row_name(name), subtotal) for name, subtotal in score.speakers.items()]
    for name, subtotal in [*speakers, (_TOTAL, score)]:
        rows.append([name, *cells(subtotal.word_edits), *cells(subtotal.character_edits)])
    width = max(len(str(row[0])) for row in rows)
    lines = [f"{row[0]:{width}}" + "".join(f" {cell:>6}" for cell in row[1:]) for row in rows]
    if score.wer is None:
        lines.append("The references hold no words, so the rates are undefined.")
    elif score.unseen_rate is not None:
        oov = f"{score.unseen_words} ({score.unseen_rate:.1%})"
        lines.append(f"Unseen words: {oov} cannot come out.")
    return "\n".join(lines) + "\n"
