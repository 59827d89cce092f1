"""The Python interface, with a model trained on synthetic toy speech."""

from dataclasses import replace
from itertools import pairwise

import networkx
import numpy as np
import pytest
import soundfile
import soxr
from conftest import SAID
from msgspec import structs
from toy_speech import RATE, WORDS, say

import aar
from aar.evaluation.edit_distance import word_edits


def test_words_and_syllables_come_with_their_times(recognizer):
    samples, times = say(SAID, speaker=11)
    words = recognizer.recognize(samples, RATE).words
    assert [word.word for word in words] == SAID
    np.testing.assert_allclose([(w.start, w.end) for w in words], times, atol=0.07)
    assert [s.syllable for s in words[3].syllables] == ["so", "la", "te"]
    assert all(a.end == b.start for word in words for a, b in pairwise(word.syllables))
    assert all(0.5 < word.confidence <= 1 for word in words)


def test_a_word_with_a_syllable_that_nobody_said_is_recognized(recognizer):
    assert recognizer.recognize(say(["mu", "salo", "ta"], speaker=3)[0], RATE).text == "mu salo ta"


def test_each_stream_choice_recognizes_by_scores_of_its_own(model, test_corpus, wav):
    choices = ["mfcc", "modgdf", "joint", "equal", "line-search", "entropy", "switch"]
    scores = {}
    for streams in choices:
        recognizer = aar.Recognizer(model, streams=streams)
        assert aar.score(test_corpus, recognizer).wer < 0.1
        arcs = recognizer.recognize(wav, lattice=True).lattice.arcs
        scores[streams] = round(sum(arc.acoustic * arc.posterior for arc in arcs), 2)
    switched = scores.pop("switch")  # line search may choose just what it does
    assert len(set(scores.values())) == len(scores) and switched != scores["entropy"]


@pytest.mark.parametrize("options", [{}, {"streams": "mfcc"}, {"scorer": "mec"}])
def test_confidences_heed_the_fit_whichever_scorers_are_heard(model, options):
    by_fit = [structs.replace(model.tuning, calibration=(0, 0, 0, 1, 0))]
    recognizer = aar.Recognizer(replace(model, tuned=by_fit), **options)
    unknown = recognizer.recognize(say(["lesitu", "kulemi"], 9)[0], RATE).words
    assert (
        unknown and np.mean([word.confidence for word in unknown]) < 0.4
    )  # a perfect fit gives 0.5


def test_rate_width_and_channels_do_not_change_the_words(recognizer, tmp_path):
    samples = say(SAID, speaker=11)[0]
    stereo = np.tile(soxr.resample(samples, RATE, 44100)[:, None], 2)
    soundfile.write(tmp_path / "a.wav", stereo, 44100, "PCM_24")
    assert recognizer.recognize(tmp_path / "a.wav").text.split() == SAID
    assert recognizer.recognize((stereo * 30000).astype(np.int16), 44100).text.split() == SAID


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        np.ones(80),
        np.zeros(10 * RATE),
        np.full(RATE, 0.3),
        1e-3 * np.random.default_rng(0).normal(size=10 * RATE),
        np.append(np.zeros(RATE), 1e-3 * np.random.default_rng(0).normal(size=RATE)),
        0.3 * np.sin(np.arange(3 * RATE) * 0.2),
    ],
)
def test_silence_gives_empty_text(recognizer, samples):
    assert recognizer.recognize(samples, RATE).text == ""


def test_speech_cut_off_inside_a_word_keeps_the_words_before(recognizer):
    samples, times = say(SAID, speaker=11)
    assert recognizer.recognize(samples[: int((times[3][0] + 0.25) * RATE)], RATE).text.startswith(
        "tiku sama mu"
    )


def test_a_long_recording_keeps_its_words_and_times(recognizer):
    sentences = [np.random.default_rng(n).choice(WORDS, 5).tolist() for n in range(90)]
    said = [say(words, 9, seed) for seed, words in enumerate(sentences)]
    whole = np.concatenate([samples for samples, _ in said])
    words = recognizer.recognize(whole, RATE).words
    assert len(whole) > 240 * RATE
    assert word_edits([w for s in sentences for w in s], [w.word for w in words]).rate < 0.02
    assert words[-1].end == pytest.approx(
        (len(whole) - len(said[-1][0])) / RATE + said[-1][1][-1][1], abs=0.07
    )


def test_results_do_not_depend_on_the_cores_or_on_other_files(model, test_corpus):
    paths = sorted(test_corpus.parent.glob("*/*.wav"))
    alone = [aar.recognize(path, model, jobs=1) for path in paths]
    assert list(aar.Recognizer(model, jobs=3).recognize_all(paths)) == alone


def test_the_lattice_is_a_graph_whose_likeliest_path_is_the_text(recognizer, wav):
    graph = recognizer.lattice(wav)
    assert networkx.is_directed_acyclic_graph(graph)
    cost = lambda a, b, edges: min(-np.log(edge["posterior"]) for edge in edges.values())  # noqa: E731
    path = networkx.shortest_path(graph, "start", "end", lambda *edge: max(cost(*edge), 0))
    steps = [
        max(graph[a][b].values(), key=lambda edge: edge["posterior"]) for a, b in pairwise(path)
    ]
    assert [step["word"] for step in steps if step["word"]] == SAID


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.zeros(9), None, "needs its rate"),
        (np.zeros((2, 999)), RATE, "shape"),
        (np.full(9, np.nan), RATE, "NaN"),
        (np.zeros(9), 0, "sample rate"),
    ],
)
def test_bad_arrays_are_refused(recognizer, samples, rate, message):
    with pytest.raises(aar.AarError, match=message):
        recognizer.recognize(samples, rate)
