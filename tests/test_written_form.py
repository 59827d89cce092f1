"""Sentences, their written form, speaker turns, and the formats that hold them."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import webvtt
from conftest import SAID
from praatio import textgrid
from test_commands import assert_one_line
from toy_speech import RATE, say, write_corpus

import aar
from aar.files.audio import as_source
from aar.files.writers import RECOGNITION_WRITERS
from aar.recognition.sentences import SentenceWriter
from aar.signal import pitch
from aar.text.conventions import Conventions, learn_conventions
from aar.text.g2p_rules import choose_rules
from aar.text.written_form import write_sentence
from aar.transcript import Sentence, TimedWord, Transcript, Turn


def timed(text, pauses=None):
    """Words of half a second, with these pauses before some of them."""
    words, reached = [], 0.0
    for place, word in enumerate(text.split()):
        start = reached + (pauses or {}).get(place, 0)
        words.append(TimedWord(word, start, reached := start + 0.5, 1.0, []))
    return words


PROSE = [
    "We saw Mr. Reed in Paris. The reed bent.",
    "NATO met in Paris, and Mr. Reed came.",
    "I said that I ate 25 figs with Mr. Reed, and one plum.",
    *["Why did we go?"] * 9,
    *["The day was long."] * 12,
]


@pytest.mark.parametrize(
    ("script", "language", "text", "spoken", "expected"),
    [
        ("Latin", "en", PROSE, "the day i saw reed in paris", "The day I saw Reed in Paris."),
        ("Latin", "en", PROSE, "why did nato go", "Why did NATO go?"),
        ("Latin", "en", PROSE, "one ate forty two", "One ate 42."),
        ("Latin", "en", PROSE, "twelve thousand or three point five", "12,000 or 3.5."),
        ("Latin", "en", ["room 1 or 2"], "one or three", "1 or 3"),
        ("Latin", "en", ["he is thirty one"], "she is forty two", "she is forty two"),
        ("Latin", "fr", ["25 pour cent"], "trente pour cent", "30 pour cent"),
        ("Latin", None, ["we saw paris", "it was long"], "we saw paris", "we saw paris"),
        ("Latin", None, ["WE SAW PARIS"], "we saw paris", "we saw paris"),
        ("Latin", None, ["we saw paris."], "we saw it", "we saw it."),
        ("Latin", "tr", ["Bir gün."], "iyi gün", "İyi gün."),
        ("Devanagari", "hi", ["घर में २५ लोग हैं ।"], "तीस लोग हैं", "३० लोग हैं।"),
        ("Ethiopic", None, ["ሰላም ነው።"], "ሰላም", "ሰላም።"),
    ],
)
def test_a_sentence_is_written_as_the_text_is(script, language, text, spoken, expected):
    rules = choose_rules(script, language)
    words = write_sentence(timed(spoken), learn_conventions(text, rules), rules)
    assert Sentence(words).text == expected
    assert (words[0].start, words[-1].end) == (0, 0.5 * len(spoken.split()))


def texts(sentences):
    return [sentence.text for sentence in sentences]


def test_a_sentence_never_spans_two_speakers_a_long_pause_or_a_minute(model):
    write, words = SentenceWriter(model), timed("sama tiku mu ta kimo lika", {4: 2})
    found = write(words, [Turn(0, 0.9, "S1"), Turn(1.1, 5, "S2")])
    assert texts(found) == ["sama tiku", "mu ta", "kimo lika"]
    assert [sentence.speaker for sentence in found] == ["S1", "S2", "S2"]
    found = write(timed("sama " * 500))
    assert sum(len(s.words) for s in found) == 500 and all(4 < s.end - s.start <= 20 for s in found)
    assert write([]) == []


def voice(hertz):
    """Half a second at each pitch, at pitch.RATE; 0 is silence."""
    track = np.repeat(hertz, pitch.RATE // 2)
    phase = 2 * np.pi * np.cumsum(track) / pitch.RATE
    return (0.1 * (np.sin(phase) + np.sin(2 * phase)) * (track > 0)).astype(np.float32)


def test_pitch_is_tracked_however_the_audio_is_cut():
    samples = voice([80, 0, 300])
    whole = pitch.track_prosody([samples])
    np.testing.assert_allclose(2 ** (whole[[12, 37, 62], 0] / 12), [80, np.nan, 300], rtol=0.04)
    np.testing.assert_array_equal(pitch.track_prosody(np.array_split(samples, 70)), whole)


def test_of_two_equal_pauses_the_one_after_a_fall_in_pitch_ends_the_sentence(model):
    words = timed("sama tiku " * 3, {2: 0.5, 4: 0.5})
    for hertz, sizes in (
        ([150, 170, 0, 130, 100, 0, 170, 150], [4, 2]),
        ([130, 100, 0, 170, 170, 0, 150, 130], [2, 4]),
    ):
        found = SentenceWriter(model)(words, [], as_source(voice(hertz), pitch.RATE))
        assert [len(sentence.words) for sentence in found] == sizes


@pytest.mark.parametrize("marks", [True, False])
def test_of_two_equal_pauses_the_one_where_the_text_stops_ends_the_sentence(model, tmp_path, marks):
    lines = [f"lika {word} ta" + "." * marks for word in ("mu", "kimo", "sama")] * 40
    (tmp_path / "text").write_text("\n".join(lines))
    write = SentenceWriter(aar.adapt(model, text=tmp_path / "text"))
    found = write(timed("lika mu ta lika sama ta", {1: 1.4, 3: 1.4}))
    assert texts(found) == [lines[0], lines[2]]


def test_training_learns_the_written_form_and_adapting_updates_it(cli, tmp_path):
    """Indonesian's five, lima, can be said in the toy language."""
    folder = write_corpus(tmp_path / "corpus", range(4), 9).parent
    (folder / "list.tsv").unlink()
    for path in folder.glob("*/*.txt"):
        path.write_text(path.read_text().capitalize().replace("sama", "Sama") + ".")
    for speaker in range(4):
        soundfile.write(folder / f"s{speaker}/five.wav", say(["mu", "lima"], speaker)[0], RATE)
        (folder / f"s{speaker}/five.txt").write_text("Mu 5.")
    aar.train(folder, model := tmp_path / "old", language="id", config={"weights": {"network": 0}})
    soundfile.write(wav := tmp_path / "a.wav", say(["tiku", "sama", "lima"], 2, 50)[0], RATE)

    assert cli("recognize", wav, "-m", model).out == "tiku sama lima\n"
    assert cli("recognize", wav, "-m", model, "--written").out == "Tiku Sama 5.\n"
    assert "\nTiku Sama 5.\n" in cli("recognize", wav, "-m", model, "--format", "srt").out
    five = aar.align(wav, model=model, transcript="Tiku Sama 5.").words[-1]
    assert five.word == "5." and [part.syllable for part in five.syllables] == ["li", "ma"]

    (tmp_path / "text").write_text("Kimo sama mu!\n" * 200)
    aar.adapt(model, tmp_path / "new", text=tmp_path / "text")
    recognizer = aar.Recognizer(tmp_path / "new")
    assert recognizer.recognize(wav, written=True).text.startswith("Tiku sama 5")
    assert recognizer.transcript(timed("kimo mu"), written=True).text == "Kimo mu!"


@pytest.mark.parametrize(
    "damage",
    [
        {"endings": {"": {"\n": 1}}},
        {"endings": {"": {".": 0}}},
        {"forms": {"mu": {}}},
        {"numbers": {"10+": {"x": 1}}},
    ],
)
def test_damaged_conventions_are_refused(model, tmp_path, damage):
    aar.save_model(replace(model, conventions=Conventions(**damage)), tmp_path / "model")
    with pytest.raises(aar.AarError, match=r"damaged.*conventions"):
        aar.load_model(tmp_path / "model")


def test_turns_and_sentences_reach_every_format(tmp_path):
    words = timed('<b>A & "b". =C d?', {3: 1})
    turns = [Turn(0, 1.5, "S1"), Turn(2.5, 3.5, "S2")]
    segments = [Sentence(words[:3], "S1"), Sentence(words[3:], "S2")]
    transcript = Transcript("my talk.wav", 4, words, turns=turns, segments=segments)
    out = {
        form: RECOGNITION_WRITERS[form](transcript) for form in ("json", "rttm", "vtt", "textgrid")
    }

    found = json.loads(out["json"])
    assert found["turns"][1] == {"start": 2.5, "end": 3.5, "speaker": "S2"}
    assert found["segments"][1] == found["turns"][1] | {"text": "=C d?"}
    assert out["rttm"].splitlines()[1] == "SPEAKER my_talk 1 2.500 1.000 <NA> <NA> S2 <NA> <NA>"
    assert [cue.voice for cue in webvtt.from_buffer(io.StringIO(out["vtt"]))] == ["S1", "S2"]
    assert '<v S1>&lt;b&gt;A &amp; "b".\n' in out["vtt"]
    (tmp_path / "grid").write_text(out["textgrid"])
    grid = textgrid.openTextgrid(tmp_path / "grid", includeEmptyIntervals=False)
    assert list(grid.tierNames) == ["words", "syllables", "speakers", "sentences", "confidences"]
    assert [tuple(entry) for entry in grid.getTier("speakers").entries][1] == (2.5, 3.5, "S2")
    drafted = [f"[draft] {text}" for text in texts(segments)]
    assert [entry.label for entry in grid.getTier("sentences").entries] == drafted


def test_a_long_sentence_is_cut_at_its_pause_into_readable_cues():
    words = timed(" ".join(f"word{n:03}" for n in range(40)), {23: 0.4})
    transcript = Transcript(None, 30, words, segments=[Sentence(words, "S1")])
    cues = webvtt.from_buffer(io.StringIO(RECOGNITION_WRITERS["vtt"](transcript)))
    assert " ".join(cue.raw_text for cue in cues).split() == transcript.text.split()
    assert all(len(cue.lines) <= 2 and max(map(len, cue.lines)) <= 42 for cue in cues)
    assert any(cue.text.startswith("word023") for cue in cues) and len(cues) <= 6


def test_aligned_sentences_are_the_texts_own(model, wav):
    aligned = aar.align(wav, model=model, transcript="{}-{}! {} {}.".format(*SAID))
    assert texts(aligned.segments) == ["tiku-sama!", "mu solate."]


def test_bad_options_get_one_line(cli, model_path, recognizer, wav):
    assert_one_line(cli("recognize", wav, "-m", model_path, "--speakers", 0), "speakers is 0")
    assert_one_line(cli("recognize", "-", "--speakers", 2), "--speakers")
    assert_one_line(cli("recognize", wav, "--written", "--format", "slf"), "--written")
    for count in (-1, 1.5, "2", True):
        with pytest.raises(aar.AarError, match="whole number"):
            recognizer.recognize(wav, speaker_count=count)
    run = cli("recognize", wav, "-m", model_path, "--speakers", 1, "--format", "rttm")
    assert [line.split()[7] for line in run.out.splitlines()] == ["S1"]
