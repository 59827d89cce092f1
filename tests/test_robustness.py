"""Degraded copies, stream weights that follow the recording, and advice on hard recordings."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import SAID
from msgspec import structs
from scipy.signal import correlate, welch
from toy_speech import RATE, say

import aar
from aar.signal.augmentation import Condition, active_level, room_response
from aar.signal.synthetic_sounds import noise

SPEECH = say(SAID, 11)[0]


def condition(seed, top=RATE / 2):
    return Condition.draw(RATE, top, say(SAID, 2)[0], np.random.default_rng(seed))


def noisy(snr):
    sound = noise(len(SPEECH), RATE, np.random.default_rng(3))
    return SPEECH + sound * (10 ** (-snr / 20) * active_level(SPEECH) / active_level(sound))


@pytest.mark.parametrize("seed", range(25))
def test_a_degraded_copy_differs_but_keeps_its_length_level_and_timing(seed):
    degraded = condition(seed)(SPEECH)
    assert degraded.shape == SPEECH.shape and degraded.dtype == np.float32
    assert abs(20 * np.log10(active_level(degraded) / active_level(SPEECH))) <= 3.01
    assert np.corrcoef(degraded, SPEECH)[0, 1] < 0.999
    np.testing.assert_array_equal(degraded, condition(seed)(SPEECH))
    dry = replace(condition(seed), room=None)(SPEECH)
    assert abs(correlate(dry, SPEECH).argmax() - (len(SPEECH) - 1)) <= 2


def test_a_telephone_model_gets_no_sound_above_its_band():
    hertz, power = welch(replace(condition(0, top=4000), clipping=None)(SPEECH), RATE)
    assert power[hertz > 5500].max() < 1e-5 * power.max()


@pytest.mark.parametrize("seed", range(5))
def test_a_room_starts_with_the_direct_sound_and_decays_by_60_decibels(seed):
    response = room_response(RATE, np.random.default_rng(seed))
    first, *_, last = (np.square(part).mean() for part in np.array_split(response[160:], 10))
    assert response[0] == 1 and 45 < 10 * np.log10(first / last) < 70


def test_a_model_of_clean_speech_copes_with_a_noisy_room(recognizer):
    """Without degraded copies, it gets four of these right."""
    time = np.arange(RATE // 2) / RATE
    response = np.random.default_rng(0).normal(0, 0.06, len(time)) * 10 ** (-6 * time)
    response[0] = 1
    clips = [np.convolve(say(SAID, 11, seed)[0], response) for seed in range(6)]
    clips = [clip + np.random.default_rng(0).normal(0, 0.025, len(clip)) for clip in clips]
    assert sum(own.text.split() == SAID for own in recognizer.recognize_all(clips, RATE)) >= 5


def test_the_network_takes_over_where_the_gaussians_stop_fitting(recognizer):
    def network_share(decoder, samples):
        acoustic_model = decoder.acoustic_model
        (scores,) = acoustic_model.score(acoustic_model.front_end.chunks([(0, samples)]), True)
        weights = decoder.weighted(scores).stream_weights
        assert weights.sum(axis=1) == pytest.approx(1, abs=1e-5)
        return weights[0, -1]

    decoder, tuned = recognizer.decoder, recognizer.decoder.weights
    assert network_share(decoder, noisy(0)) > max(network_share(decoder, SPEECH), 0.95)
    fixed = decoder.with_weights(structs.replace(tuned, cross_entropy=0))
    assert network_share(fixed, noisy(0)) == pytest.approx(tuned.network)


def test_recordings_beyond_the_model_are_named_and_then_counted(model, caplog):
    # The toy dev set has no errors, so its own calibration is sure of nearly everything.
    by_fit = [structs.replace(model.tuning, calibration=(1, 0, 0, 1, 0))]
    recognizer = aar.Recognizer(replace(model, tuned=by_fit))
    foreign = say(["lelulo", "usiki", "ilamu", "toketu", "emuli", "kasile"], 9)[0]
    recognizer.recognize(say(SAID * 2, 11)[0], RATE)
    assert not caplog.records
    list(recognizer.recognize_all([foreign] * 5, RATE))
    assert caplog.text.count("it is beyond this model") == 3 and "In all, 5" in caplog.text
