"""The command line, end to end, with a model trained on synthetic toy speech."""

import json
import shutil

import pytest
import soundfile
from conftest import SAID
from praatio import textgrid
from toy_speech import RATE, say

TEXT = " ".join(SAID)


def assert_one_line(run, *mentions):
    (line,) = [
        line for line in run.err.splitlines() if not line.startswith(("Model ", "Compiling"))
    ]
    assert run.status != 0 and run.out == "" and line.startswith("error: ")
    assert all(str(mention) in line for mention in mentions)


def test_recognize_prints_text_and_names_its_model(cli, model_path, wav):
    run = cli("recognize", wav, "--model", model_path)
    assert (run.status, run.out) == (0, TEXT + "\n") and str(model_path) in run.err
    assert cli("recognize", wav, "--model", model_path, "--quiet").err == ""


def test_json_keeps_the_contract(cli, model_path, wav):
    found = json.loads(cli("recognize", wav, "--model", model_path, "--format", "json").out)
    assert list(found) == ["path", "text", "words", "segments", "turns"]
    assert (found["path"], found["text"]) == (str(wav), TEXT)
    span = {"start": found["words"][0]["start"], "end": found["words"][-1]["end"]}
    assert found["segments"] == [span | {"speaker": "S1", "text": TEXT}]
    assert [list(turn) for turn in found["turns"]] == [["start", "end", "speaker"]]
    assert list(found["words"][0]) == ["word", "start", "end", "confidence", "syllables"]
    assert list(found["words"][0]["syllables"][0]) == ["syllable", "start", "end"]
    found = json.loads(cli("segment", wav, "--format", "json").out)
    assert list(found) == ["path", "segments"] and list(found["segments"][0]) == ["start", "end"]


def test_other_formats_hold_the_same_words_and_times(cli, model_path, recognizer, wav, tmp_path):
    words = recognizer.recognize(wav).words
    for form in ("textgrid", "ctm", "srt", "vtt"):
        assert (
            cli("recognize", wav, "--model", model_path, "--format", form, "-o", tmp_path).status
            == 0
        )
    grid = textgrid.openTextgrid(tmp_path / "said.TextGrid", includeEmptyIntervals=False)
    assert [tuple(entry) for entry in grid.getTier("words").entries] == [
        (w.start, w.end, w.word) for w in words
    ]
    assert len(grid.getTier("syllables").entries) == 8
    ctm = [line.split() for line in (tmp_path / "said.ctm").read_text().splitlines()]
    assert [(float(row[2]), row[4]) for row in ctm] == [(w.start, w.word) for w in words]
    span = f"00:00:{words[0].start:06.3f} --> 00:00:{words[-1].end:06.3f}"
    assert (tmp_path / "said.vtt").read_text() == f"WEBVTT\n\n{span}\n{TEXT}\n\n"
    assert (tmp_path / "said.srt").read_text() == f"1\n{span.replace('.', ',')}\n{TEXT}\n\n"


def test_outputs_never_overwrite_unasked(cli, model_path, wav, tmp_path):
    inputs = [tmp_path / name for name in ("x/a.wav", "y/a.wav", "y/a.flac")]
    for path, word in zip(inputs, SAID, strict=False):
        path.parent.mkdir(exist_ok=True)
        soundfile.write(path, say([word], 3)[0], RATE)
    assert cli("recognize", *inputs, "--model", model_path, "-o", tmp_path / "out").status == 0
    written = [
        (tmp_path / "out" / name).read_text() for name in ("x/a.txt", "y/a.wav.txt", "y/a.flac.txt")
    ]
    assert written == [word + "\n" for word in SAID[:3]]
    (tmp_path / "said.txt").write_text("mine")
    assert_one_line(
        cli("recognize", wav, "--model", model_path, "-o", tmp_path), "said.txt", "--overwrite"
    )
    assert (tmp_path / "said.txt").read_text() == "mine"
    cli("recognize", wav, "--model", model_path, "-o", tmp_path, "--overwrite")
    assert (tmp_path / "said.txt").read_text() == TEXT + "\n"


@pytest.mark.parametrize("command", ["recognize", "segment"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "empty"), (b"plain words", "not readable audio")],
)
def test_a_bad_file_gets_one_line(cli, tmp_path, command, content, cause):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    assert_one_line(cli(command, tmp_path / "bad.wav"), "bad.wav", cause)


def test_one_bad_file_does_not_stop_a_batch(cli, model_path, wav, tmp_path):
    soundfile.write(tmp_path / "nan.wav", [float("nan")] * 999, RATE, "FLOAT")
    run = cli("recognize", tmp_path / "gone.wav", tmp_path / "nan.wav", wav, "--model", model_path)
    assert (run.status, run.out) == (1, f"{wav}\t{TEXT}\n")
    assert "gone.wav" in run.err and "nan.wav" in run.err


def test_narrow_audio_gets_a_warning(cli, model_path, tmp_path):
    soundfile.write(tmp_path / "phone.wav", say(SAID)[0][::2], 8000)
    assert "telephone-band" in cli("recognize", tmp_path / "phone.wav", "--model", model_path).err


def test_wrong_models_keys_and_options_get_one_line(cli, model_path, wav, corpus, tmp_path):
    (tmp_path / "own.yaml").write_text("serach: {beam: 3}")
    assert_one_line(cli("recognize", wav, "--model", "nowhere"), "nowhere", "no such model")
    assert_one_line(
        cli("recognize", wav, "--model", model_path, "--config", tmp_path / "own.yaml"),
        "own.yaml",
        "serach",
    )
    assert_one_line(
        cli("train", corpus, "-o", tmp_path / "m", "--preset", "best"), "best", "standard"
    )
    assert_one_line(cli("train", tmp_path / "gone.tsv", "-o", tmp_path / "m"), "gone.tsv")
    assert_one_line(cli("recognize", wav, "--format", "doc"), "doc")
    assert_one_line(cli("recognize", wav, "--jobs", "0"), "jobs")
    assert_one_line(cli("score"), "--ref")


def test_training_refuses_a_folder_with_other_files_or_a_model(cli, corpus, model_path, tmp_path):
    (tmp_path / "keep.txt").write_text("mine")
    assert_one_line(cli("train", corpus, "-o", tmp_path, "--overwrite"), "other files")
    assert_one_line(cli("train", corpus, "-o", tmp_path / "keep.txt"), "keep.txt")
    assert_one_line(cli("train", corpus, "-o", model_path), "--overwrite")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_score_reports_a_corpus_in_its_order(cli, model_path, test_corpus, tmp_path):
    folder = shutil.copytree(test_corpus.parent, tmp_path / "test")
    header, *rows = test_corpus.read_text().splitlines()
    rows = [*rows[::2], *rows[1::2]]
    rows[0] += " unheard"
    (folder / "list.tsv").write_text("\n".join([header, *rows, "gone.wav\ts8\tmu ta"]))
    run = cli("score", folder / "list.tsv", "--model", model_path, "--json")
    found = json.loads(run.out)
    assert run.status == 1 and "gone.wav" in run.err
    assert [u["path"] for u in found["utterances"]] == [row.split("\t")[0] for row in rows] + [
        "gone.wav"
    ]
    assert (found["substitutions"], found["deletions"], found["insertions"]) == (0, 3, 0)
    assert found["wer"] == 3 / found["words"] and found["unseen_rate"] == 1 / found["words"]
    assert found["speakers"]["s9"]["wer"] == 0 < found["cer"]
    table = cli("score", folder, "--model", model_path).out
    assert [line.split()[0] for line in table.splitlines()] == [
        "speaker",
        "s8",
        "s9",
        "all",
        "Unseen",
    ]
