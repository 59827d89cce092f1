import json
import random
import re
import shutil
import subprocess
from dataclasses import astuple

import pytest

import aar
from aar.text.edits import Edits, character_edits, word_edits


def score_texts(folder, ref, hyp, suffix=".txt"):
    for name, text in (("ref", ref), ("hyp", hyp)):
        (folder / f"{name}{suffix}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return aar.score(ref=folder / f"ref{suffix}", hyp=folder / f"hyp{suffix}")


@pytest.mark.parametrize(
    ("reference", "hypothesis", "edits"),
    [
        (list("abc"), "a x c d", Edits(3, 1, 0, 1)),
        (list("ab"), "b c", Edits(2, 0, 1, 1)),  # 3 + 3 beats two substitutions at 4
        ([], "a b", Edits(0, 0, 0, 2)),
        (["a", [[], ["the"]], "b"], "a b", Edits(2, 0, 0, 0)),
        (["a", [["x"], ["y", "z"]]], "a y z", Edits(3, 0, 0, 0)),
    ],
)
def test_word_edits(reference, hypothesis, edits):
    assert word_edits(reference, hypothesis.split()) == edits


def test_character_edits_count_marks_and_spaces():
    assert character_edits(["கால்", "அ"], ["கோல்அ"]) == Edits(6, 1, 1, 0)


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sclite")
@pytest.mark.parametrize("choices", [[], ["{ a / b }", "{ a b / d }"], ["{ @ / c }"]])
def test_counts_equal_sclite_on_random_sentences(tmp_path, choices):
    chance = random.Random(0)

    def lines(tokens):
        return "".join(
            f"{' '.join(chance.choices(tokens, k=chance.randint(0, 9)))} (s-{n})\n"
            for n in range(400)
        )

    score = score_texts(tmp_path, lines([*"aabbccddeeff", *choices]), lines("abcdef"), ".trn")
    command = [
        "sctk",
        "sclite",
        "-r",
        "ref.trn",
        "-h",
        "hyp.trn",
        "-i",
        "spu_id",
        "-o",
        "pra",
        "stdout",
    ]
    report = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout
    theirs = [tuple(map(int, row)) for row in re.findall(r"#I\) \d+ (\d+) (\d+) (\d+)", report)]
    ours = [astuple(u.word_edits)[1:] for u in score.utterances]
    if any("@" in choice for choice in choices):  # there, rounding breaks some of sclite's ties
        ours, theirs = ([4 * s + 3 * (d + i) for s, d, i in rows] for rows in (ours, theirs))
    assert ours == theirs


@pytest.mark.parametrize(
    "ref",
    [
        "கால் two (a-1)\nthree (B-2)\n",
        "\ufeff;; a comment\r\nகால்,\u00a0Two. (A-1)\r\n\r\nTHREE (b-2)",
        "b-2 three\na-1 கால் two\n",
        "a-1\tகால் two\rb-2\tthree\r",
        "a-1 கால் two\nb-2 three\n".encode("utf-16"),
        "path\tspeaker\ttext\na-1\ta\tகால் two\nb-2\tb\tthree\n",
        'My test set\n\nID;Speaker;Text\na-1;a;"கால்; two"\n;;\nb-2;b;three\n',
    ],
)
def test_every_form_of_reference_scores_alike(tmp_path, ref):
    score = score_texts(tmp_path, ref, "a-1 கோல் two\nb-2 three\n")
    assert score.word_edits == Edits(3, 1, 0, 0)
    assert {name: own.wer for name, own in score.speakers.items()} == {"a": 0.5, "b": 0}


def test_empty_references_have_no_rate(tmp_path, cli):
    assert score_texts(tmp_path, "a\nb\n", "a\nb one two\n").word_edits == Edits(0, 0, 0, 2)
    files = "--ref", tmp_path / "ref.txt", "--hyp", tmp_path / "hyp.txt"
    assert "undefined" in cli("score", *files).out
    assert json.loads(cli("score", *files, "--json").out)["wer"] is None


def test_a_missing_hypothesis_is_named_and_counts_as_deleted(tmp_path, capsys):
    assert score_texts(tmp_path, "a one\nb two three\n", "a one\n").deletions == 2
    assert "`b`" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("ref", "hyp", "message"),
    [
        ("a one\n", "a one\nb two\n", "`b` is not in"),
        ("a one\nA two\n", "a one\n", "lines 1 and 2"),
        ("one (a)\ntwo (b)\nthree\n", "a one\n", "line 3 does not end in an id"),
        ("{ one / two (a)\n", "a one\n", "braces"),
        ("a one\nb café\n".encode("latin-1"), "a one\n", "line 2 is not UTF-8"),
        ("\n", "a one\n", "no utterances"),
    ],
)
def test_faulty_files_are_refused_with_the_cause(tmp_path, ref, hyp, message):
    with pytest.raises(aar.AarError, match=message):
        score_texts(tmp_path, ref, hyp)
