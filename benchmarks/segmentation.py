"""Measure `aar segment` against syllable boundaries made from TIMIT's phone labels.

    python benchmarks/segmentation.py FOLDER [--config FILE]

FOLDER holds the audio and syllables.tsv (path, start, end). Settings are chosen on dialects
dr1 to dr4 and measured on dr5 to dr8.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import aar

TOLERANCE = 0.05  # seconds


def inner_boundaries(spans):
    """Every start and end, less the utterance's own two edges."""
    return sorted({round(time, 4) for span in spans for time in span})[1:-1]


def count_matches(found, true):
    """The largest one-to-one matching; for points on a line, the greedy one is it."""
    matches = i = j = 0
    while i < len(found) and j < len(true):
        if abs(found[i] - true[j]) <= TOLERANCE:
            matches, i, j = matches + 1, i + 1, j + 1
        elif found[i] < true[j]:
            i += 1
        else:
            j += 1
    return matches


def read_syllables(folder):
    syllables = defaultdict(list)
    with open(folder / "syllables.tsv", encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            syllables[row["path"]].append((float(row["start"]), float(row["end"])))
    return syllables


def measure(pairs):
    """Precision, recall, F and segments per syllable, of (segments, syllables) pairs."""
    edges = [(inner_boundaries(found), inner_boundaries(true)) for found, true in pairs]
    matches = sum(count_matches(*pair) for pair in edges)
    found, true = (sum(map(len, side)) for side in zip(*edges, strict=True))
    segments, syllables = (sum(map(len, side)) for side in zip(*pairs, strict=True))
    return matches / found, matches / true, 2 * matches / (found + true), segments / syllables


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--config")
    args = parser.parse_args()
    halves = defaultdict(list)
    for name, true in read_syllables(args.folder).items():
        found = [(s.start, s.end) for s in aar.segment(args.folder / name, config=args.config)]
        halves["dr1-dr4" if name < "dr5" else "dr5-dr8"].append((found, true))
    print("dialects  precision  recall      F  segments per syllable")
    for half, pairs in halves.items():
        print("{:8}  {:9.3f}  {:6.3f}  {:5.3f}  {:.2f}".format(half, *measure(pairs)))


if __name__ == "__main__":
    main()
