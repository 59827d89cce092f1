"""Data cleanup: find the utterances whose transcript is not what is said, and the duplicates.

Each is force-aligned with its transcript and with decoys, which have other words of the same
lengths. A wrong transcript does no better than a decoy. Nor does a right one in heavy noise, but
there every state scores alike, so only the wrong one also falls far below the best states.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aar.acoustic import gmm_estimation
from aar.acoustic.gmm import expand
from aar.acoustic.gmm_stream import GmmScorer, GmmStream
from aar.acoustic.topology import Topology
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE
from aar.search.alignment import align
from aar.search.scorer import TableScorer, WeightedScores
from aar.search.word_hmms import build_word_hmms
from aar.training.accumulate import Passes, labelled_frames
from aar.training.dataset import SpeakerBatch
from aar.training.duplicates import find_duplicates
from aar.training.gmm import Aligning
from aar.training.holdout import TrainingUtterance, shuffled
from aar.training.left_out import LeftOut, leave_out

_FOLDS, _DECOYS = 8, 2
_REACH, _DRAWS = 15, 4  # a decoy's word is drawn from those this near in order of length
_USUAL = 90  # the percentile of the gains that stands for a right transcript
_LEAST_USUAL = 0.33  # below this, the models tell right from wrong too poorly to judge
_LOW_GAIN, _HIGH_DEFICIT = 0.45, 1.5  # times those of a right transcript


class Fits(NamedTuple):
    """Of each utterance's transcript, in the voices' order. NaN where there is nothing to judge."""

    gains: np.ndarray  # from the decoys' score, 0, to that of each frame's best state, 1
    deficits: np.ndarray  # nats below the best states, for each frame of speech

    @property
    def telling(self) -> bool:
        gains = self.gains[~np.isnan(self.gains)]
        return bool(len(gains) and np.percentile(gains, _USUAL) >= _LEAST_USUAL)

    @property
    def wrong(self) -> np.ndarray:
        if not self.telling:
            return np.zeros(len(self.gains), bool)
        usual = np.nanpercentile(self.gains, _USUAL)
        usual_deficit = np.median(self.deficits[self.gains >= 0.75 * usual])
        return (self.gains < _LOW_GAIN * usual) & (self.deficits > _HIGH_DEFICIT * usual_deficit)


class Cleaned(NamedTuple):
    recordings: list[TrainingUtterance]
    left_out: list[LeftOut]
    transcripts_fit: bool  # see `Summary`


def cross_validated(passes: Passes, aligning: Aligning) -> list[GmmStream]:
    """For each fold of the utterances, the Gaussians as the other folds estimate them.

    A model that has learned from a wrong transcript would partly confirm it.
    """
    tree, stream, _ = aligning

    def add(voice: SpeakerBatch, moments: np.ndarray) -> None:
        terms = expand(passes.features(voice, stream.projection))
        states = passes.frame_states(voice, tree)
        folds = np.repeat(_folds(voice, _FOLDS), np.diff(voice.starts))
        for fold, own in enumerate(moments):
            frames = labelled_frames(states, np.flatnonzero(folds == fold))
            gmm_estimation.accumulate(own, stream.gmm, terms, frames)

    (moments,) = passes.total(add, [(_FOLDS, *stream.gmm.natural_parameters.shape)], "Estimating")
    return [passes.updated(stream, np.delete(moments, n, 0).sum(axis=0)) for n in range(_FOLDS)]


def transcript_fits(passes: Passes, aligning: Aligning, streams: Sequence[GmmStream]) -> Fits:
    """Each utterance is judged by its fold's stream."""
    tree, stream, self_loops = aligning
    models, decoys = build_word_hmms(passes.topology, tree, self_loops), _Decoys(passes.topology)
    shares = np.ones((len(passes.topology.sizes), 1), np.float32)

    def fit(words: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
        frames = np.arange(len(scores))
        onsets = np.zeros(len(scores), np.float32)
        evidence = WeightedScores(
            [TableScorer(scores)], shares, onsets, passes.config.weights.pause_penalty
        )
        own = align(models, words, evidence)
        assert own  # clips too short for their text were left out
        others = [found for text in decoys.make(words) if (found := align(models, text, evidence))]
        states, best = own.frame_states, scores.max(axis=1)
        if not others:
            return np.nan, np.nan
        judged = states != BACKGROUND  # a note or a numeral may be anything
        deficit = (best - scores[frames, states])[judged].sum()
        by_chance = np.mean([(best - scores[frames, o.frame_states])[judged].sum() for o in others])
        speech = max(np.count_nonzero(states >= FIRST_SPEECH_STATE), 1)
        return 1 - deficit / (by_chance + 1e-6), deficit / speech

    def fits(voice: SpeakerBatch) -> list[tuple[float, float]]:
        features = passes.features(voice, stream.projection)
        parts, folds = np.split(features, voice.starts[1:-1]), _folds(voice, len(streams))
        return [
            fit(words, GmmScorer(streams[fold], own).scores())
            for words, own, fold in zip(voice.transcripts, parts, folds, strict=True)
        ]

    return Fits(*np.concatenate(list(passes.each(fits, "Checking transcripts"))).T)


def clean(voices: Sequence[SpeakerBatch], fits: Fits | None) -> Cleaned:
    """Drop the wrong transcripts. Of copies, keep the first with the text that fits best."""
    recordings = [recording for voice in voices for recording in voice.recordings]
    transcripts_fit = fits is None or fits.telling
    fits = fits or Fits(*np.full((2, len(recordings)), np.nan))
    reasons = dict.fromkeys(np.flatnonzero(fits.wrong).tolist(), "text does not match the audio")
    for group in find_duplicates(voices):
        copies = [place for place in group.tolist() if place not in reasons]
        if copies:
            words = recordings[max(copies, key=fits.gains.__getitem__)].words
            kept = next(place for place in copies if recordings[place].words == words)
            reason = f"same audio as {recordings[kept].utterance.name}"
            reasons |= {place: reason for place in copies if place != kept}
    return Cleaned(
        [recording for place, recording in enumerate(recordings) if place not in reasons],
        [leave_out(recordings[place], reasons[place]) for place in sorted(reasons)],
        transcripts_fit,
    )


def _folds(voice: SpeakerBatch, count: int) -> list[int]:
    return [shuffled(recording.utterance.name) % count for recording in voice.recordings]


class _Decoys:
    """Makes wrong transcripts: each spoken word becomes one of about its length, and unlike it."""

    def __init__(self, topology: Topology):
        self._lexicon, sizes = topology.lexicon, np.diff(topology.words[2])
        spoken = np.flatnonzero(self._lexicon.spoken)
        mixed = np.random.default_rng(0).permutation(spoken)  # neighbours should not be akin
        self._by_size = mixed[sizes[mixed].argsort(kind="stable")]
        self._rank = dict(zip(self._by_size.tolist(), range(len(spoken)), strict=True))

    def make(self, words: np.ndarray) -> list[np.ndarray]:
        random = np.random.default_rng(zlib.crc32(words.tobytes()))
        made = [np.array([self._other(w, random) for w in words.tolist()]) for _ in range(_DECOYS)]
        return [decoy for decoy in made if (decoy != words).any()]

    def _other(self, word: int, random: np.random.Generator) -> int:
        """The first of a few draws that has at most half of its syllables from `word`."""
        if word not in self._rank:
            return word
        rank, count = self._rank[word], len(self._by_size)
        reach = min(_REACH, count // 8 + 1)
        lowest = [max(rank - reach, 0)] * _DRAWS + [0] * _DRAWS  # then any shorter word will do
        own = set(self._lexicon.syllables_of(word).tolist())
        for other in self._by_size[random.integers(lowest, min(rank + reach + 1, count))].tolist():
            syllables = self._lexicon.syllables_of(other).tolist()
            if 2 * sum(syllable in own for syllable in syllables) <= len(syllables):
                return int(other)
        return word
