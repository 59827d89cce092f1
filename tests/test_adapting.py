"""Open vocabulary, new words, ARPA models and new voices, on synthetic toy speech."""

import numpy as np
import pytest
import soundfile
from conftest import NO_COPIES, SAID, listed_phrases
from scipy.signal import resample_poly
from test_commands import assert_one_line
from toy_speech import RATE, WORDS, say

import aar
from aar.adaptation.lm import add_text
from aar.files.notes import NOTE
from aar.signal.bic_clustering import cluster_speakers
from aar.signal.chunks import Chunk, Timeline


def hears(model, words):
    return aar.recognize(say(words, 3)[0], model, RATE).text.split() == words


def test_words_that_are_often_new_are_built_from_pieces(tmp_path):
    random, lines = np.random.default_rng(0), ["path\tspeaker\ttext"]
    stems, endings = ["sa", "ti", "mo", "ku", "le"], ["mat", "kis", "tol", "sum"]
    for number in range(90):
        words = ["".join([*random.choice(stems, 3), random.choice(endings)]) for _ in range(2)]
        soundfile.write(tmp_path / f"{number}.wav", say(words, number % 6, number)[0], RATE)
        lines.append(f"{number}.wav\t{number % 6}\t{' '.join(words)}")
    (tmp_path / "list.tsv").write_text("\n".join(lines))
    model = aar.train(tmp_path / "list.tsv", config=NO_COPIES)
    new = ["samokutilemat", "letol"]
    samples, times = say(new, 7)
    words = aar.recognize(samples, model, RATE).words
    assert [word.word for word in words] == new and not set(new) & set(model.lexicon.words)
    assert [s.syllable for s in words[1].syllables] == ["le", "tol"]
    np.testing.assert_allclose([(w.start, w.end) for w in words], times, atol=0.07)
    spell = model.lexicon.subword_encoder(model.recognizable)
    assert model.lexicon.decode(np.array(spell("letol"))) == ["letol"]


@pytest.mark.parametrize(
    ("option", "content"),
    [
        ("--words", "\ufeffMAKI\r\n\r\n25\r\n"),
        ("--words", "maki, sama"),
        ("--text", "sama maki mu\n"),
    ],
)
def test_a_new_word_comes_out_and_the_old_ones_stay(cli, model_path, tmp_path, option, content):
    (tmp_path / "new.txt").write_text(content, encoding="utf-8")
    assert (
        cli("adapt", model_path, "-o", tmp_path / "new", option, tmp_path / "new.txt").status == 0
    )
    assert hears(tmp_path / "new", ["sama", "maki", "mu"]) and hears(tmp_path / "new", SAID)
    assert not hears(model_path, ["sama", "maki", "mu"])


def test_added_text_leaves_no_three_words_that_it_holds_once(model, tmp_path):
    (tmp_path / "new.txt").write_text("maki tuma kiso lema\nsoki temu kule\nsoki temu kule\n")
    grams = listed_phrases(aar.adapt(model, text=tmp_path / "new.txt"), tmp_path / "new.arpa")
    assert "maki tuma" in grams and "ki temu ku" in grams
    assert "ki tuma ki" not in grams and "ma kiso le" not in grams


def test_arpa_goes_out_and_comes_back(cli, model, model_path, tmp_path):
    assert cli("inspect", model_path, "--arpa", tmp_path / "own.arpa").status == 0
    back = aar.adapt(model, arpa=tmp_path / "own.arpa")
    assert back.recognizable.tolist() == model.recognizable.tolist()
    np.testing.assert_allclose(back.ngrams.log_prob[4:], model.ngrams.log_prob[4:], atol=0.01)


def test_an_arpa_model_replaces_the_vocabulary(model, tmp_path):
    lines = [
        "A title",
        "\\data\\",
        "\\1-grams:",
        "-99 <s>",
        "-0.5 </s>",
        "-0.5\tMAKI\t-0.1",
        "-0.5 mu",
    ]
    (tmp_path / "a.arpa").write_text("\r\n".join([*lines, "\\2-grams:", "-0.1 MAKI mu", "\\end\\"]))
    new = aar.adapt(model, arpa=tmp_path / "a.arpa")
    assert sorted(np.array(new.lexicon.words)[new.recognizable]) == ["maki", "mu"]
    assert hears(new, ["maki", "mu"])


def test_an_arpa_model_gives_no_note_and_names_what_it_cannot_use(model, tmp_path, capsys):
    entries = "<S> </S> mu [laughter] {noise} ++um++ !SIL <UNK> sama-kuti + жук"
    lines = ["\\1-grams:", *(f"-1 {entry}" for entry in entries.split()), "\\end\\"]
    (tmp_path / "a.arpa").write_text("\n".join(lines), encoding="utf-8")
    new = aar.adapt(model, arpa=tmp_path / "a.arpa")
    assert np.array(new.lexicon.words)[new.recognizable].tolist() == ["mu"]
    warnings = capsys.readouterr().err
    assert all(named in warnings for named in ("`sama-kuti`", "`+`", "жук", "U+0436"))


def test_a_note_in_added_text_is_no_word(model, capsys):
    plain, noted = (
        add_text(model, text, "text")
        for text in ([["sama", "maki"]], [["sama", NOTE, "maki"], [NOTE]])
    )
    np.testing.assert_array_equal(plain.ngrams.log_prob, noted.ngrams.log_prob)
    assert "left out" not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "content", "cause"),
    [
        ("--words", "தமிழ்", "Latin script"),
        ("--words", "", "no words"),
        ("--arpa", "sama mu", "ARPA"),
        ("--arpa", "\\1-grams:\n-1 mu\n\\2-grams:\n-1 mu ta\n\\end\\", "line 4"),
        ("--arpa", "\\1-grams:\n-1 mu\n\\end\\", "<s>"),
    ],
)
def test_bad_input_makes_no_model(cli, model_path, tmp_path, option, content, cause):
    (tmp_path / "bad").write_text(content, encoding="utf-8")
    run = cli("adapt", model_path, "-o", tmp_path / "new", option, tmp_path / "bad")
    assert_one_line(run, tmp_path / "bad", cause)
    assert not (tmp_path / "new").exists()


def test_the_old_model_is_not_replaced_unasked(cli, model_path, tmp_path):
    (tmp_path / "new.txt").write_text("maki")
    assert_one_line(
        cli("adapt", model_path, "-o", model_path, "--words", tmp_path / "new.txt"), "--overwrite"
    )


def odd_voice(seed):
    """Words, said by a speaker whose formants are far from any training speaker's."""
    words = np.random.default_rng(seed).choice(WORDS, 5).tolist()
    return words, resample_poly(say(words, 1, seed)[0], 4, 3).astype(np.float32)


@pytest.mark.parametrize("in_one_file", [False, True])
def test_adapting_to_a_voice_removes_errors(model, tmp_path, in_one_file):
    for part, seeds in (("known", range(20)), ("later", range(20, 28))):
        (tmp_path / part).mkdir()
        said = list(map(odd_voice, seeds))
        if in_one_file and part == "known":
            said = [([w for own, _ in said for w in own], np.concatenate([s for _, s in said]))]
        for number, (words, samples) in enumerate(said):
            soundfile.write(tmp_path / part / f"{number}.wav", samples, RATE)
            (tmp_path / part / f"{number}.txt").write_text(" ".join(words))
    adapted = aar.adapt(model, corpus=tmp_path / "known")
    before, after = (aar.score(tmp_path / "later", own).wer for own in (model, adapted))
    assert after < 0.5 * before


def test_planted_voices_are_told_apart_and_their_turns_joined():
    random, truth = np.random.default_rng(0), np.repeat([0, 1, 0, 2, 1, 0, 2], 300)
    cepstra = random.normal(size=(len(truth), 12)) + random.normal(size=(3, 12))[truth]
    turns = np.arange(0, len(truth), 300)[:, None] + [20, 280]
    found = cluster_speakers(Timeline([Chunk(0.0, 0.01, len(truth), turns)]), cepstra)
    assert [sorted(own) for own in found] == [np.flatnonzero(truth == n).tolist() for n in range(3)]
