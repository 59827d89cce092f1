"""Speech beside a louder speaker or a loud sound, with a model trained on synthetic toy speech."""

import numpy as np
import pytest
import soxr
from toy_speech import RATE, say

import aar
from aar.config import load_config
from aar.signal.bandwidth import is_narrow
from aar.signal.features import CepstralExtractor
from aar.signal.frontend import FrontEnd
from aar.signal.vad import control_gain, cut_at_pauses

FIRST, SECOND = ["tiku", "sama", "mu", "solate"], ["lika", "mosa", "kimo", "kume"]
TIMES = np.arange(3 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(TIMES))


def notes(beat):
    pitches = 220 * 2 ** (
        np.random.default_rng(0).integers(13, size=30)[(TIMES // beat).astype(int)] / 12
    )
    return sum(np.sin(2 * np.pi * k * pitches * TIMES) / k for k in range(1, 7))


SOUNDS = {
    "knock": (NOISE * np.exp(-TIMES / 0.05))[TIMES < 0.3],
    "thud": (np.sin(2 * np.pi * 170 * TIMES) * np.exp(-TIMES / 0.04))[TIMES < 0.25],
    "clap": NOISE[TIMES < 0.05],
    "long burst": NOISE[TIMES < 1],
    "short beep": np.sin(2 * np.pi * 1000 * TIMES[TIMES < 0.06]),
    "long beep": np.sin(2 * np.pi * 300 * TIMES[TIMES < 1]),
    "jingle": notes(0.4),
    "quick jingle": notes(0.13),
}


def loud(name):
    """30 dB above toy speech's vowels."""
    return 3 * SOUNDS[name] / SOUNDS[name].std()


def turn(words, speaker, down=0, margin=None):
    """Samples; with a `margin`, only that many seconds of pause at each end."""
    samples, times = say(words, speaker)
    if margin is not None:
        samples = samples[int((times[0][0] - margin) * RATE) : int((times[-1][1] + margin) * RATE)]
    return samples * 10 ** (-down / 20)


def joined(*parts):
    """As a 16-bit file would hold them."""
    whole = np.concatenate(parts)
    return (np.rint(whole / abs(whole).max() * 30000) / 32768).astype(np.float32)


def room(seconds):
    return np.random.default_rng(1).normal(0, 4e-4, int(seconds * RATE))


def breath():
    return 0.002 * (NOISE[: RATE // 2] * np.hanning(RATE // 2)) + room(0.5)


def spans_between_pauses(segments):
    starts, ends = {s.start for s in segments}, {s.end for s in segments}
    return sorted(starts ^ ends)


def live_words(recognizer, samples):
    live = recognizer.live(RATE)
    return [word.word for words in live.feed(samples) + live.finish() for word in words]


@pytest.mark.parametrize("down", [20, 30, 40])
@pytest.mark.parametrize("margin", [None, 0.05])
def test_a_quiet_speaker_is_heard_before_and_after_a_loud_one(recognizer, down, margin):
    first, second = turn(FIRST, 11, down, margin), turn(SECOND, 9, 0, margin)
    samples = joined(first, second, first, second)
    assert recognizer.recognize(samples, RATE).text.split() == 2 * (FIRST + SECOND)


def test_a_quiet_speaker_is_heard_over_the_loud_ones_noise_and_offset(recognizer):
    samples = joined(turn(FIRST, 11) + 0.05, turn(SECOND, 9, 30))
    samples += np.random.default_rng(0).normal(0, 5e-5, len(samples))
    assert recognizer.recognize(samples, RATE).text.split() == FIRST + SECOND


@pytest.mark.parametrize("name", SOUNDS)
@pytest.mark.parametrize("place", range(3))
def test_a_loud_sound_next_to_the_words_changes_none(recognizer, name, place):
    parts = [turn(FIRST, 11, margin=0.05), turn(SECOND, 11, margin=0.05)]
    parts.insert(place, loud(name))
    assert recognizer.recognize(joined(*parts), RATE).text.split() == FIRST + SECOND


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
def test_one_voice_with_its_breaths_and_faint_sounds_is_left_as_it_is(rate):
    faint = [breath(), *(1e-3 * loud(name) for name in ("knock", "thud", "jingle"))]
    parts = [part for sound in faint for part in (turn(FIRST, 11), sound, room(1))]
    samples = soxr.resample(joined(*parts), RATE, rate)
    assert np.array_equal(control_gain(samples, rate), samples)


def test_a_loud_whisper_is_turned_down_and_not_muted():
    whisper = 3 * NOISE * np.sin(2 * np.pi * 2 * TIMES) ** 2
    evened = control_gain(joined(whisper, turn(FIRST, 11)), RATE)
    assert 0.3 < evened[: len(whisper)].std() / evened[len(whisper) :].std() < 3


def test_segments_and_alignment_ignore_the_levels(model):
    first, second, knock = turn(FIRST, 11), turn(SECOND, 9), loud("knock")
    even, uneven = joined(0 * knock, first, second), joined(knock, first, second / 50)
    expected, found = (spans_between_pauses(aar.segment(x, RATE)) for x in (even, uneven))
    np.testing.assert_allclose(found, expected, atol=0.05)
    text = " ".join(FIRST + SECOND)
    expected, found = (aar.align(x, None, model, RATE, transcript=text) for x in (even, uneven))
    assert not found.doubtful
    assert [w.end for w in found.words] == pytest.approx([w.end for w in expected.words], abs=0.05)


def test_training_and_the_encoder_get_both_speakers_at_one_level():
    config, first = load_config(), turn(FIRST, 11)
    samples = joined(loud("knock"), first, first / 50)
    extractor = CepstralExtractor.design(config.features)
    framed = {"samples": lambda batch: [part.reshape(-1, RATE // 100) for part in batch]}
    front_end = FrontEnd(extractor, config.segmentation, RATE, encoders=framed)
    (chunk,) = front_end.chunks([(0, samples)])
    energies = [half.mean() for half in np.array_split(chunk.inputs["cepstra"][chunk.speech, 0], 2)]
    assert energies[0] == pytest.approx(energies[1], abs=0.3)
    peaks = [abs(half).max() for half in np.array_split(chunk.inputs["samples"], 2)]
    assert peaks[0] == pytest.approx(peaks[1], rel=0.2)


def test_a_long_recording_is_cut_in_a_pause_and_not_in_the_quiet_speakers_words():
    unbroken = np.concatenate([turn(["mosa"], 9, 50, 0)] * 25)
    before = np.concatenate([turn(FIRST, 11)] * 4)
    samples = np.concatenate([before, unbroken, before]).astype(np.float32)
    (_, piece), *_ = cut_at_pauses([samples], RATE)
    assert not len(before) < len(piece) < len(before) + len(unbroken)


def test_a_loud_low_sound_does_not_pass_for_a_telephone_line():
    assert not is_narrow(
        joined(10 * loud("jingle") * np.hanning(len(TIMES)), turn(FIRST, 11)), RATE
    )


def test_live_input_hears_a_quiet_speaker_as_soon_as_a_loud_one(recognizer):
    live = recognizer.live(RATE)
    heard = live.feed(joined(turn(FIRST, 11), room(0.6), turn(SECOND, 9, 35), room(0.6) / 50))
    assert [[word.word for word in words] for words in heard] == [FIRST, SECOND]


@pytest.mark.parametrize("pause", [0.05, 1, 5])
def test_live_input_makes_no_words_of_knocks_and_breaths(recognizer, pause):
    parts = [turn(FIRST, 11), loud("knock"), breath(), turn(SECOND, 11), loud("jingle")]
    samples = joined(loud("knock"), room(0.7), *(x for part in parts for x in (part, room(pause))))
    assert live_words(recognizer, samples) == FIRST + SECOND
