"""From a downloaded, unpacked Tamil corpus to a scored model.

    python recipes/tamil_corpus.py FOLDER WORK [--text FILE] [--preset accurate]

FOLDER is one of these, or a folder above it:
  OpenSLR 65    line_index*.tsv and the WAV files. A tenth of the speakers become the test set.
  OpenSLR 127   train/ and test/, each with audio_files/ and trans_files/
  Common Voice  train.tsv, test.tsv and clips/

WORK gets the manifests, the model and a report. The recipe has been run on tiny synthetic corpora
in these layouts, and never on the full downloads.
"""

import argparse
import sys
from pathlib import Path

from espeak import write_manifest

import aar
from aar.commands.main import main as run
from aar.corpus.corpus import read_corpus
from aar.corpus.manifests import read_manifests
from aar.files.text import read_text


def rows_of(corpus):
    for fault in corpus.faults:
        print(f"warning: {fault} (left out)", file=sys.stderr)
    return [(u.audio.resolve(), u.speaker, " ".join(u.text.split())) for u in corpus.utterances]


def openslr_65(indexes):
    """The indexes come twice, beside the archives and inside them."""
    rows = sorted({row for row in rows_of(read_manifests(indexes)) if row[0].is_file()})
    tested = sorted({speaker for _, speaker, _ in rows})[1::10]
    test = [row for row in rows if row[1] in tested]
    prompts = {text for _, _, text in test}  # several speakers read each one
    return [row for row in rows if row[2] not in prompts], test


def openslr_127(part):
    """A file is named by its collection, its speaker and its number."""
    rows = []
    for audio in sorted((part / "audio_files").glob("*.wav")):
        try:
            text = read_text(part / "trans_files" / f"{audio.stem}.txt")
            rows.append((audio.resolve(), audio.stem.rpartition("_")[0], " ".join(text.split())))
        except aar.AarError as error:
            print(f"warning: {error} (left out)", file=sys.stderr)
    return rows


def split(folder):
    """Rows to train on, and rows to test on."""
    if found := next(folder.rglob("train/trans_files"), None):
        return [openslr_127(found.parents[1] / part) for part in ("train", "test")]
    if found := next(folder.rglob("clips"), None):
        return [rows_of(read_corpus(found.parent, part)) for part in ("train", "test")]
    if indexes := sorted(folder.rglob("line_index*.tsv")):
        return openslr_65(indexes)
    raise aar.AarError(f"{folder}: not OpenSLR 65, OpenSLR 127 or Common Voice; unpack one there")


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    args, for_training = parser.parse_known_args(arguments)
    manifests, model = [args.work / "train.tsv", args.work / "test.tsv"], args.work / "model"
    try:
        resuming = (args.work / "model.unfinished").exists()
        if not resuming and args.work.exists() and any(args.work.iterdir()):
            raise aar.AarError(f"{args.work}: the folder is not empty; choose a new one")
        parts = split(args.folder)
        args.work.mkdir(parents=True, exist_ok=True)
    except (aar.AarError, OSError) as error:
        sys.exit(f"error: {error}")
    train, test = map(str, map(write_manifest, manifests, parts, strict=True))
    return run(["train", train, "-o", str(model), "--language", "ta", *for_training]) or run(
        ["score", test, "--model", str(model), "--report", str(args.work / "errors.html")]
    )


if __name__ == "__main__":
    sys.exit(main())
