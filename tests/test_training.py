"""Training, on synthetic toy speech."""

import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import BRIEF
from toy_speech import RATE, say, write_corpus

import aar
from aar.acoustic.stream_weights import WEIGHT_GRID
from aar.acoustic.topology import Topology
from aar.acoustic.tree import BACKGROUND
from aar.config import load_config
from aar.corpus.utterance import Utterance
from aar.decoding.alignment import align
from aar.decoding.word_hmms import build_word_hmms
from aar.recognition.decoder import Decoder
from aar.recognition.scores import AcousticModel
from aar.training import tuning
from aar.training.bulletins.coarse_alignment import coarse_alignment
from aar.training.dataset import TrainingUtterance
from aar.training.holdout import choose_dev
from aar.training.initial_alignment import pair_segments
from aar.training.stream_weights import _margins

QUICK = {"training": {"held_back": 0, "degraded_copies": 1}, "network": {"epochs": 1}}


def test_pairing_survives_a_missed_and_an_extra_boundary_and_a_click():
    segments = np.array([[0, 3], [30, 50], [50, 90], [120, 130], [130, 140], [140, 160]])
    opens_word = np.array([1, 0, 0, 1, 0, 1], bool)
    spans = pair_segments(segments, np.full(5, 5), opens_word)
    assert spans.tolist() == [[30, 50], [50, 70], [70, 90], [120, 140], [140, 160]]


def test_counts_too_far_apart_are_spread_evenly():
    spans = pair_segments(np.array([[10, 110]]), np.full(10, 5), np.ones(11, bool))
    assert spans[:, 0].tolist() == list(range(10, 110, 10))


def test_the_coarse_alignment_recovers_planted_sentences_past_an_unread_one():
    random = np.random.default_rng(0)
    sentences = [random.integers(1, 4, random.integers(2, 12)) for _ in range(60)]
    firsts = np.cumsum([0, *map(len, sentences)])
    segments, truth, frame = [], set(), 0
    for number, words in enumerate(sentences):
        if number != 30:
            edges = frame + np.cumsum([0, *random.integers(15, 25, words.sum())])
            segments += pairwise(edges)
            truth.add((firsts[number], firsts[number + 1], edges[0], edges[-1]))
            frame = edges[-1] + 80
    segments, breaks = np.array(segments), np.isin(np.arange(firsts[-1] + 1), firsts)
    matches = coarse_alignment(segments, segments / 100, np.concatenate(sentences), breaks, frame)
    assert len({match[:4] for match in matches} & truth) >= 55


def test_line_search_margins_equal_a_direct_calculation():
    mfcc, modgdf = np.random.default_rng(0).normal(size=(2, 3, 9)).astype(np.float32)
    owners, chains = np.array([0, 1, 1]), [[4, 5], [6, 6, 8]]
    found = _margins(mfcc, modgdf, owners, np.array([0, 2, 5]), np.concatenate(chains), WEIGHT_GRID)
    for frame, owner in enumerate(owners):
        mixed = np.outer(WEIGHT_GRID, mfcc[frame]) + np.outer(1 - WEIGHT_GRID, modgdf[frame])
        wanted = mixed[:, chains[owner]].max(axis=1) - np.delete(mixed, chains[owner], 1).max(
            axis=1
        )
        np.testing.assert_allclose(found[frame], wanted, atol=1e-5)


def recordings(speakers, texts):
    pairs = [(speaker, text) for speaker in speakers for text in texts]
    return [TrainingUtterance(Utterance(f"{s}{t}", Path(), s, t), [t], 5.0, RATE) for s, t in pairs]


def test_whole_speakers_are_held_back():
    utterances = recordings(map(str, range(20)), "abcde")
    train, dev, spare, _ = choose_dev(utterances, load_config().training)
    held = {item.speaker for item in dev + spare}
    assert len(held) == 2 and held.isdisjoint(item.speaker for item in train)


@pytest.mark.parametrize("speaker", ["only", ""])
def test_one_speaker_holds_back_sentences(speaker):
    utterances = recordings([speaker] * 2, [*map(str, range(50))])
    train, dev, *_ = choose_dev(utterances, load_config().training)
    assert len(dev) == 10
    assert {item.words[0] for item in dev}.isdisjoint(item.words[0] for item in train)


def test_tuning_never_sees_its_sentences_and_the_final_model_does(corpus, tmp_path, monkeypatch):
    lines = corpus.read_text().splitlines()
    rows = [f"{corpus.parent}/{line}" for line in lines[1:]]
    for speaker in range(8):  # a word that only this speaker says
        word = "sasa" + "ki" * speaker
        soundfile.write(tmp_path / f"{speaker}.wav", say([word], speaker)[0], RATE)
        rows.append(f"{speaker}.wav\ts{speaker}\t{word}")
    (tmp_path / "list.tsv").write_text("\n".join([lines[0], *rows]))
    (tmp_path / "lm.txt").write_text("\n".join(row.split("\t")[2] for row in rows))
    hidden, tune = [], tuning.tune

    def watched(model, dev, *rest):
        words = [item.words[0] for item in dev.utterances if item.words[0].startswith("sasa")]
        hidden.extend(word for word in words if not model.recognizable[model.lexicon.index[word]])
        assert hidden == words
        return tune(model, dev, *rest)

    monkeypatch.setattr(tuning, "tune", watched)
    whole_words = {"language_model": {"units": "words"}}  # or any word could come out
    model = aar.train(tmp_path / "list.tsv", text=tmp_path / "lm.txt", config=BRIEF | whole_words)
    assert hidden and model.recognizable[model.lexicon.encode(hidden)].all()
    assert model.tuning.held_back_wer > 0


def test_order_and_cores_do_not_change_the_model(corpus, tmp_path):
    header, *rows = corpus.read_text().splitlines()
    (corpus.parent / "reversed.tsv").write_text("\n".join([header, *rows[::-1]]))
    first = aar.train(corpus, config=QUICK, jobs=1)
    second = aar.train(corpus.parent / "reversed.tsv", config=QUICK, jobs=3)
    for name, stream in first.acoustics.gmms.items():
        np.testing.assert_allclose(
            stream.gmm.means, second.acoustics.gmms[name].gmm.means, atol=1e-4
        )
    one, other = (model.acoustics.nnets["cepstra"].layers.last for model in (first, second))
    np.testing.assert_array_equal(one, other)


def test_extra_analyses_teach_only_when_a_syllable_is_rare(tmp_path):
    corpus = write_corpus(tmp_path, range(2), 8)

    def frames(rare, analyses):
        training = {"held_back": 0, "rare_examples": rare, "extra_analyses": analyses}
        model = aar.train(corpus, config={"training": training, "weights": {"network": 0}})
        return model.acoustics.gmms["mfcc"].state_frames[4:].sum(), model.acoustics

    (plain, base), (none_rare, _), (all_rare, extra) = (
        frames(999, []),
        frames(1, [[20, 5]]),
        frames(999, [[20, 5]]),
    )
    assert none_rare == pytest.approx(plain) and all_rare == pytest.approx(3 * plain, rel=0.02)
    np.testing.assert_allclose(extra.self_loops, base.self_loops)
    np.testing.assert_allclose(extra.statistics.entropies, base.statistics.entropies)


def test_a_numeral_takes_its_own_audio(corpus, tmp_path):
    folder = Path(shutil.copytree(corpus.parent, tmp_path / "corpus"))
    samples, times = say(["sama", "lemusiko", "tiku"], speaker=2)
    soundfile.write(folder / "s2/numeral.wav", samples, RATE)
    (folder / "s2/numeral.txt").write_text("sama 25 tiku")
    model = aar.train(folder, config=QUICK)
    assert model.summary.left_out == 0 and "25" not in model.lexicon.words

    acoustic_model = AcousticModel(model)
    (scores,) = acoustic_model.score(acoustic_model.front_end.chunks([(0, samples)]), True)
    lexicon = model.lexicon.for_words(["sama", "25", "tiku"], model.syllabifier)
    acoustics, words = model.acoustics, lexicon.encode(["sama", "25", "tiku"])
    models = build_word_hmms(
        Topology(lexicon, model.config.units), acoustics.tree, acoustics.self_loops
    )
    states = align(models, words, Decoder(acoustic_model).weighted(scores)).frame_states
    absorbed = scores.chunk.start + 0.01 * np.flatnonzero(states == BACKGROUND)
    assert (absorbed[0], absorbed[-1]) == pytest.approx(times[1], abs=0.1)


def test_bad_recordings_are_named_and_the_rest_are_used(brief, corpus, tmp_path, cli):
    folder = Path(shutil.copytree(corpus.parent, tmp_path / "என் தரவு"))
    speech = say(["sama", "tiku"])[0]
    bad = {
        "empty": (np.zeros(0), "sama"),
        "silent": (np.zeros(RATE), "sama"),
        "crowded": (speech, "solate " * 40),
        "sparse": (say(["solate"] * 30)[0], "mu"),
        "untexted": (speech, "..."),
        "foreign": (speech, "தமிழ்"),
        "endless": (np.zeros(200 * RATE), "sama"),
    }
    for name, (samples, text) in bad.items():
        soundfile.write(folder / f"{name}.wav", samples, RATE)
        (folder / f"{name}.txt").write_text(text)
    run = cli("train", folder, "-o", folder / "மாதிரி", *brief)
    assert run.status == 0 and "held-back WER" in run.out and "general Latin" in run.err
    assert all(f"{name}.wav" in run.err for name in bad)
    summary = aar.load_model(folder / "மாதிரி").summary
    assert (summary.recordings, summary.left_out) == (96, len(bad))


def test_a_pronunciation_list_overrides_the_spelling(corpus, tmp_path, wav):
    (tmp_path / "list.tsv").write_text(
        corpus.read_text().replace("\ns", f"\n{corpus.parent}/s").replace("sama", "42")
    )
    (tmp_path / "words.txt").write_text("42 S A . M A\n")
    aar.train(
        tmp_path / "list.tsv",
        tmp_path / "model",
        pronunciations=tmp_path / "words.txt",
        config=QUICK,
    )
    word = aar.recognize(wav, tmp_path / "model").words[1]
    assert (word.word, [s.syllable for s in word.syllables]) == ("42", ["sa", "ma"])


def test_the_paper_preset_has_untied_models_and_keeps_to_the_segments(
    corpus, test_corpus, tmp_path, wav
):
    (tmp_path / "more.txt").write_text("salo kuma\n")
    model = aar.train(corpus, preset="paper", text=tmp_path / "more.txt")
    heard = np.count_nonzero(model.lexicon.examples)
    for stream in model.acoustics.gmms.values():
        assert np.diff(stream.gmm.starts)[4:].tolist() == [3] * 5 * heard
    assert model.recognizable[model.lexicon.encode(["kuma", "salo"])].tolist() == [True, False]
    assert aar.score(test_corpus, model).wer < 0.3
    cuts = np.array(
        [
            s.start + (s.end - s.start) * part
            for s in aar.segment(wav)
            for part in (0, 1 / 3, 1 / 2, 2 / 3)
        ]
    )
    starts = [s.start for word in aar.recognize(wav, model).words for s in word.syllables]
    assert starts and all(abs(cuts - start).min() < 0.011 for start in starts)
