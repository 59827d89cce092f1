import json
import random
import re
import shutil
import subprocess
import tracemalloc
from dataclasses import astuple, replace
from itertools import product

import numpy as np
import pytest
import soundfile
from conftest import SAID
from praatio.textgrid import IntervalTier, Textgrid
from toy_speech import RATE, say

import aar
from aar.evaluation.confusions import count_confusions
from aar.evaluation.edit_distance import Edits, character_edits, pair_words, word_edits
from aar.text.g2p_rules import choose_rules


def score_texts(folder, ref, hyp, suffix=".txt", **options):
    for name, text in (("ref", ref), ("hyp", hyp)):
        (folder / f"{name}{suffix}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return aar.score(ref=folder / f"ref{suffix}", hyp=folder / f"hyp{suffix}", **options)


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


def cost(counts):
    return 4 * counts.substitutions + 3 * (counts.deletions + counts.insertions)


def test_the_alignment_is_the_cheapest_however_little_of_the_table_is_kept(monkeypatch):
    def cheapest(reference, hypothesis):
        row = [3 * column for column in range(len(hypothesis) + 1)]
        for word in reference:
            above, row = row, [row[0] + 3]
            for at, other in enumerate(hypothesis):
                row.append(min(above[at] + 4 * (word != other), above[at + 1] + 3, row[at] + 3))
        return row[-1]

    rng = random.Random(0)
    for _ in range(60):
        reference = rng.choices("abcd", k=rng.randint(0, 25))
        for runs in ([["a"], ["b"]], [[], ["c"]], [list("abcab"), ["d"]]):
            reference.insert(rng.randint(0, len(reference)), runs)
        hypothesis = rng.choices("abcd", k=rng.randint(0, 30))
        pairs = pair_words(reference, hypothesis)
        ways = product(*([[item]] if isinstance(item, str) else item for item in reference))
        ways = [[word for run in way for word in run] for way in ways]
        assert [a for a, _ in pairs if a] in ways and [b for _, b in pairs if b] == hypothesis
        lowest = min(cheapest(way, hypothesis) for way in ways)
        assert cost(word_edits(reference, hypothesis)) == lowest
        with monkeypatch.context() as patch:
            patch.setattr("aar.evaluation.edit_distance._MOST_CELLS", 8)
            patch.setattr("aar.evaluation.edit_distance._CHECKPOINTS", 3)
            assert pair_words(reference, hypothesis) == pairs


def test_a_long_utterance_with_many_choices_needs_little_memory():
    rng = random.Random(0)
    hypothesis = [f"w{rng.randrange(500)}" for _ in range(10_000)]
    reference = [[["x"], [word]] if at % 5 else "y" for at, word in enumerate(hypothesis)]
    word_edits(reference[:9], hypothesis[:9])  # compiles
    tracemalloc.start()
    counts = word_edits(reference, hypothesis)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == Edits(10_000, 2000, 0, 0)
    assert peak < 20e6  # a byte for each cell of the table would be 100 MB


def test_an_utterance_past_the_limit_is_refused(tmp_path):
    with pytest.raises(aar.AarError, match=r"hyp\.txt: line 1 has over 200,000 words"):
        score_texts(tmp_path, "u a", "u" + " a" * 200_001)


def test_the_page_shows_the_errors_that_the_totals_count(tmp_path):
    score = score_texts(tmp_path, "u a b\n", "u b c\n")
    aar.score_report(score, tmp_path / "page.html")
    shown = re.findall(r'class="pair (\w+)"', (tmp_path / "page.html").read_text())
    assert shown == ["deleted", "inserted"]
    assert pair_words(["a", "b"], ["b", "c"]) == [("a", ""), ("b", "b"), ("", "c")]


def test_character_edits_count_marks_and_spaces():
    assert character_edits(["கால்", "அ"], ["கோல்அ"]) == Edits(6, 1, 1, 0)


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sclite")
@pytest.mark.parametrize("choices", [[], ["{ a / b }", "{ a b / d }"], ["{ @ / c }"]])
def test_counts_equal_sclite_on_random_sentences(tmp_path, choices):
    rng = random.Random(0)

    def lines(tokens):
        return "".join(
            f"{' '.join(rng.choices(tokens, k=rng.randint(0, 9)))} (s-{n})\n" for n in range(400)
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
        "id text\nb-2 three\na-1 கால் two\n",
        "a-1\tகால் two\rb-2\tthree\r",
        "a-1 கால் two\nb-2 three\n".encode("utf-16"),
        "path\tspeaker\ttext\na-1\ta\tகால் two\nb-2\tb\tthree\n",
        'My test set\n\nID;Speaker;Text\na-1;a;"கால்; two"\n;;\nb-2;b;three\n',
    ],
)
def test_every_form_of_reference_scores_alike(tmp_path, ref):
    score = score_texts(tmp_path, ref, "a-1 கோல் two\nb-2 three\n")
    assert score.word_edits == Edits(3, 1, 0, 0)
    assert {name: subtotal.wer for name, subtotal in score.speakers.items()} == {"a": 0.5, "b": 0}


@pytest.mark.parametrize(
    ("ref", "hyp", "words"),
    [
        ("u one [door slams] two <unk> {noise} {n/a}", "u <s> one two !SIL </s>", 2),
        ("<s> one {noise} two </s> (u)", "one [laughter] two {cough} (u)", 2),
        ("one { {noise} / x } { <s> two </s> / y } [n/a] (u)", "one two (u)", 2),
        ("one (uh) { two / @ } [laughs (loudly) here] (u)", "one @ (u)", 1),
        ("one (uh) {two/too} (u)", "one uh too (u)", 3),
        ("id,text\nu,one { two / too } (three)", "u one too three", 3),
        ("e\u0301 one", "É one", 1),
    ],
)
def test_notes_are_no_words_and_any_choice_is_right(tmp_path, ref, hyp, words):
    assert score_texts(tmp_path, ref, hyp).word_edits == Edits(words, 0, 0, 0)


@pytest.mark.parametrize(
    ("ref", "hyp", "language", "errors"),
    [
        ("u ma˥ lo˧ pʰa ti55", "u ma˩ lo˧ pha ti35", None, 3),
        ("{ ta:mi / lo:ke } { su: / su:pa } (u)", "ta:mi su (u)", None, 1),
        ("u IRMAK İki", "u ırmak iki", "tr", 0),
        ("u IRMAK", "u ırmak", None, 1),
        ("u 1 2 3", "u 1 2 4", None, 1),
    ],
)
def test_both_sides_follow_the_languages_spelling(tmp_path, ref, hyp, language, errors):
    counts = score_texts(tmp_path, ref, hyp, language=language).word_edits
    assert counts.errors == counts.substitutions == errors


def test_a_rules_file_or_a_named_model_says_what_is_a_letter(tmp_path, cli, model):
    rules = tmp_path / "rules.yaml"
    rules.write_text('name: Long\nscript: Latin\nletters: {"a:": aa}\nvowels: [aa]\n')
    assert score_texts(tmp_path, "u ta: mi", "u ta mi").wer == 0
    files = "--ref", tmp_path / "ref.txt", "--hyp", tmp_path / "hyp.txt", "--json"
    assert json.loads(cli("score", *files, "--language", rules).out)["wer"] == 0.5
    ruled = replace(model, rules=choose_rules("Latin", str(rules)))
    assert score_texts(tmp_path, "u ta: mi", "u ta mi", model=ruled).wer == 0.5


def test_a_corpus_is_scored_on_the_tier_and_channel_asked_for(tmp_path, cli, model_path):
    speakers = [say(SAID, 3)[0], say(SAID[::-1], 4)[0]]
    length = max(map(len, speakers))
    channels = np.column_stack([np.pad(audio, (0, length - len(audio))) for audio in speakers])
    soundfile.write(tmp_path / "talk.wav", channels, RATE)
    grid, seconds = Textgrid(), length / RATE
    for name, words in (("left", SAID), ("right", ["[cough]", *SAID[::-1]])):
        grid.addTier(IntervalTier(name, [(0, seconds, " ".join(words))], 0, seconds))
    grid.save(str(tmp_path / "talk.TextGrid"), "long_textgrid", True)
    options = "score", tmp_path, "--model", model_path, "--json", "--tier", "right", "--channel"
    right, wrong = cli(*options, 2), cli(*options, 1)
    assert json.loads(right.out)["words"] == 4 and "left" in right.err
    assert json.loads(right.out)["wer"] == 0 < json.loads(wrong.out)["wer"]


def test_one_table_can_hold_both_sides(tmp_path):
    table = "id,hypothesis,reference\na,one too,one two three\n"
    assert score_texts(tmp_path, table, table).word_edits == Edits(3, 1, 1, 0)


def test_a_speaker_is_one_in_any_case_or_unicode_form(tmp_path):
    table = "id,speaker,text\na,Zoé,one\nb,ZOE\u0301,two\n"
    assert list(score_texts(tmp_path, table, table).speakers) == ["Zoé"]


def test_a_speakers_name_keeps_to_its_row(tmp_path, cli):
    table = 'id,speaker,text\na,"x\nall 9 0 0 0",one\nb,all,two\nc,y\u2028z\x1b[2K,three\n'
    (tmp_path / "list.csv").write_text(table, encoding="utf-8")
    out = cli("score", "--ref", tmp_path / "list.csv", "--hyp", tmp_path / "list.csv").out
    assert [row.split()[0] for row in out.splitlines()] == ["speaker", "`all`", "x", "y", "all"]
    assert "\x1b" not in out


def test_empty_references_have_no_rate(tmp_path, cli):
    assert score_texts(tmp_path, "a\nb\n", "a\nb one two\n").word_edits == Edits(0, 0, 0, 2)
    files = "--ref", tmp_path / "ref.txt", "--hyp", tmp_path / "hyp.txt"
    run = cli("score", *files)
    assert "undefined" in run.out and "ref.txt: no line has words" in run.err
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
        ("id\na\nb\n", "a one\n", "line 1 has no text column"),
        ("My test set\n\nID;Gloss\na;one\n", "a one\n", "line 3 has no text column"),
        ("speaker\tpath\nx\ta\n", "a one\n", "line 1 has no text column"),
        ("text\none\ntwo\n", "a one\n", "line 1 has no id column"),
        ("a,one\nb,two three\n", "a,one\n", "no known header"),
        ('{"id": "a", "text": "one"}\n', "a one\n", "JSON"),
        ("id,text\n,one\n", "a one\n", "line 2 has no id"),
        ("\n", "a one\n", "no utterances"),
    ],
)
def test_faulty_files_are_refused_with_the_cause(tmp_path, ref, hyp, message):
    with pytest.raises(aar.AarError, match=message):
        score_texts(tmp_path, ref, hyp)


def test_letters_and_tones_are_counted_apart(tmp_path):
    counted = count_confusions([("bána ekó", "bana ego"), ("mώ", "mώa")])
    wrong = {pair: count for pair, count in counted.letters.items() if pair[0] != pair[1]}
    assert wrong == {("k", "g"): 1, ("", "a"): 1}
    assert (counted.marks["\u0301", ""], counted.marks["\u0301", "\u0301"]) == (2, 1)
    (tmp_path / "ref").write_text("1 bána ekó\n", "utf-8")
    (tmp_path / "hyp").write_text("1 bana ego\n", "utf-8")
    aar.score_report(aar.score(ref=tmp_path / "ref", hyp=tmp_path / "hyp"), tmp_path / "page")
    page = (tmp_path / "page").read_text("utf-8")
    assert "Confused letters" in page and '◌\u0301</td><td dir="auto">(none)' in page
