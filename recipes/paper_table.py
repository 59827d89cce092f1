"""Print the published recognizer's table for a corpus, and what each of its parts is worth.

    python recipes/paper_table.py FOLDER [--preset paper] [--streams-only]

FOLDER holds train.tsv, test.tsv and perhaps lm.txt. Each row of the second table is a model of
its own, tuned on held-back training speech.
"""

import argparse
import logging
import sys
from pathlib import Path

import aar

# The paper's WER on Tamil news, where it gives one.
STREAMS = {
    "mfcc": ("MFCC", "35.7"),
    "modgdf": ("MODGDF", "30.4"),
    "joint": ("Joined features", ""),
    "equal": ("Equal weights", ""),
    "line-search": ("Weights by line search", "27.2"),
    "entropy": ("Weights by entropy", "23.9"),
    "switch": ("Each syllable's better stream", ""),
}
PARTS = {
    "One frame size and rate": {"training": {"extra_analyses": []}},
    "One segmentation level": {"segmentation": {"levels": 1}},
    "Boundaries fixed": {"search": {"boundaries": "fixed"}},
    "Boundaries as evidence": {"search": {"boundaries": "evidence"}},
    "Boundaries unused": {"search": {"boundaries": "unused"}},
}


def row(name, score, *more):
    low, high = (100 * edge for edge in score.wer_interval)
    cells = [
        name,
        f"{100 * score.wer:.1f}",
        f"{low:.1f}–{high:.1f}",
        f"{100 * score.cer:.1f}",
        *more,
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def report(folder, preset, streams_only, jobs):
    text, test = folder / "lm.txt", folder / "test.tsv"

    def train(config=None):
        options = {"text": text if text.exists() else None, "preset": preset, "jobs": jobs}
        return aar.train(folder / "train.tsv", config=config, **options)

    model, scores = train(), {}
    print("| Streams | WER % | 95% interval | CER % | Published WER % |\n|---|---:|---:|---:|---:|")
    for choice, (name, published) in STREAMS.items():
        scores[choice] = aar.score(test, model, streams=choice, jobs=jobs)
        row(name, scores[choice], published)
    evidence = model.acoustics.statistics
    advantage, shares = evidence.mfcc_advantage, evidence.entropy_weights[evidence.examples > 0]
    print(
        f"\nSyllables that favour MFCC, and MODGDF: "
        f"{(advantage > 0).sum()} and {(advantage < 0).sum()}"
        f" on held-back frames; {(shares > 0.5).sum()} and {(shares < 0.5).sum()} by entropy."
        f"\nIn use: {aar.Recognizer(model).describe()}."
    )
    if not streams_only:
        print("\n| Change | WER % | 95% interval | CER % |\n|---|---:|---:|---:|")
        row(f"None (boundaries: {model.config.search.boundaries})", scores["entropy"])
        for name, config in PARTS.items():
            if config != {"search": {"boundaries": model.config.search.boundaries}}:
                row(name, aar.score(test, train(config), jobs=jobs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--streams-only", action="store_true", help="leave out the second table")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--quiet", action="store_true")
    args = parser.parse_args()
    logging.getLogger("aar").setLevel(logging.WARNING if args.quiet else logging.INFO)
    try:
        report(args.folder, args.preset, args.streams_only, args.jobs)
    except aar.AarError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
