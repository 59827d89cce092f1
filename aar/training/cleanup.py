"""Data cleanup: find the utterances whose transcript is not what is said, and the duplicates.

Each is force-aligned with its transcript and with decoys, which have other words of the same
lengths. A wrong transcript does no better than a decoy. Nor does a right one in heavy noise, but
there every state scores alike, so only the wrong one also falls far below the best states.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from aar.acoustic import gmm_estimation
from aar.acoustic.gmm import expand
from aar.acoustic.gmm_stream import GmmScorer, GmmStream, GmmSystem
from aar.acoustic.topology import Topology
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE
from aar.decoding.alignment import align
from aar.decoding.scorer import TableScorer, WeightedScores
from aar.decoding.word_hmms import build_word_hmms
from aar.progress import log
from aar.streams import PRIMARY
from aar.training.accumulate import aligned_frames, update_gmm
from aar.training.dataset import SpeakerBatch, Trained, TrainingSet, shuffled
from aar.training.duplicates import find_duplicates
from aar.training.features import subset
from aar.training.gmm import mono_sample, train_mono, train_tri
from aar.training.left_out import LeftOut, leave_out
from aar.training.run import TrainingRun

_FEWEST_TO_JUDGE = 20  # utterances
_MANY_WRONG = 0.05  # share of the utterances
_FOLDS, _DECOYS = 8, 2
_REACH, _DRAWS = 15, 4  # a decoy's word is drawn from those this near in order of length
_USUAL = 90  # the percentile of the gains that stands for a right transcript
_LEAST_USUAL = 0.33  # below this, the models tell right from wrong too poorly to judge
_LOW_GAIN, _HIGH_DEFICIT = 0.45, 1.5  # times those of a right transcript


class Fits(NamedTuple):
    """Of each utterance's transcript, in the data's order. NaN where there is nothing to judge."""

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


@dataclass(frozen=True)
class Cleaned:
    kept: np.ndarray  # (utterances,)
    left_out: list[LeftOut]
    transcripts_fit: bool  # see `Summary`


def clean_up(run: TrainingRun, tri: Trained) -> tuple[Cleaned, Trained]:
    """Judge every transcript by the triphones. If many are wrong, train again without those."""
    data = tri.data
    if len(data.utterances) < _FEWEST_TO_JUDGE or not run.config.training.check_transcripts:
        return drop_faulty(data, None), tri
    fits = transcript_fits(run, data, tri.system, _cross_validated(run, tri))
    if fits.wrong.mean() > _MANY_WRONG:
        log.info("%.0f%% of the transcripts seem wrong; checking again", 100 * fits.wrong.mean())
        trusted = subset(run, data, list(compress(data.utterances, ~fits.wrong)), "trusted")
        trusted = trusted.with_cmn(trusted.speech_mean())
        tri = train_tri(run, trusted, train_mono(run, mono_sample(trusted)))
        fits = transcript_fits(run, data, tri.system, _cross_validated(run, tri))
        trusted.delete_cepstra()
    if not fits.telling:
        log.warning(
            "%s: the transcripts fit the audio little better than wrong ones would; check that "
            "the rows or names are not shifted. Very noisy or very little speech does this too",
            run.corpus,
        )
    return drop_faulty(data, fits), tri


def transcript_fits(
    run: TrainingRun, data: TrainingSet, system: GmmSystem, streams: Sequence[GmmStream]
) -> Fits:
    """Each utterance is judged by its fold's stream."""
    hmms, decoys = (
        build_word_hmms(run.topology, system.tree, system.self_loops),
        _Decoys(run.topology),
    )
    weights, penalty = np.ones((len(run.topology.sizes), 1), "f4"), run.config.weights.pause_penalty

    def fit(words: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
        frames, onsets = np.arange(len(scores)), np.zeros(len(scores), np.float32)
        weighted = WeightedScores([TableScorer(scores)], weights, onsets, penalty)
        path = align(hmms, words, weighted)
        assert path  # utterances too short for their text were left out
        others = [other for text in decoys.make(words) if (other := align(hmms, text, weighted))]
        states, best = path.frame_states, scores.max(axis=1)
        if not others:
            return np.nan, np.nan
        judged = states != BACKGROUND  # a note or a numeral may be anything
        deficit = (best - scores[frames, states])[judged].sum()
        by_chance = np.mean([(best - scores[frames, o.frame_states])[judged].sum() for o in others])
        speech = max(np.count_nonzero(states >= FIRST_SPEECH_STATE), 1)
        return 1 - deficit / (by_chance + 1e-6), deficit / speech

    def batch_fits(batch: SpeakerBatch) -> list[tuple[float, float]]:
        features, folds = batch.features(streams[0].projection), _folds(batch, len(streams))
        return [
            fit(words, GmmScorer(streams[fold], features[span]).scores())
            for words, span, fold in zip(
                batch.transcripts, batch.timeline.spans, folds, strict=True
            )
        ]

    return Fits(*np.concatenate(list(run.map(batch_fits, data, "Checking transcripts"))).T)


def drop_faulty(data: TrainingSet, fits: Fits | None) -> Cleaned:
    """Drop the wrong transcripts. Of copies, keep the first with the text that fits best."""
    utterances, transcripts_fit = data.utterances, fits is None or fits.telling
    fits = fits or Fits(*np.full((2, len(utterances)), np.nan))
    reasons = dict.fromkeys(np.flatnonzero(fits.wrong).tolist(), "text does not match the audio")
    for group in find_duplicates(data):
        if copies := [place for place in group.tolist() if place not in reasons]:
            words = utterances[max(copies, key=fits.gains.__getitem__)].words
            kept = next(place for place in copies if utterances[place].words == words)
            reason = f"same audio as {utterances[kept].utterance.name}"
            reasons |= {place: reason for place in copies if place != kept}
    left_out = [leave_out(utterances[place], reasons[place]) for place in sorted(reasons)]
    return Cleaned(~np.isin(range(len(utterances)), list(reasons)), left_out, transcripts_fit)


def _cross_validated(run: TrainingRun, trained: Trained) -> list[GmmStream]:
    """For each fold of the utterances, the Gaussians as the other folds estimate them.

    A model that has learned from a wrong transcript would partly confirm it.
    """
    tree, stream = trained.system.tree, trained.system.gmms[PRIMARY]

    def add(batch: SpeakerBatch, by_fold: np.ndarray) -> None:
        terms, states = expand(batch.features(stream.projection)), run.frame_states(batch, tree)
        folds = np.repeat(_folds(batch, _FOLDS), np.diff(batch.timeline.starts))
        for fold, statistics in enumerate(by_fold):
            frames = aligned_frames(states, np.flatnonzero(folds == fold))
            gmm_estimation.accumulate(statistics, stream.gmm, terms, frames)

    shape = (_FOLDS, *stream.gmm.natural_parameters.shape)
    (by_fold,) = run.accumulate(add, trained.data, [shape], "Estimating")
    return [update_gmm(run, stream, np.delete(by_fold, n, 0).sum(axis=0)) for n in range(_FOLDS)]


def _folds(batch: SpeakerBatch, count: int) -> list[int]:
    return [shuffled(item.utterance.name) % count for item in batch.utterances]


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
        original = set(self._lexicon.syllables_of(word).tolist())
        for other in self._by_size[random.integers(lowest, min(rank + reach + 1, count))].tolist():
            syllables = self._lexicon.syllables_of(other).tolist()
            if 2 * sum(syllable in original for syllable in syllables) <= len(syllables):
                return int(other)
        return word
