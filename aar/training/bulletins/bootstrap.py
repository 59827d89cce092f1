"""Cut bulletins into utterances, with no model to start from.

The coarse alignment's surest matches train a first model. That model aligns the start of each
bulletin, its matches train the next, and the last one aligns them all.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from typing import NamedTuple

import numpy as np

from aar.acoustic.gmm_stream import GmmScorer, GmmStream
from aar.decoding.long_alignment import ScoreBlock, align_long
from aar.decoding.mismatches import Mismatch, describe, find_mismatches, matched_runs
from aar.decoding.word_hmms import build_word_hmms
from aar.errors import AarError
from aar.model.model import Model
from aar.progress import log, track
from aar.recognition.aligner import align_recording
from aar.signal.cmn import cmvn
from aar.signal.non_speech import Span
from aar.streams import PRIMARY
from aar.text.written import WrittenText
from aar.training.bulletins.coarse_alignment import Match, coarse_alignment
from aar.training.bulletins.utterances import (
    Bulletin,
    as_batches,
    as_utterance,
    extract_bulletin,
    find_matches,
)
from aar.training.dataset import Trained, TrainingSet, TrainingUtterance
from aar.training.features import extract_batches
from aar.training.gmm import MONO_MIXTURES, train_mono, train_tri
from aar.training.left_out import LeftOut, leave_out
from aar.training.run import TrainingRun

LONG_SECONDS = 40  # a longer recording is a bulletin
_SAMPLE_FRAMES = 120_000  # the first models learn from about this much, over all the bulletins
_LEAST_FRAMES = 6000  # of each bulletin in that sample
_CHANCE_COVERAGE = 0.4  # wrong matches that merely confirm themselves cover less of the speech
# A bulletin is trusted by its agreement, alone and beside the best one's. Runs with fewer frames
# of speech do not count toward that, since a wrong text makes many of them by chance.
_LEAST_AGREEMENT, _SHARE_OF_BEST, _TELLING_RUN = 0.15, 0.4, 250
_SEARCHES, _SEARCH_ROUNDS = 3, 8
_MOST_ROUNDS = 8  # of triphones on the sample


class Cut(NamedTuple):
    utterances: list[TrainingUtterance]  # the short ones as they were, then the bulletins' matches
    left_out: list[LeftOut]


class _Matched(NamedTuple):
    bulletin: Bulletin
    matches: list[Match]
    mismatches: list[Mismatch]

    @property
    def agreement(self) -> float:
        """The mean of two shares: of its speech, and of its text, that lie in long matched runs."""
        speech, count = self.bulletin.timeline.speech, len(self.bulletin.words)
        runs = matched_runs(count, self.mismatches)
        owners = np.searchsorted([run.stop for run in runs], [m.last for m in self.matches])
        spoken = [speech[match.start : match.end].sum() for match in self.matches]
        frames = np.bincount(owners, spoken, len(runs))
        telling = frames >= _TELLING_RUN
        words = sum(map(len, compress(runs, telling)))
        return float(frames[telling].sum() / max(speech.sum(), 1) + words / count) / 2


class _Step(NamedTuple):
    """How a round trains and aligns. See `decoding.long_alignment` for the filler."""

    mixtures: tuple[int, ...]  # of monophones from a fresh start; empty for triphones
    filler: float


# Models too small to learn wrong matches by heart, made to match nearly everything. Over several
# rounds the phones' true pattern wins, even from a coarse alignment that is mostly wrong.
_SEARCHING = _Step((1, 1, 2), 0.3)
_STRICT = _Step(MONO_MIXTURES, 0.18)
_TRIPHONES = _Step((), 0.26)
_FINISHED_FILLER = 0.3


@dataclass(frozen=True)
class _Round:
    """What one round matched in the first `frames` of some bulletins, and with which models."""

    matched: list[_Matched]
    frames: int
    trained: Trained | None = None

    @property
    def coverage(self) -> float:
        inside = total = 0
        for bulletin, matches, _ in self.matched:
            speech = bulletin.timeline.speech[: self.frames]
            inside += sum(speech[match.start : match.end].sum() for match in matches)
            total += speech.sum()
        return float(inside / total)


def cut_bulletins(run: TrainingRun, utterances: Sequence[TrainingUtterance]) -> Cut:
    """The corpus's short utterances, if it has any, help the first models."""
    short, long = _split_by_length(utterances)
    if not long:
        return Cut(short, [])
    log.info("Matching %d long recordings to their text", len(long))
    run = replace(run, front_end=replace(run.front_end, encoders={}))
    extracted = run.workers.map(lambda job: extract_bulletin(run, *job), enumerate(long))
    bulletins = list(filter(None, track(extracted, "Analysing", len(long))))
    if not bulletins:
        return Cut(short, [])
    rounds = _Rounds(run, _seed_data(run, short))
    last = rounds.bootstrap(bulletins[:: 1 + len(bulletins) * _LEAST_FRAMES // _SAMPLE_FRAMES])
    for _ in range(_MOST_ROUNDS):
        before, last = last.coverage, rounds.next(last, _TRIPHONES)
        if last.coverage < before + 0.03 or last.coverage > 0.8:
            break
    for _ in range(2):
        last = rounds.next(last, _TRIPHONES, everything=bulletins)
    return _trusted(short, last.matched)


def cut_with_model(run: TrainingRun, utterances: Sequence[TrainingUtterance], model: Model) -> Cut:
    """The same, where there is a finished model to align with."""
    (short, long), matched = _split_by_length(utterances), list[_Matched]()
    for whole in long:
        text = WrittenText.parse(whole.utterance.text, model.rules)
        source, words = whole.utterance.source, run.topology.lexicon.encode(text.words)
        non_speech: list[Span] = []
        try:
            aligned, timeline = align_recording(
                source, words, run.topology, model, _FINISHED_FILLER, run.workers.cores, non_speech
            )
        except AarError as error:
            log.warning("%s (left out)", error)
            continue
        bulletin = Bulletin(whole, text, words, timeline, paths=[], non_speech=non_speech)
        mismatches = find_mismatches(aligned, timeline.speech)
        matched.append(_Matched(bulletin, find_matches(bulletin, aligned, mismatches), mismatches))
    return _trusted(short, matched)


def _split_by_length(
    utterances: Sequence[TrainingUtterance],
) -> tuple[list[TrainingUtterance], list[TrainingUtterance]]:
    short = [item for item in utterances if item.seconds <= LONG_SECONDS]
    return short, [item for item in utterances if item.seconds > LONG_SECONDS]


def _trusted(short: list[TrainingUtterance], matched: Sequence[_Matched]) -> Cut:
    """Add the matches of each bulletin that has more of them than chance would give."""
    cut, agreements = Cut(list(short), []), [result.agreement for result in matched]
    least = max(_LEAST_AGREEMENT, _SHARE_OF_BEST * max(agreements, default=0))
    for (bulletin, matches, mismatches), agreement in zip(matched, agreements, strict=True):
        if agreement < least:
            fix = "check that it is the right text, and put each sentence on a line"
            cut.left_out.append(leave_out(bulletin.whole, "its text could not be followed", fix))
            continue
        cut.utterances.extend(as_utterance(bulletin, match) for match in matches)
        described = [describe(m, bulletin.seconds, bulletin.text) for m in mismatches]
        described = sorted(described + bulletin.describe_non_speech(), key=lambda d: d.start)
        cut.left_out.extend(LeftOut(bulletin.whole.utterance.name, d) for d in described)
    return cut


class _Rounds:
    def __init__(self, run: TrainingRun, seed: TrainingSet):
        self._run, self._seed, self._numbers = run, seed, count(1)

    def bootstrap(self, sample: Sequence[Bulletin]) -> _Round:
        """From the coarse alignment to matches that are mostly right."""
        frames = _SAMPLE_FRAMES // len(sample)
        searched = _Round([self._coarse(bulletin, frames) for bulletin in sample], frames)
        strict = self.next(searched, _STRICT)
        seeded = self._seed.speech_frames > _LEAST_FRAMES  # then searching does not help
        for _ in range(0 if seeded else _SEARCHES):
            if strict.coverage < _CHANCE_COVERAGE:
                for _ in range(_SEARCH_ROUNDS):
                    searched = self.next(searched, _SEARCHING)
                strict = self.next(searched, _STRICT)
        return self.next(strict, _STRICT)  # afresh once more, so that the first errors do not set

    def next(self, last: _Round, step: _Step, everything: Sequence[Bulletin] = ()) -> _Round:
        """Train on the last round's matches, then align its sample again, or else everything."""
        run, frames = self._run, sys.maxsize if everything else last.frames
        bulletins = everything or [result.bulletin for result in last.matched]
        batches = [b for m in last.matched for b in as_batches(run, m.bulletin, m.matches)]
        data = self._seed + TrainingSet(batches)
        if not data.batches:
            return _Round([_Matched(bulletin, [], []) for bulletin in bulletins], frames)
        if last.trained and not step.mixtures:
            trained = train_tri(run, data, last.trained)
        else:
            trained = train_mono(run, data, step.mixtures)
        hmms = build_word_hmms(run.topology, trained.system.tree, trained.system.self_loops)
        stream = trained.system.gmms[PRIMARY]

        def match(bulletin: Bulletin) -> tuple[list[Match], list[Mismatch]]:
            timeline = bulletin.timeline
            chunks = int(timeline.starts[:-1].searchsorted(frames))
            aligned = align_long(
                hmms, bulletin.words, _scores(bulletin, chunks, stream), step.filler
            )
            mismatches = find_mismatches(aligned, timeline.speech[: timeline.starts[chunks]])
            return find_matches(bulletin, aligned, mismatches), mismatches

        results = track(run.workers.map(match, bulletins), "Following", len(bulletins))
        matched = [_Matched(b, *result) for b, result in zip(bulletins, results, strict=True)]
        done, scope = _Round(matched, frames, trained), "all" if everything else "a sample of"
        fits = f"{done.coverage:.0%} of {scope} the speech fits its text"
        log.info("Round %d: %s", next(self._numbers), "searching" if step is _SEARCHING else fits)
        return done

    def _coarse(self, bulletin: Bulletin, frames: int) -> _Matched:
        """The surer half of the coarse alignment, with some pause around each match."""
        segments, breaks = bulletin.timeline.segments, bulletin.text.breaks
        syllables = np.diff(self._run.topology.lexicon.word_starts)[bulletin.words]
        times = bulletin.timeline.seconds(segments)
        matches = coarse_alignment(segments, times, syllables, breaks, frames)
        best = sorted(matches, key=lambda match: -match.log_posterior)[: 1 + len(matches) // 2]
        widened = (m._replace(start=max(m.start - 12, 0), end=m.end + 12) for m in best)
        return _Matched(bulletin, sorted(widened), [])


def _scores(bulletin: Bulletin, chunks: int, stream: GmmStream) -> Iterator[ScoreBlock]:
    for path, chunk in zip(bulletin.paths[:chunks], bulletin.timeline.chunks, strict=False):
        features = stream.projection.apply(np.load(path), np.array([0, chunk.frames]))
        yield ScoreBlock(GmmScorer(stream, features).scores(), chunk.speech)


def _seed_data(run: TrainingRun, short: Sequence[TrainingUtterance]) -> TrainingSet:
    """A sample of the short utterances, after CMVN as the bulletins are."""
    frames = sum(item.seconds for item in short) / run.front_end.extractor.step
    data, _ = extract_batches(run, short[:: 1 + int(frames // _SAMPLE_FRAMES)], "seed")
    for batch in data.batches:  # the faults are named later, by `extract_features`
        np.save(batch.path, cmvn(np.load(batch.path), batch.timeline.speech))
    return data
