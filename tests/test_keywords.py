"""Keyword search: its kernels against brute force, its index, and the command."""

import itertools
import json
import os
import shutil

import numpy as np
import pytest
import soundfile
from toy_speech import RATE, say

import aar
from aar.keywords import index, matching
from aar.recognition.recognizer import Recognizer

SAID = {
    "a.wav": ["tiku", "solate", "mu", "kimo"],
    "b/<i>.wav": ["mosa", "tiku", "sama", "lika"],
    "c.flac": ["kume", "likame", "ta", "solate"],  # no text has "likame"
}


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "archive/b").mkdir(parents=True)
    for name, words in SAID.items():
        soundfile.write(tmp_path / "archive" / name, say(words, 11)[0], RATE)
    return tmp_path / "archive"


@pytest.fixture
def indexed(monkeypatch):
    """The names of the recordings that get recognized."""
    names, decode_all = [], Recognizer.decode_all

    def noting(self, sources):
        names.extend(source.name for source in sources)
        return decode_all(self, sources)

    monkeypatch.setattr(Recognizer, "decode_all", noting)
    return names


def edit_cost(query, labels, substitutions, gaps):
    if not len(query) or not len(labels):
        return gaps[list(query)].sum() + gaps[list(labels)].sum()
    return min(
        substitutions[query[0], labels[0]] + edit_cost(query[1:], labels[1:], substitutions, gaps),
        gaps[query[0]] + edit_cost(query[1:], labels, substitutions, gaps),
        gaps[labels[0]] + edit_cost(query, labels[1:], substitutions, gaps),
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_lattice_match_equals_brute_force(seed):
    random, boundary = np.random.default_rng(seed), 3
    words = [[0, 1, 3], [2], [1, 3], [2, 0], [3]]
    arcs = sorted((a, b, int(random.integers(5))) for a in range(3) for b in range(a + 1, 4))
    ending = {b: words[word][-1] for _, b, word in arcs}  # arcs that meet end alike
    arcs = [arc for arc in arcs if (words[arc[2]][-1] == boundary) == (ending[arc[1]] == boundary)]
    entry, onward = random.integers(100, size=4), random.integers(100, size=len(arcs))
    substitutions = random.integers(100, 300, (4, 4)) * (1 - np.eye(4, dtype=int))
    gaps, query = random.integers(100, 300, 4), [3, *random.integers(3, size=2), 3]

    def paths(node):
        for number, (source, target, _) in enumerate(arcs):
            if source == node:
                yield [number]
                yield from ([number, *rest] for rest in paths(target))

    expected = np.full(len(arcs), np.inf)
    for node in range(3):
        for path in paths(node):
            spelled = [words[arcs[number][2]] for number in path]
            labels = [ending.get(node, boundary), *itertools.chain(*spelled)]
            for first in range(1, 1 + len(spelled[0])):
                opening = 0 if labels[first - 1] == boundary else gaps[boundary]
                for last in range(max(len(labels) - len(spelled[-1]), first), len(labels)):
                    edits = edit_cost(query[1:], labels[first : last + 1], substitutions, gaps)
                    cost = entry[node] + onward[path].sum() + opening + edits
                    expected[path[-1]] = min(expected[path[-1]], cost)
    starts, labels = np.cumsum([0, *map(len, words)]), np.concatenate(words)
    columns = np.array(arcs, np.int32).T.copy()
    entry, onward, substitutions, gaps = (c << 32 for c in (entry, onward, substitutions, gaps))
    arrays = (entry, onward, starts, labels, substitutions, gaps)
    assert (matching._match(np.array(query), *columns, *arrays) >> 32).tolist() == expected.tolist()


@pytest.mark.parametrize("labels", [[1, 2], [2, 2], [1]])
def test_the_ctc_cost_equals_brute_force(labels):
    ctc = np.random.default_rng(0).integers(200, size=(7, 3), dtype=np.uint8)
    expected = min(
        sum(int(ctc[first + output, label]) for output, label in enumerate(path))
        for first, last in itertools.combinations(range(1, 7), 2)
        for path in itertools.product(range(3), repeat=last - first)
        if [label for label, _ in itertools.groupby(path) if label] == labels
    )
    assert matching._ctc_costs(np.array(labels), ctc, np.array([1]), np.array([6])) == [expected]


def test_words_phrases_and_unseen_words_are_found_at_their_times(archive, model_path, cli):
    queries = ["Solate", "tiku sama", "likame"]
    page = archive.parent / "hits.html"
    run = cli("search", archive, *queries, "-m", model_path, "--json", "--report", page)
    hits = [json.loads(line) for line in run.out.splitlines()]
    assert run.status == 0 and list(hits[0]) == ["query", "path", "start", "end", "score"]
    wanted = {"Solate": {("a.wav", 1, 1), ("c.flac", 3, 3)}, "tiku sama": {("b/<i>.wav", 1, 2)}}
    for query, places in (wanted | {"likame": {("c.flac", 1, 1)}}).items():
        own = [hit for hit in hits if hit["query"] == query]
        assert [hit["score"] for hit in own] == sorted((hit["score"] for hit in own), reverse=True)
        for name, first, last in places:
            (hit,) = (hit for hit in own[: len(places)] if hit["path"] == str(archive / name))
            times = say(SAID[name], 11)[1]
            assert hit["start"] == pytest.approx(times[first][0], abs=0.15)
            assert hit["end"] == pytest.approx(times[last][1], abs=0.15)
    text = page.read_text()
    assert text.count("<audio") == len(hits) and "<i>" not in text


def test_only_what_changed_is_indexed_again(archive, model, indexed):
    first = aar.search(archive, "solate", model)
    moved = shutil.move(archive, archive.with_name("moved"))
    assert [h.score for h in aar.search(moved, "solate", model).hits] == [
        h.score for h in first.hits
    ]
    assert len(indexed) == 3
    soundfile.write(moved / "a.wav", say(["mu", "kimo", "tesomi"], 11)[0], RATE)
    (moved / "c.flac").unlink()
    found = aar.search(moved, ["solate", "tesomi"], model)
    assert indexed[3:] == ["a.wav"]
    assert [(hit.query, hit.path) for hit in found.hits if hit.score > 0.6] == [
        ("tesomi", str(moved / "a.wav"))
    ]
    aar.search(moved, "solate", model, config={"search": {"beam": 11}})
    assert len(indexed) == 6  # other settings give other lattices


def test_an_interrupted_run_resumes_and_damage_is_mended(archive, model, indexed, monkeypatch):
    decode_all = Recognizer.decode_all

    def interrupted(self, sources):
        yield next(decode_all(self, sources))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Recognizer, "decode_all", interrupted)
        aar.search(archive, "mu", model)
    whole = aar.search(archive, "mu", model)
    assert indexed[3:] == ["<i>.wav", "c.flac"]
    for shard in archive.glob(f"{index.FOLDER_NAME}/*/*.npz"):
        os.truncate(shard, 100)
    assert aar.search(archive, "mu", model) == whole


def test_bad_files_and_queries_are_named_and_stop_nothing(archive, model_path, cli):
    (archive / "bad.wav").write_text("not audio")
    soundfile.write(archive / "silent.wav", np.zeros(RATE), RATE)
    run = cli("search", archive, "வணக்கம்", "kimo", "-m", model_path)
    assert run.status == 1 and "bad.wav" in run.err and "cannot be spelled" in run.err
    assert run.out.startswith(f"kimo\t{archive / 'a.wav'}\t")
    assert "not a folder" in cli("search", archive / "a.wav", "mu", "-m", model_path).err
