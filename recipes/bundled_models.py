"""Train the bundled models, and print their errors for their cards.

    python recipes/bundled_models.py CORPORA OUTPUT [NAME...]

CORPORA holds the folders `malayalam` and `an4`, each with train.tsv and test.tsv. Each model also
learns from espeak-ng reading some training sentences, so that it can recognize synthetic examples.
"""

import argparse
import random
import re
import tempfile
from pathlib import Path

from espeak import speak_all, write_manifest

import aar
from aar.files.corpus import read_corpus

# Each model's corpus, espeak-ng's language, and how many synthetic sentences it gets.
MODELS = {"ml": ("malayalam", "ml", 400), "en-spelling": ("an4", "en-us", 150)}


def with_synthetic_voices(manifest, scratch, language, count):
    real = [(u.audio.resolve(), u.speaker, u.text) for u in read_corpus(manifest).utterances]
    sentences = random.Random(0).sample(sorted({text for _, _, text in real}), count)
    lettered = [re.sub(r"\ba\b", "[['eI]]", text) for text in sentences]  # not the article
    spoken = speak_all(lettered, scratch, language, ["m1", "m3", "f2", "f4"])
    # With no speaker, a recording is never held back, so tuning sees real speech only.
    rows = [(audio, "", text) for (audio, _, _), text in zip(spoken, sentences, strict=True)]
    return write_manifest(scratch / "train.tsv", real + rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("names", nargs="*", default=list(MODELS), metavar="NAME")
    args = parser.parse_args()
    for name in args.names:
        folder = args.corpora / MODELS[name][0]
        manifest, text = folder / "train.tsv", folder / "lm.txt"
        with tempfile.TemporaryDirectory() as scratch:
            corpus = with_synthetic_voices(manifest, Path(scratch), *MODELS[name][1:])
            model = aar.train(corpus, args.output / name, text=text if text.exists() else None)
        test = read_corpus(folder / "test.tsv").utterances
        unlabelled = [(u.audio.resolve(), "", u.text) for u in test]
        with tempfile.TemporaryDirectory() as scratch:
            alone = aar.score(write_manifest(Path(scratch) / "test.tsv", unlabelled), model)
        for how, score in (("by speaker", aar.score(folder / "test.tsv", model)), ("alone", alone)):
            print(f"{name}, files {how}: WER {score.wer:.1%}, CER {score.cer:.1%}")


if __name__ == "__main__":
    main()
