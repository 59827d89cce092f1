"""Any word can come out: the language model backs off from words to letters."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy_speech import RATE, say

import aar
from aar.config import load_config
from aar.language.arpa import arpa_lines
from aar.language.lexicon import build_lexicon
from aar.language.ngrams import advance
from aar.text.normalise import normalise
from aar.text.syllables import make_syllabifier
from aar.training.lm import train_lm
from aar.transcript import TimedSyllable


def language_model(text, **settings):
    syllabifier = make_syllabifier([text], None, None, "the text")
    sentences = [normalise(line, syllabifier.rules) for line in text.splitlines()]
    lexicon = build_lexicon(Counter(word for words in sentences for word in words), syllabifier)
    config = load_config({"language_model": settings}).language_model
    return train_lm([sentences], [], lexicon, syllabifier, config)


def spelling(lm):
    allowed = np.isfinite(lm.ngrams.log_prob[1 : 1 + len(lm.lexicon.words)]) & lm.lexicon.spoken
    encode = lm.lexicon.subword_encoder(allowed)
    return lambda word: lm.lexicon.decode(np.array(encode(word), int))


TONAL = spelling(language_model("báatúsá ambángé\nsωndω l'ibέmbέ"))


@given(st.text("báatúsmngéωdiέ", min_size=1, max_size=12))
def test_every_word_of_known_letters_can_come_out(word):
    assert TONAL(word) == [word]


@pytest.mark.parametrize(
    ("text", "word"),
    [("ഞാൻ നാളെ രാവിലെ പോകും", "കിളി"), ("ሰላም ነው", "ጩኸት"), ("வணக்கம் தமிழ்", "கிழமி")],
)
def test_new_syllables_of_other_scripts_can_come_out(text, word):
    assert spelling(language_model(text))(word) == [word]
    assert not spelling(language_model(text, units="words"))(word)


def test_the_mixed_model_sums_to_one_and_gives_no_phrase_away():
    lm = language_model("ka ta mu si\n" + "ka\nta\nmu\nsi\n" * 3 + "lo mi ku\n" * 2)
    for history in range(len(lm.ngrams.word)):
        log_probs = [advance(lm.ngrams, history, word)[0] for word in range(len(lm.lexicon.words))]
        assert np.exp(log_probs).sum() == pytest.approx(1, abs=1e-4)
    listed = "".join(arpa_lines(lm.ngrams, lm.lexicon.words))
    assert "lo mi ku" in listed and "ka ta mu" not in listed  # though each BPE cuts it alike


def test_a_new_word_of_syllables_in_new_places_is_recognized(recognizer):
    assert recognizer.recognize(say(["sama", "maku", "ta"], 11)[0], RATE).text == "sama maku ta"


def test_letters_are_timed_as_the_syllables_that_they_make(model):
    parts = [TimedSyllable(text, n, n + 1) for n, text in enumerate(["s", "e", "l", "ki"])]
    whole = [TimedSyllable("sel", 0, 3), TimedSyllable("ki", 3, 4)]
    assert model.whole_syllables("selki", parts) == model.whole_syllables("selki", whole) == whole


def test_added_text_keeps_a_word_whole_and_not_in_letters(model, tmp_path):
    (tmp_path / "new.txt").write_text("selki sasomi\n")
    words = aar.adapt(model, text=tmp_path / "new.txt").lexicon.words
    assert "selki" in words and "sasomi" not in words
