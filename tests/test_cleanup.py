"""Wrong transcripts, copies, and models that cannot work. Synthetic speech."""

import csv
import shutil

import numpy as np
import pytest
import soundfile
from conftest import NO_COPIES, SAID
from scipy.signal import resample_poly
from toy_speech import RATE, say, write_corpus

import aar
from aar.training import duplicates
from aar.training.left_out import LeftOut, report_left_out
from aar.transcript import Doubtful

QUICK = "weights: {network: 0}"


def listed(model):
    with open(f"{model}.left-out.tsv", encoding="utf-8") as file:
        return {row["path"]: row["reason"] for row in csv.DictReader(file, delimiter="\t")}


@pytest.fixture
def quick(tmp_path):
    (tmp_path / "quick.yaml").write_text(QUICK)
    return ["--config", tmp_path / "quick.yaml"]


def rotate_texts(texts):
    contents = [path.read_text() for path in texts]
    for path, content in zip(texts, contents[1:] + contents[:1], strict=True):
        path.write_text(content)


def test_shifted_transcripts_and_copies_are_named_and_left_out(cli, corpus, tmp_path, quick):
    folder = shutil.copytree(corpus.parent, tmp_path / "corpus")
    shifted = sorted(folder.glob("*/*.txt"))[::4]
    rotate_texts(shifted)
    samples = soundfile.read(folder / "s1/1.wav")[0]
    (folder / "z").mkdir()
    copies = {
        "z/same.wav": (samples, RATE),
        "z/later.flac": (np.pad(0.3 * samples, (5333, 0)), RATE),
        "z/coded.ogg": (resample_poly(samples, 3, 1), 3 * RATE),
    }
    for name, audio in copies.items():
        soundfile.write(folder / name, *audio)
        shutil.copy(folder / "s1/1.txt", (folder / name).with_suffix(".txt"))
    retake = say((folder / "s1/1.txt").read_text().split(), speaker=1, seed=99)[0]
    soundfile.write(folder / "s1/retake.wav", retake, RATE)
    shutil.copy(folder / "s1/1.txt", folder / "s1/retake.txt")

    run = cli("train", folder, "-o", tmp_path / "model", *quick)
    reasons = listed(tmp_path / "model")
    assert [reasons.pop(name) for name in copies] == ["same audio as s1/1.wav"] * 3
    wrong = {path.relative_to(folder).with_suffix(".wav").as_posix() for path in shifted}
    assert run.status == 0 and set(reasons) <= wrong and len(reasons) >= 0.9 * len(wrong)
    assert all(name in run.err for name in reasons)
    assert aar.load_model(tmp_path / "model").summary.left_out == len(reasons) + len(copies)


def test_the_nearest_fingerprints_equal_a_direct_search(monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK", 7)
    random = np.random.default_rng(0)
    prints, lengths = random.normal(size=(60, 40)), random.integers(100, 900, 60)
    prints[30:40], lengths[30:40] = prints[:10], lengths[:10] + 20
    prints /= np.linalg.norm(prints, axis=1, keepdims=True)
    assert sorted(duplicates._nearest_pairs(prints, lengths)) == [(30 + n, n) for n in range(10)]


def test_a_corpus_whose_rows_are_all_shifted_is_no_success(cli, corpus, tmp_path, quick, wav):
    folder = shutil.copytree(corpus.parent, tmp_path / "corpus")
    rotate_texts(sorted(folder.glob("*/*.txt")))
    run = cli("train", folder, "-o", tmp_path / "model", *quick)
    assert run.status == 1 and "not usable" in run.out and "shifted" in run.err
    assert all(word.confidence < 0.5 for word in aar.recognize(wav, tmp_path / "model").words)


def test_adapting_to_transcripts_that_are_all_shifted_is_warned_of(cli, model_path, tmp_path):
    write_corpus(folder := tmp_path / "corpus", speakers=[11], sentences=12)
    assert "no better" not in cli("adapt", model_path, "-o", tmp_path / "a", "--corpus", folder).err
    rotate_texts(sorted(folder.glob("*/*.txt")))
    assert "no better" in cli("adapt", model_path, "-o", tmp_path / "b", "--corpus", folder).err


def test_a_model_too_small_to_tune_says_so_and_is_never_sure(cli, tmp_path, wav):
    run = cli("train", write_corpus(tmp_path / "corpus", range(2), 6), "-o", tmp_path / "model")
    assert "but it is untuned and untested" in run.out and "warning: The model is" in run.err
    words = aar.recognize(wav, tmp_path / "model").words
    assert words and all(word.confidence < 0.4 for word in words)


def test_notes_take_up_audio_and_are_never_words(corpus, tmp_path, wav):
    folder = shutil.copytree(corpus.parent, tmp_path / "corpus")
    for speaker in range(8):
        audio = say(["sama", "lemusiko", "tiku"], speaker, 50)[0]
        soundfile.write(folder / f"s{speaker}/note.wav", audio, RATE)
        (folder / f"s{speaker}/note.txt").write_text("sama [salutes] tiku")
    model = aar.train(folder, config=NO_COPIES)
    assert model.summary.left_out == 0 and "salutes" not in "".join(model.lexicon.words)
    assert model.tuning.held_back_wer < 0.05 and aar.recognize(wav, model).text.split() == SAID


def test_check_names_words_that_a_letter_or_a_symbol_spoils(cli, corpus, tmp_path):
    folder = shutil.copytree(corpus.parent, tmp_path / "corpus")
    (folder / "s0/0.txt").write_text("sama ti=ku: well-known mu, தமிழ் 12:30")
    warnings = aar.check(folder).warnings
    assert len(warnings) == 2 and "U+0BA4" in warnings[0] and "`=` cuts 1 words" in warnings[1]


def test_the_table_replaces_nothing_unasked_and_never_a_users_file(tmp_path):
    rows, table = [LeftOut("a.wav", Doubtful(0, 1, "why", "text"))], tmp_path / "m.left-out.tsv"
    table.write_text("my notes")
    report_left_out(rows, tmp_path / "m", overwrite=True)
    assert table.read_text() == "my notes"
    (tmp_path / "m.left-out-2.tsv").replace(table)
    report_left_out([], tmp_path / "m", overwrite=False)
    assert listed(tmp_path / "m") == {"a.wav": "why"}
    report_left_out([], tmp_path / "m", overwrite=True)
    assert not table.exists()
