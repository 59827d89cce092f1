"""Make a small synthetic Tamil corpus, train on it, recognize a file and score a test set.

    python recipes/synthetic_tamil.py [FOLDER]

The speech comes from espeak-ng and the sentences from a toy grammar, so the error rate shows that
the tools work and says nothing about real speech. With FOLDER, the corpus and model are kept.
"""

import argparse
import itertools
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from espeak import speak_all, write_manifest

WHEN = ["இன்று", "நேற்று", "காலையில்", "மாலையில்", "இரவில்", "திங்களன்று", "வெள்ளியன்று", "மறுபடியும்"]
WHERE = [
    "சென்னையில்",
    "மதுரையில்",
    "கோவையில்",
    "திருச்சியில்",
    "சேலத்தில்",
    "நெல்லையில்",
    "வேலூரில்",
    "தஞ்சையில்",
]
WHO = ["அமைச்சர்", "ஆசிரியர்", "மருத்துவர்", "விவசாயி", "தலைவர்", "மாணவர்", "கவிஞர்", "பாடகர்"]
WHAT = ["பள்ளியை", "நூலகத்தை", "பாலத்தை", "கோயிலை", "சந்தையை", "பூங்காவை", "வீட்டை", "அணையை"]
DID = ["பார்த்தார்", "திறந்தார்", "பாராட்டினார்", "கட்டினார்", "அடைந்தார்", "தேடினார்"]
TRAINING_VOICES = ["m1", "m2", "m3", "m4", "m6", "f1", "f2", "f4"]
TEST_VOICES = ["m7", "f3"]


def aar(*arguments):
    print("\n$ aar", *arguments, flush=True)
    if status := subprocess.run([sys.executable, "-m", "aar", *arguments]).returncode:
        sys.exit(status)


def run(folder):
    every = [" ".join(words) for words in itertools.product(WHEN, WHERE, WHO, WHAT, DID)]
    sentences = random.Random(0).sample(every, 280)
    print(f"Making {len(sentences)} sentences of synthetic Tamil speech in {folder}", flush=True)
    training = speak_all(sentences[:240], folder / "train", "ta", TRAINING_VOICES)
    test = speak_all(sentences[240:], folder / "test", "ta", TEST_VOICES)
    # The test voices are as clean as these, so copies with noise would only double the wait.
    (settings := folder / "clean.yaml").write_text("training: {degraded_copies: 0}\n")
    manifest = write_manifest(folder / "train.tsv", training)
    aar("train", manifest, "-o", folder / "model", "--config", settings)
    aar("recognize", test[0][0], "--model", folder / "model")
    print(test[0][2], "(what was said)")
    aar("score", write_manifest(folder / "test.tsv", test), "--model", folder / "model")
    print("\nThis speech is synthetic: the figures say nothing about real speech.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    if folder and folder.exists() and any(folder.iterdir()):
        sys.exit(f"error: {folder}: the folder is not empty; choose a new one")
    with tempfile.TemporaryDirectory(prefix="aar-demo-") as scratch:
        run(folder or Path(scratch))


if __name__ == "__main__":
    main()
