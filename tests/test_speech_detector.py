"""Music and other sounds give no words, and speech beside or over them is kept. Synthetic audio."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import soxr
from toy_speech import RATE, say

import aar
from aar.config import load_config
from aar.files.audio import as_source
from aar.model.model import make_front_end
from aar.neural.speech_detector import speech_log_odds
from aar.signal.chunks import Chunk, Timeline
from aar.signal.detector_features import ROW_STEP
from aar.signal.features import CepstralExtractor
from aar.signal.non_speech import speech_parts
from aar.signal.synthetic_sounds import knocks, music, noise
from aar.training.bulletins.utterances import find_matches

FIRST, SECOND = ["tiku", "sama", "mu", "solate"], ["lika", "mosa", "kimo", "kume"]
OFF = {"segmentation": {"detect_speech": False}}


def sound(make, seconds, level=0.1):
    samples = make(round(seconds * RATE), RATE, np.random.default_rng(7))
    return (level * samples / samples.std()).astype(np.float32)


def without_non_speech(blocks, detect=speech_log_odds, rate=RATE):
    removed = []
    return list(speech_parts(blocks, rate, detect, removed)), removed


def planted(*pieces):
    """Noise in pieces of (seconds, level, log odds), and a detector that reads those odds back."""
    lengths = [round(seconds * RATE) for seconds, _, _ in pieces]
    levels, odds = (np.repeat([piece[n] for piece in pieces], lengths) for n in (1, 2))
    signs = np.random.default_rng(0).choice([-1, 1], len(levels))
    by_level = dict(zip(levels, odds, strict=True))

    def detect(samples, rate):
        rows = np.arange(0, len(samples), round(ROW_STEP * rate))
        return np.maximum.reduceat([by_level[level] for level in abs(samples).tolist()], rows)

    return signs * levels, detect


def test_a_stretch_is_cut_out_across_blocks_and_the_rest_keeps_its_times():
    samples, detect = planted((4, 0.1, 5), (8, 0.5, -5), (4, 0.1, 5))
    cuts = [0, 4.5, 9, 11.8, 16]  # the first and third leave too little of it to go alone
    blocks = [(a, samples[int(a * RATE) : int(b * RATE)]) for a, b in pairwise(cuts)]
    parts, ((start, end),) = without_non_speech(blocks, detect)
    assert 4 < start <= 4.4 and 11.6 <= end < 12
    assert sum(len(part) for _, part in parts) == round((16 - end + start) * RATE)
    for time, part in parts:
        assert np.array_equal(part, samples[round(time * RATE) :][: len(part)])


@pytest.mark.parametrize(
    "middle",
    [(0.8, 0.5, -5), (4, 0.001, -5), (4, 0.5, 0)],
    ids=["short", "a pause", "doubtful and next to speech"],
)
def test_what_is_left_alone(middle):
    samples, detect = planted((2, 0.1, 5), middle, (2, 0.1, 5))
    ((_, part),), removed = without_non_speech([(0, samples)], detect)
    assert not removed and len(part) == len(samples)


def test_a_doubtful_moment_amid_music_goes_with_it():
    samples, detect = planted((2, 0.5, -5), (0.4, 0.4, 0), (2, 0.5, -5))
    ((_, part),), removed = without_non_speech([(0, samples)], detect)
    assert removed == [(0, 4.4)] and not len(part)


@pytest.mark.parametrize("length", [0, 1, 700, RATE, 3 * RATE + 1])
@pytest.mark.parametrize("value", [0, 0.5])
def test_silence_of_any_length_is_no_stretch(length, value):
    ((_, part),), removed = without_non_speech([(0, np.full(length, value, np.float32))])
    assert len(part) == length and not removed


@pytest.mark.parametrize("make", [music, noise, knocks])
@pytest.mark.parametrize("rate, gain", [(8000, 1), (16000, 1e-3), (44100, 3e4)])
def test_a_sound_goes_and_speech_over_it_stays(make, rate, gain):
    speech = say(FIRST + SECOND, 11)[0]
    samples = sound(make, 10, level=0.03)
    samples[5 * RATE :][: len(speech)] += speech
    samples = soxr.resample(gain * samples[: 5 * RATE + len(speech)], RATE, rate)
    _, ((start, end),) = without_non_speech([(0, samples)], rate=rate)
    assert start == 0 and 4.5 < end < 5 + say(FIRST + SECOND, 11)[1][0][0]


def test_an_utterance_whose_text_is_known_is_not_cut():
    config, source = load_config(), as_source(sound(music, 5), RATE)
    front_end = make_front_end(CepstralExtractor.design(config.features), config, RATE, {}, False)
    assert front_end.chunks([front_end.read_whole(source)])
    assert not front_end.chunks(front_end.read(source, removed := [])) and removed == [(0, 5)]


def test_music_has_no_words_unless_the_detector_is_off():
    samples = sound(music, 6)
    assert not aar.recognize(samples, "en-spelling", RATE).words
    assert aar.recognize(samples, "en-spelling", RATE, config=OFF).words


def test_a_quiet_speaker_is_heard_between_loud_music_in_a_file_and_live(recognizer):
    first, second, tune = say(FIRST, 11)[0] / 20, say(SECOND, 9)[0], sound(music, 14)
    samples = np.concatenate([tune, first, tune, second, tune[: 3 * RATE]])
    assert recognizer.recognize(samples, RATE).text.split() == FIRST + SECOND
    live = recognizer.live(RATE)
    assert [w.word for words in live.feed(samples) + live.finish() for w in words] == FIRST + SECOND
    assert sum(end - start for start, end in live.non_speech) == pytest.approx(31, abs=2)


def test_a_bulletins_match_does_not_span_the_music_that_was_taken_out():
    chunk = Chunk(0.0, 0.01, 200, np.array([[5, 195]]))
    timeline = Timeline([chunk, replace(chunk, start=2.5), replace(chunk, start=20.0)])
    bulletin = SimpleNamespace(timeline=timeline, text=SimpleNamespace(breaks=np.zeros(4, bool)))
    aligned = [SimpleNamespace(start=first + 5, end=first + 195) for first in (0, 200, 400)]
    spans = np.array([(match.start, match.end) for match in find_matches(bulletin, aligned, [])])
    assert timeline.seconds(spans).tolist() == [[0, 4.5], [20, 22]]
