"""Train with 30% of the transcripts swapped, and compare with the right 70% alone.

    python benchmarks/cleanup.py FOLDER [--jobs N]

FOLDER holds train.tsv, test.tsv and perhaps lm.txt. A recording counts as named if a warning has
its path.
"""

import argparse
import logging
import random
import tempfile
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path

from common import write_manifest

import aar
from aar.corpus.corpus import read_corpus


def swap(utterances, share):
    """The chosen utterances pass their texts round in a ring."""
    chosen = random.Random(0).sample(range(len(utterances)), round(share * len(utterances)))
    swapped = list(utterances)
    for place, source in zip(chosen, chosen[1:] + chosen[:1], strict=True):
        swapped[place] = replace(utterances[place], text=utterances[source].text)
    return swapped


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    text = args.folder / "lm.txt" if (args.folder / "lm.txt").exists() else None
    utterances = read_corpus(args.folder).utterances
    swapped = swap(utterances, 0.3)
    right = [new for new, old in zip(swapped, utterances, strict=True) if new == old]
    wrong = [new for new, old in zip(swapped, utterances, strict=True) if new != old]
    for label, own in (("The right ones alone", right), ("With the swapped ones", swapped)):
        logging.getLogger("aar").handlers = [kept := BufferingHandler(10**6)]
        with tempfile.TemporaryDirectory() as scratch:
            manifest = write_manifest(Path(scratch, "train.tsv"), own)
            model = aar.train(manifest, text=text, jobs=args.jobs)
        said = "\n".join(record.getMessage() for record in kept.buffer)
        named = [sum(f"{u.audio.resolve()}:" in said for u in part) for part in (wrong, right)]
        print(
            f"{label}: WER {aar.score(args.folder, model, jobs=args.jobs).wer:.1%}; named "
            f"{named[0]} of {len(wrong)} wrong and {named[1]} of {len(right)} right transcripts",
            flush=True,
        )


if __name__ == "__main__":
    main()
