"""Who speaks when."""

import numpy as np
import pytest
from conftest import SAID
from toy_speech import RATE, say

from aar.recognition import batching
from aar.signal.diarization import Phrases, diarize


def planted(speakers, seed=0):
    """A phrase of two seconds for each, from voices that are far closer than their frames.

    Speaker -1 is a cry that came out as words.
    """
    random = np.random.default_rng(seed)
    voices = random.normal(0, 0.5, (max(speakers) + 1, 30))
    drift = random.normal(0, 0.25, (len(speakers), 30))
    cries = np.array(speakers) < 0
    drift[cries] *= 20
    frames = np.repeat(voices[speakers] + drift, 250, axis=0)
    frames += random.normal(size=frames.shape)
    words = 2.5 * np.arange(len(speakers))[:, None] + [0, 1, 1, 2]
    words = np.column_stack([words.reshape(-1, 2), np.repeat(np.where(cries, 0.1, 0.8), 2)])
    return Phrases.measure(frames @ random.normal(size=(30, 30)), 0, 0.01, words)


@pytest.mark.parametrize("count", [1, 2, 5, 12])
def test_planted_speakers_are_counted_and_keep_their_labels(count):
    speakers = np.repeat(np.tile(np.arange(count), 3), 4)
    np.testing.assert_array_equal(diarize(planted(speakers, count)), speakers)


def test_a_given_count_is_kept_to():
    speakers = np.repeat([0, 1, 2, 0, 1, 2], 4)
    assert [diarize(planted(speakers), count).max() + 1 for count in (1, 2, 3)] == [1, 2, 3]
    assert diarize(planted([0, 1]), 2).tolist() == [0, 1]
    assert diarize(planted([0]), 5).tolist() == [0]


@pytest.mark.parametrize("count", [None, 3])
def test_cries_take_no_cluster_from_the_speakers(count):
    speakers = np.insert(np.repeat([0, 1, 2, 0, 1, 2], 4), [4, 4, 12, 12], -1)
    found = diarize(planted(speakers), count)
    np.testing.assert_array_equal(found[speakers >= 0], speakers[speakers >= 0])


def test_speech_with_no_pause_is_cut_into_phrases_between_words():
    words = np.arange(100)[:, None] * [0.4, 0.4, 0] + [0, 0.4, 1]
    times = Phrases.measure(np.zeros((4000, 2)), 0, 0.01, words).times
    assert np.diff(times).max() <= 6 and np.isin(times[:, 0], words[:, 0]).all()
    assert np.diff(times).sum() == pytest.approx(40)


def test_turns_cover_the_words_and_keep_their_labels_across_windows(recognizer, monkeypatch):
    monkeypatch.setattr(batching, "_WINDOW_SECONDS", 20)
    voices = [voice for voice in (0, 7, 0, 7) for _ in range(4)]
    clips = [say(SAID, voice, seed)[0] for seed, voice in enumerate(voices)]
    transcript = recognizer.recognize(np.concatenate(clips), RATE)
    ends = np.cumsum([len(clip) for clip in clips]) / RATE
    assert transcript.seconds > 40 and len(transcript.words) == len(SAID) * len(clips)
    for word in transcript.words:
        (turn,) = (t for t in transcript.turns if t.start <= word.start and word.end <= t.end)
        assert turn.speaker == {0: "S1", 7: "S2"}[voices[ends.searchsorted(word.start)]]
