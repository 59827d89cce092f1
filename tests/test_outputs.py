"""Live input, n-best lists, lattices and reports, read back by other programs where possible."""

import base64
import io
import json
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import av
import networkx
import numpy as np
import pytest
import soundfile
import soxr
from conftest import SAID
from test_commands import assert_one_line
from toy_speech import RATE, say

import aar

SENTENCES = [SAID, ["lika", "ta", "mosa"], ["kimo", "kume"]]
HOSTILE = "<script>alert(1)</script>"


def with_pauses():
    """Samples, and the time at which each sentence ends."""
    parts, ends, quiet = [], [], np.random.default_rng(0).normal(0, 4e-4, RATE).astype(np.float32)
    for seed, words in enumerate(SENTENCES):
        samples, times = say(words, 11, seed)
        ends.append(sum(map(len, parts)) / RATE + times[-1][1])
        parts += [samples, quiet]
    return np.concatenate(parts), ends


@pytest.mark.parametrize(("rate", "size"), [(RATE, 333), (44100, 4410)])
def test_live_words_come_within_a_second_of_audio_after_each_pause(recognizer, rate, size):
    samples, ends = with_pauses()
    samples, live, found = soxr.resample(samples, RATE, rate), recognizer.live(rate), []
    for at in range(0, len(samples), size):
        found += [((at + size) / rate, words) for words in live.feed(samples[at : at + size])]
    assert not live.finish() and [[w.word for w in words] for _, words in found] == SENTENCES
    for (heard, words), end in zip(found, ends, strict=True):
        assert words[-1].end == pytest.approx(end, abs=0.07) and heard < end + 0.85
    at_once = recognizer.live(rate).feed(samples)
    assert [[w.word for w in words] for words in at_once] == SENTENCES


def test_live_words_are_foreseen_and_final_within_three_seconds_with_no_pause(recognizer):
    live, (samples, times) = recognizer.live(RATE), say(["solate", "tesomi"] * 10, 3)
    assert not live.feed(np.zeros(40 * RATE))
    words, waits, foreseen = [], [], 0
    for at in range(0, len(samples), RATE // 10):
        expected = live.partial
        for final in live.feed(samples[at : at + RATE // 10]):
            words += final
            waits.append(40.1 + at / RATE - final[0].end)
            foreseen += bool(expected) and expected[0].word == final[0].word
    words += [word for final in live.finish() for word in final]
    assert [word.word for word in words] == ["solate", "tesomi"] * 10 and not live.partial
    assert [word.end - 40 for word in words] == pytest.approx([end for _, end in times], abs=0.1)
    assert max(waits) < 3 and foreseen > 0.7 * len(waits)


def start(*arguments, **options):
    command = [sys.executable, "-m", "aar", *map(str, arguments), "--quiet"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, **pipes, **options)


def test_a_pipe_prints_before_it_ends_and_stops_cleanly_on_ctrl_c(model_path):
    samples, ends = with_pauses()
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with start("recognize", "-", "-m", model_path, "--rate", RATE, preexec_fn=restore) as run:
        run.stdin.write((samples[: int((ends[0] + 1) * RATE)] * 32767).astype("<i2").tobytes())
        run.stdin.flush()
        assert run.stdout.readline().decode().split() == SAID
        run.send_signal(signal.SIGINT)
        assert run.wait(30) == 130 and run.stderr.read() == b""


def test_a_piped_wav_is_read_and_a_closed_reader_is_no_fault(model_path):
    soundfile.write(data := io.BytesIO(), with_pauses()[0], RATE, format="WAV")
    out, _ = start("recognize", "-", "-m", model_path, "--format", "json").communicate(
        data.getvalue()
    )
    assert [json.loads(line)["text"].split() for line in out.splitlines()] == SENTENCES
    closed = start("recognize", "-", "-m", model_path)
    closed.stdout.close()
    assert closed.communicate(data.getvalue())[1] == b""
    assert b"--rate" in start("recognize", "-", "-m", model_path).communicate(b"no audio" * 99)[1]


def test_the_nbest_list_is_ranked_and_led_by_the_text(cli, tmp_path):
    model_path = Path(__file__).parent / "data/format-1/standard"  # frozen, and unsure of this clip
    samples = say(SAID, 11)[0]
    noisy = samples + np.random.default_rng(0).normal(0, 0.05, len(samples))
    soundfile.write(wav := tmp_path / "noisy.wav", noisy, RATE)
    found = json.loads(
        cli("recognize", wav, "-m", model_path, "--format", "json", "--nbest", 4).out
    )
    texts, scores = zip(*(other.values() for other in found["alternatives"]), strict=True)
    assert texts[0] == found["text"] and 2 <= len(set(texts)) == len(texts) <= 4
    assert scores[0] == 0 and list(scores) == sorted(scores, reverse=True)
    lines = cli("recognize", wav, "-m", model_path, "--format", "nbest").out.splitlines()
    assert tuple(line.split("\t")[2] for line in lines[:4]) == texts


def test_the_best_path_by_the_slf_scores_is_the_text(cli, model_path, recognizer, tmp_path):
    soundfile.write(wav := tmp_path / "long.wav", np.tile(with_pauses()[0], 4), RATE)
    lines = cli("recognize", wav, "-m", model_path, "--format", "slf").out.splitlines()
    rows = [dict(field.split("=") for field in line.split()) for line in lines]
    head = {key: value for row in rows if not {"I", "J"} & set(row) for key, value in row.items()}
    graph, times = (
        networkx.MultiDiGraph(),
        {row["I"]: float(row["t"]) for row in rows if "I" in row},
    )
    for row in (row for row in rows if "J" in row):
        score = float(row["a"]) + float(head["lmscale"]) * float(row["l"])
        score += float(head["wdpenalty"]) * (row["W"] != "!NULL")
        graph.add_edge(row["S"], row["E"], weight=-score, word=row["W"])
        assert times[row["S"]] <= times[row["E"]]
    assert (int(head["N"]), int(head["L"])) == (len(graph), graph.number_of_edges())
    path = networkx.bellman_ford_path(graph, head["start"], head["end"])
    best = [
        (min(graph[a][b].values(), key=lambda e: e["weight"])["word"], times[b])
        for a, b in networkx.utils.pairwise(path)
    ]
    words = recognizer.recognize(wav).words
    spoken, ends = zip(*(step for step in best if step[0] != "!NULL"), strict=True)
    assert list(spoken) == [word.word for word in words]
    np.testing.assert_allclose(ends, [word.end for word in words], atol=0.15)


@pytest.mark.parametrize("form", ["srt", "vtt"])
def test_ffmpeg_reads_the_subtitles(cli, model_path, recognizer, wav, tmp_path, form):
    cli("recognize", wav, "-m", model_path, "--format", form, "-o", tmp_path)
    with av.open(tmp_path / f"said.{form}") as file:
        (cue,) = (packet for packet in file.demux() if packet.size)
        times = [float(time * cue.time_base) for time in (cue.pts, cue.pts + cue.duration)]
    words = recognizer.recognize(wav).words
    assert bytes(cue).decode().split() == SAID and times == [words[0].start, words[-1].end]


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sctk")
def test_sclite_finds_the_ctm_words_in_their_true_spans(cli, model_path, wav, tmp_path):
    cli("recognize", wav, "-m", model_path, "--format", "ctm", "-o", tmp_path)
    spans = zip(SAID, say(SAID, speaker=11)[1], strict=True)
    (tmp_path / "true.stm").write_text("".join(f"said 1 me {a} {b} {w}\n" for w, (a, b) in spans))
    command = [
        "sctk",
        "sclite",
        "-r",
        "true.stm",
        "stm",
        "-h",
        "said.ctm",
        "ctm",
        "-o",
        "rsum",
        "stdout",
    ]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.search(r"Sum\s*\|\s*4\s+4\s*\|\s*4\s+0\s+0\s+0", out)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))
        assert "script" not in self.tags and all(s.startswith("data:") for s in self.sources)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_score_report_keeps_text_as_text_and_plays_the_errors(cli, model_path, wav, tmp_path):
    odd = wav.rename(tmp_path / "<img src=x>.wav")
    manifest, report = tmp_path / "test.tsv", tmp_path / "errors.html"
    manifest.write_text(
        f"path\tspeaker\ttext\n{odd.name}\t{HOSTILE}\ttiku தமிழ் mu solate\n", "utf-8"
    )
    assert cli("score", manifest, "-m", model_path, "--report", report).status == 0
    page = Page(report)
    assert all(text in page.text for text in (HOSTILE, odd.name, "தமிழ்sama1", "25.0%"))
    (audio,) = page.sources
    played = soundfile.info(io.BytesIO(base64.b64decode(audio.partition(",")[2])))
    assert played.duration == pytest.approx(soundfile.info(odd).duration, abs=0.1)
    assert_one_line(cli("score", manifest, "-m", model_path, "--report", report), "--overwrite")


def test_inspect_asks_for_the_syllable_that_nobody_said(cli, model, model_path, tmp_path):
    wanted = aar.inspect(model).to_record[0]
    assert (wanted.sounds, wanted.examples, wanted.words) == ("l o", 0, ["salo"])
    run = cli("inspect", model_path, "--report", tmp_path / "model.html")
    page = Page(tmp_path / "model.html")
    assert "salo" in run.out and "salo" in page.text and len(page.sources) == 3


def test_segments_are_drawn(cli, wav, tmp_path):
    for name in ("a.PNG", "a.html"):
        assert cli("segment", wav, "--plot", tmp_path / name).out
    assert (tmp_path / "a.PNG").read_bytes()[1:4] == b"PNG" and Page(tmp_path / "a.html").sources
    assert_one_line(cli("segment", wav, "--plot", tmp_path / "a.PNG"), "--overwrite")
    assert_one_line(cli("segment", wav, "--plot", tmp_path / "a.doc"), ".png")


def test_syllables_are_shown(cli):
    assert cli("syllables", "மகன்").out == "மகன்\tம-கன்\tm a . g a n\n"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_an_option(cli):
    script = cli("--completion", "bash").out
    ask = "COMP_WORDS=(aar recognize --form); COMP_CWORD=2; _shtab_aar; echo ${COMPREPLY[@]}"
    run = subprocess.run(["bash"], input=f"{script}\n{ask}", capture_output=True, text=True)
    assert run.stdout.split() == ["--format"]


@pytest.mark.parametrize("written", [[], ["--written"]])
def test_a_pipe_gives_partial_lines_between_the_final_ones(
    written, model_path, cli, tmp_path, monkeypatch
):
    said = ["solate", "tesomi"] * 5
    soundfile.write(tmp_path / "long.wav", say(said, 3)[0], RATE)
    with (tmp_path / "long.wav").open("rb") as file:
        monkeypatch.setattr(sys, "stdin", file)
        run = cli("recognize", "-", "-m", model_path, "--format", "json", "--partial", *written)
    lines = [json.loads(line) for line in run.out.splitlines()]
    assert " ".join(line.get("text", "") for line in lines).split() == said
    assert any(line.get("partial") for line in lines) and "text" in lines[-1]


def test_coverage_allows_for_syllables_that_no_text_holds(model):
    inspection = aar.inspect(model)
    examples = inspection.examples.copy()
    examples[2:] = [91, *[1] * 9, *[0] * (len(examples) - 12)]  # of 100, nine were heard once
    expected = np.eye(len(examples))[2]  # the language model draws only the commonest
    assert replace(inspection, examples=examples, expected=expected).coverage(1) == 0.91
