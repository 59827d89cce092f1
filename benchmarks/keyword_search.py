"""Mean average precision of `aar search` on a test set, for known and unseen words.

    python benchmarks/keyword_search.py TEST.tsv MODEL TRAIN.tsv [--text FILE] [--preset PRESET]
        [--every N] [--hours H]

The queries are all the test set's words of five letters or more. One is known if TRAIN.tsv or the
text has it. A hit is right if its file has the word, and no better hit has claimed that use of it.
With --hours, the index is then copied to that size, and searches of it are timed.
"""

import argparse
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import msgspec
import numpy as np
import regex
from common import measure, row

import aar
from aar.corpus.corpus import read_corpus
from aar.files.audio import read_header
from aar.keywords.index import FOLDER_NAME
from aar.text.characters import as_written
from aar.text.normalise import normalise


def words_of(texts, rules):
    return [as_written(word) for text in texts for word in normalise(text, rules)]


def average_precision(paths, uses):
    left, found, total = Counter(uses), 0, 0.0
    for rank, path in enumerate(paths, 1):
        if left[path] > 0:
            left[path] -= 1
            found += 1
            total += found / rank
    return total / len(uses)


def link_files(utterances, folder):
    folder.mkdir(parents=True)
    paths = [folder / f"{n}{u.audio.suffix}" for n, u in enumerate(utterances)]
    for path, utterance in zip(paths, utterances, strict=True):
        path.symlink_to(utterance.audio.resolve())
    return paths


def copy_index(folder, utterances, copies):
    """As if the recordings were in that many more subfolders, and all had been indexed."""
    shards = list(folder.glob(f"{FOLDER_NAME}/*/*.npz"))
    for copy in range(copies):
        link_files(utterances, folder / str(copy))
        for shard in shards:
            arrays = dict(np.load(shard))
            stamps = msgspec.json.decode(arrays["stamps"].tobytes())
            moved = [[f"{copy}/{name}", *rest] for name, *rest in stamps]
            arrays["stamps"] = np.frombuffer(msgspec.json.encode(moved), np.uint8)
            np.savez(shard.with_stem(f"{shard.stem}-{copy}"), **arrays)


def time_searches(folder, utterances, queries, options, hours):
    own = sum(read_header(u.source)[0] for u in utterances) / 3600
    for wanted in (hours / 10, hours):
        with tempfile.TemporaryDirectory() as scratch:
            large = shutil.copytree(folder, Path(scratch, "large"), symlinks=True)
            copy_index(large, utterances, copies := max(round(wanted / own) - 1, 0))
            for count in (1, 10):
                cost = measure("search", large, *queries[:count], *options)
                row(f"{(copies + 1) * own:.1f} hours, {count} words", cost)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("test", "model", "train"):
        parser.add_argument(name)
    parser.add_argument("--text", type=Path)
    parser.add_argument("--preset")
    parser.add_argument("--every", type=int, default=1, help="use every Nth file")
    parser.add_argument("--hours", type=float)
    args = parser.parse_args()
    model, utterances = aar.load_model(args.model), read_corpus(args.test).utterances[:: args.every]
    texts = [utterance.text for utterance in read_corpus(args.train).utterances]
    texts += args.text.read_text("utf-8").splitlines() if args.text else []
    known = set(words_of(texts, model.rules))
    with tempfile.TemporaryDirectory() as scratch:
        folder, uses = Path(scratch, "test"), defaultdict(list)
        for path, utterance in zip(link_files(utterances, folder), utterances, strict=True):
            for word in words_of([utterance.text], model.rules):
                if len(regex.findall(r"[\p{L}\p{Mc}]", word)) >= 5:
                    uses[word].append(str(path))
        ranked = defaultdict(list)
        for hit in aar.search(folder, list(uses), model, preset=args.preset).hits:
            ranked[hit.query].append(hit.path)
        for name, is_known in (("Known", True), ("Unseen", False)):
            words = [word for word in uses if (word in known) == is_known]
            mean = np.mean([average_precision(ranked[word], uses[word]) for word in words])
            print(f"{name} words: {len(words)}, mean average precision {mean:.3f}", flush=True)
        if args.hours:
            options = ["--model", args.model, *(["--preset", args.preset] if args.preset else [])]
            time_searches(folder, utterances, list(uses), options, args.hours)


if __name__ == "__main__":
    main()
