"""Long recordings: following a script, training from nothing, and resuming. Synthetic speech."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from itertools import combinations, pairwise

import numpy as np
import pytest
import soundfile
from conftest import BRIEF, NO_COPIES, SAID
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid
from toy_speech import RATE, WORDS, say

import aar
from aar.acoustic.topology import SILENCE_STATES, Topology
from aar.decoding.long_alignment import ScoreBlock, _heaviest_increasing, align_long
from aar.decoding.word_hmms import build_word_hmms
from aar.text.written import WrittenText

UNSCRIPTED, UNREAD = {7, 22}, {13, 30}


def bulletin(speaker, count=40, flawed=True):
    """Samples, text, the true times of the text's words (None if unread), and unscripted spans."""
    random, parts, lines, times, extra = np.random.default_rng(speaker), [], [], [], []
    for number in range(count):
        words = random.choice(WORDS, random.integers(4, 9)).tolist()
        samples, own = say(words, speaker, number)
        start = sum(map(len, parts)) / RATE
        if flawed and number in UNSCRIPTED:
            extra.append((start + own[0][0], start + own[-1][1]))
        else:
            lines.append(" ".join(words).capitalize() + ".")
            times += [None if flawed and number in UNREAD else start + a for a, _ in own]
        parts += [] if flawed and number in UNREAD else [samples]
    return np.concatenate(parts), "\n".join(lines), times, extra


def overlapped(span, doubts):
    return sum(max(0, min(span[1], end) - max(span[0], start)) for start, end in doubts) / (
        span[1] - span[0]
    )


def test_a_script_keeps_what_was_written():
    script = WrittenText.parse("— \"Well-known,\" he said. 'Yes' !\r\n25 ሰላም፡ዓለም")
    assert script.written == ['— "Well-known,"', "he", "said.", "'Yes' !", "25", "ሰላም፡", "ዓለም"]
    assert script.sentences() == [["well", "known", "he", "said"], ["yes"], ["25", "ሰላም", "ዓለም"]]
    assert script.quote(1, 3) == '— "Well-known," he'


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 9)), max_size=7))
def test_the_kept_placements_are_the_best_rising_ones(entries):
    words, worth = np.array(entries, np.int64).reshape(-1, 2).T
    choices = (list(c) for n in range(len(words) + 1) for c in combinations(range(len(words)), n))
    best = max(worth[c].sum() for c in choices if (np.diff(words[c]) > 0).all())
    kept = _heaviest_increasing(words.copy(), worth.astype(float), 6)[::-1]
    assert worth[kept].sum() == best and (np.diff(words[kept]) > 0).all()


def test_aligning_a_flawed_bulletin_times_the_rest_and_marks_the_flaws(model):
    samples, text, times, extra = bulletin(9, 60)
    found = aar.align(samples, model=model, rate=RATE, transcript=text)
    assert len(samples) > 150 * RATE and [word.word for word in found.words] == text.split()
    pairs = list(zip(found.words, times, strict=True))
    assert np.mean([abs(word.start - time) < 0.08 for word, time in pairs if time]) > 0.97
    assert np.mean([word.doubtful for word, time in pairs if time]) < 0.04
    assert (
        np.mean([word.doubtful and word.confidence < 0.5 for word, time in pairs if not time]) > 0.7
    )
    assert all(overlapped(span, [(d.start, d.end) for d in found.doubtful]) > 0.5 for span in extra)


def test_the_place_is_found_again_after_a_long_interview_and_a_long_cut(model):
    (first, first_text, _, _), (last, last_text, times, _) = (
        bulletin(n, 15, False) for n in (1, 2)
    )
    interview, unread = bulletin(3, 50, False)[0], bulletin(4, 150, False)[1]
    text = "\n".join([first_text, unread, last_text])
    found = aar.align(
        np.concatenate([first, interview, last]), model=model, rate=RATE, transcript=text
    )
    starts = np.array([word.start for word in found.words[-len(times) :]])
    assert np.mean(abs(starts - times - (len(first) + len(interview)) / RATE) < 0.08) > 0.9


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([*WORDS, "25", "ta-mu", "«Zed»"]), max_size=9), st.integers(0, 50_000)
)
def test_any_text_gets_ordered_times_inside_the_audio(model, tokens, length):
    found = aar.align(
        say(SAID)[0][:length], model=model, rate=RATE, transcript=" ".join(["mu", *tokens])
    )
    edges = [
        0,
        *(time for word in found.words for time in (word.start, word.end)),
        length / RATE + 1e-3,
    ]
    assert [word.word for word in found.words] == ["mu", *tokens]
    assert all(a <= b for a, b in pairwise(edges))


def test_a_click_in_a_pause_draws_no_word_to_it(model):
    lexicon = model.lexicon.for_words(["mu", "ta"], model.syllabifier)
    topology, words = Topology(lexicon, model.config.units), lexicon.encode(["mu", "ta"])
    models = build_word_hmms(topology, model.acoustics.tree, model.acoustics.self_loops)
    first, second = (
        models.state[models.word_rows[models.word_starts[w] : models.word_starts[w + 1]]].repeat(3)
        for w in words
    )
    pause = np.repeat([0, 1, 2, 0, 1, 2], 30)  # as where two recordings are joined
    scores = np.full((len(first) + len(pause) + len(second), models.state.max() + 99), -20.0, "f4")
    scores[np.arange(len(scores)), np.concatenate([first, pause, second])] = 0
    speech = np.repeat([True, False, True], [len(first), len(pause), len(second)])
    scores[~speech, SILENCE_STATES:] = -15
    before, after = align_long(models, words, [ScoreBlock(scores, speech)], 0.45)
    assert before.end <= len(first) + 3 and after.start >= len(first) + len(pause) - 3


def test_a_numeral_gets_its_own_span(model):
    samples, times = say(["sama", "lemusiko", "tiku"], 9)
    words = aar.align(samples, model=model, rate=RATE, transcript="sama 25 tiku").words
    np.testing.assert_allclose([(word.start, word.end) for word in words], times, atol=0.1)


def test_align_writes_the_users_text_as_text(cli, model_path, wav, tmp_path):
    (tmp_path / "said.txt").write_text('"Tiku" <sama> mu --> solate & kimo tesomi')

    def run(form):
        return cli("align", wav, tmp_path / "said.txt", "--model", model_path, "--format", form)

    found = json.loads(run("json").out)
    assert [word["doubtful"] for word in found["words"]] == [False] * 4 + [True] * 2
    assert [(d["reason"], d["text"]) for d in found["doubtful"]] == [
        ("text not heard", "kimo tesomi")
    ]
    assert "kimo tesomi" in run("txt").err and run("txt").out.split("\n")[0].endswith('\t"Tiku"')
    assert "&lt;sama&gt; mu --&gt; solate &amp;" in run("vtt").out
    assert run("srt").out.count("-->") == 1 and "<sama" not in run("srt").out
    (tmp_path / "grid").write_text(run("textgrid").out)
    grid = textgrid.openTextgrid(tmp_path / "grid", includeEmptyIntervals=False)
    assert (
        grid.getTier("words").entries[0].label == '"Tiku"'
        and len(grid.getTier("doubtful").entries) == 1
    )


@pytest.fixture(scope="module")
def bulletins(tmp_path_factory):
    folder, extras = tmp_path_factory.mktemp("bulletins"), {}
    for speaker in range(3):
        samples, text, _, extras[f"={speaker}.flac"] = bulletin(speaker)
        soundfile.write(folder / f"={speaker}.flac", samples, RATE)
        (folder / f"={speaker}.txt").write_text(text)
    return folder, extras


@pytest.fixture(scope="module")
def unbroken_run(bulletins, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken") / "model"
    aar.train(bulletins[0], folder, config=NO_COPIES)
    return folder


def test_training_from_flawed_bulletins_recognizes_and_lists_the_flaws(
    bulletins, unbroken_run, test_corpus
):
    assert aar.score(test_corpus, unbroken_run).wer < 0.1
    with open(f"{unbroken_run}.left-out.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for name, spans in bulletins[1].items():
        listed = [
            (float(row["start"]), float(row["end"])) for row in rows if row["path"] == "'" + name
        ]
        assert all(overlapped(span, listed) > 0.5 for span in spans)
    assert sorted(os.listdir(unbroken_run.parent)) == ["model", "model.left-out.tsv"]
    assert sorted(path.suffix for path in unbroken_run.iterdir()) == [".npz", ".yaml"]


def test_a_long_recording_is_scored(model, tmp_path):
    samples, text, _, _ = bulletin(9, 50, flawed=False)
    soundfile.write(tmp_path / "long.wav", samples, RATE)
    (tmp_path / "long.txt").write_text(text)
    score = aar.score(tmp_path, model)
    assert score.words == len(text.split()) and score.wer < 0.05


def kill_at(corpus, output, message, options):
    command = [sys.executable, "-m", "aar", "train", corpus, "-o", output, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        lines = []
        for line in run.stderr:
            lines.append(line)
            if line.startswith(message):
                run.kill()
    assert run.returncode == -signal.SIGKILL and not output.exists()
    return "".join(lines)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_run_killed_three_times_gives_the_same_model(bulletins, unbroken_run, brief, tmp_path):
    # `unbroken_run` fills numba's cache. Kernels round a little differently in the process that
    # compiles them, so both models compared here come from processes of their own.
    def finish(name):
        command = [sys.executable, "-m", "aar", "train", bulletins[0], "-o", tmp_path / name]
        said = subprocess.run(command + brief, capture_output=True, text=True, check=True).stderr
        return said.count("Resuming"), (tmp_path / name / "model.yaml").read_text()

    _, whole = finish("whole")
    kill_at(bulletins[0], tmp_path / "model", "Round 2", brief)
    kill_at(bulletins[0], tmp_path / "model", "Learning projections", brief)
    assert "Round 1" not in kill_at(bulletins[0], tmp_path / "model", "Adding the held-back", brief)
    resumed, model = finish("model")
    assert resumed >= 3 and model == whole  # model.yaml holds the arrays' digest


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_transcript_corrected_after_a_kill_is_used(corpus, brief, tmp_path):
    text = corpus.read_text().replace("\ns", f"\n{corpus.parent}/s")
    (tmp_path / "list.tsv").write_text(text.replace("kimo", "kimmo"))
    kill_at(tmp_path / "list.tsv", tmp_path / "model", "Tuning", brief)
    (tmp_path / "list.tsv").write_text(text)
    model = aar.train(tmp_path / "list.tsv", tmp_path / "model", config=BRIEF)
    heard = aar.recognize(
        say(["kimo", "sama"], 9)[0], model, RATE, config={"weights": {"network": 0}}
    )
    assert heard.text == "kimo sama"


def test_working_files_never_replace_a_users_folder(corpus, tmp_path):
    (tmp_path / "model.unfinished").mkdir()
    (tmp_path / "model.unfinished/keep.txt").write_text("mine")
    with pytest.raises(aar.AarError, match="move the folder"):
        aar.train(corpus, tmp_path / "model")
    assert (tmp_path / "model.unfinished/keep.txt").read_text() == "mine"


def test_sentences_and_bulletins_train_together_and_a_wrong_text_is_left_out(
    cli, corpus, brief, tmp_path
):
    folder = shutil.copytree(corpus.parent, tmp_path / "corpus")
    samples, text, _, _ = bulletin(3, 20, flawed=False)
    soundfile.write(folder / "long.wav", samples, RATE)
    (folder / "long.txt").write_text(text)
    soundfile.write(folder / "wrong.wav", bulletin(4, 20, flawed=False)[0], RATE)
    (folder / "wrong.txt").write_text(bulletin(5, 20, flawed=False)[1])
    run = cli("train", folder, "-o", tmp_path / "model", *brief)
    summary = aar.load_model(tmp_path / "model").summary
    assert "wrong.wav: its text could not be followed" in run.err and "long.wav" not in run.err
    assert (summary.recordings, summary.left_out) == (97, 1)


def test_a_wrong_word_is_doubtful_and_its_neighbours_are_not(model):
    samples, text, _, _ = bulletin(9, 12, flawed=False)
    words = text.split()
    wrong = range(3, len(words), 7)
    for place in wrong:  # one sound in two is still right
        said = words[place].lower().strip(".")
        words[place] = said.translate(str.maketrans("aiueo", "ieaou"))
    found = aar.align(samples, model=model, rate=RATE, transcript=" ".join(words)).words
    assert np.mean([found[place].doubtful for place in wrong]) >= 0.8
    assert np.mean([word.doubtful for n, word in enumerate(found) if n not in wrong]) <= 0.05


def test_a_note_takes_its_own_audio_and_is_not_doubtful(model):
    samples, times = say(["sama", "lemusiko", "tiku"], 9)
    found = aar.align(samples, model=model, rate=RATE, transcript="sama [door slams] tiku")
    assert [word.word for word in found.words] == ["sama", "[door slams]", "tiku"]
    np.testing.assert_allclose([(word.start, word.end) for word in found.words], times, atol=0.1)
    assert not found.doubtful


def test_align_takes_subtitles_as_its_text_and_keeps_the_line_limit(cli, model_path, wav):
    cues = wav.with_suffix(".srt")
    cues.write_text(
        "1\n00:00:00,100 --> 00:00:01,000\ntiku sama\n\n"
        "2\n00:00:01,000 --> 00:00:03,000\nmu solate\n"
    )
    run = cli("align", wav, cues, "--model", model_path)
    assert [line.split("\t")[2] for line in run.out.splitlines()] == SAID
    wav.with_suffix(".txt").write_text("mu " * 2_000_000)
    run = cli("align", wav, wav.with_suffix(".txt"), "--model", model_path)
    assert run.status == 1 and "limit" in run.err
