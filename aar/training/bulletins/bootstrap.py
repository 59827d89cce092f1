"""Cut long, untimed recordings into sentences, with no model to start from.

The rough map's surest matches train a first model. That model follows the script through the
start of each recording, its surest stretches train the next, and the last one follows them all.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, count, pairwise
from typing import NamedTuple

import numpy as np

from aar.acoustic.gmm_stream import GmmScorer, GmmStream
from aar.acoustic.tree import DecisionTree
from aar.errors import AarError
from aar.model.model import Model
from aar.progress import log, track
from aar.recognition.aligner import place_words
from aar.search.long_alignment import ScoreBlock, align_long
from aar.search.mismatches import Mismatch, describe, find_mismatches, matched_runs
from aar.search.word_hmms import build_word_hmms
from aar.signal.chunks import Voice
from aar.text.written import WrittenText
from aar.training import gmm as ladder
from aar.training.accumulate import Passes
from aar.training.bulletins.coarse_alignment import Match, rough_map
from aar.training.bulletins.utterances import (
    Bulletin,
    analyse_bulletin,
    as_recording,
    as_voices,
    cmvn,
    file_seconds,
    sound_stretches,
)
from aar.training.dataset import Analyser, SpeakerBatch
from aar.training.holdout import TrainingUtterance
from aar.training.left_out import LeftOut, leave_out

LONG_SECONDS = 40  # a longer recording is a bulletin
_SAMPLE_FRAMES = 120_000  # the first models learn from about this much, over all the bulletins
_LEAST_FRAMES = 6000  # of each bulletin in that sample
_FOOTHOLD = 0.4  # wrong matches that merely confirm themselves cover less of the speech than this
# A bulletin is trusted by its agreement, alone and beside the best one's. Runs with fewer frames
# of speech do not count toward that, since a wrong text makes many of them by chance.
_LEAST_AGREEMENT, _SHARE_OF_BEST, _TELLING_RUN = 0.15, 0.4, 250
_SEARCHES, _SEARCH_ROUNDS = 3, 8
_MOST_ROUNDS = 8  # on the sample, after the foothold


class Cut(NamedTuple):
    recordings: list[TrainingUtterance]  # the sound stretches
    left_out: list[LeftOut]


class _Followed(NamedTuple):
    bulletin: Bulletin
    matches: list[Match]
    doubts: list[Mismatch]

    @property
    def agreement(self) -> float:
        """The mean of two shares: of its speech, and of its text, that lie in long matched runs."""
        speech, count = self.bulletin.timeline.speech, len(self.bulletin.words)
        runs = matched_runs(count, self.doubts)
        owners = np.searchsorted([run.stop for run in runs], [m.last for m in self.matches])
        frames = np.bincount(
            owners, [speech[m.start : m.end].sum() for m in self.matches], len(runs)
        )
        telling = frames >= _TELLING_RUN
        words = sum(map(len, compress(runs, telling)))
        return float(frames[telling].sum() / max(speech.sum(), 1) + words / count) / 2


class _Step(NamedTuple):
    """How a round trains and follows. See `search.following` for the filler."""

    mixtures: tuple[int, ...]  # for a fresh start; empty to build on the round before
    filler: float


# Models too small to learn wrong matches by heart, made to match nearly everything. Over several
# rounds the sounds' true pattern wins, even from a map that is mostly wrong.
_SEARCHING = _Step((1, 1, 2), 0.3)
_STRICT = _Step(ladder.FIRST_MIXTURES, 0.18)
_IN_CONTEXT = _Step((), 0.26)
_FINISHED_FILLER = 0.3


@dataclass(frozen=True)
class _Round:
    """What one round matched in the first `frames` of some bulletins, and with which models."""

    bulletins: Sequence[Bulletin]
    frames: int
    matches: list[list[Match]]
    doubts: Sequence[list[Mismatch]] = ()
    models: tuple[DecisionTree, GmmStream, np.ndarray] | None = None

    @property
    def coverage(self) -> float:
        masks = [bulletin.timeline.speech[: self.frames] for bulletin in self.bulletins]
        pairs = zip(masks, self.matches, strict=True)
        inside = sum(mask[match.start : match.end].sum() for mask, own in pairs for match in own)
        return float(inside / sum(mask.sum() for mask in masks))


def split_by_length(
    recordings: Sequence[TrainingUtterance],
) -> tuple[list[TrainingUtterance], list[TrainingUtterance]]:
    """The sentences, and the bulletins."""
    short = [item for item in recordings if item.seconds <= LONG_SECONDS]
    return short, [item for item in recordings if item.seconds > LONG_SECONDS]


def cut_bulletins(
    long: Sequence[TrainingUtterance], short: Sequence[TrainingUtterance], analyser: Analyser
) -> Cut:
    """`short` holds the corpus's sentences, if it has any, which help the first models."""
    log.info("Matching %d long recordings to their text", len(long))
    loaded = analyser.workers.map(lambda item: analyse_bulletin(*item, analyser), enumerate(long))
    bulletins = [found for found in track(loaded, "Analysing", len(long)) if found]
    if not bulletins:
        return Cut([], [])
    rounds = _Rounds(_helpers(short, analyser), analyser)
    last = rounds.foothold(bulletins[:: 1 + len(bulletins) * _LEAST_FRAMES // _SAMPLE_FRAMES])
    for _ in range(_MOST_ROUNDS):
        before, last = last.coverage, rounds.run(last, _IN_CONTEXT)
        if last.coverage < before + 0.03 or last.coverage > 0.8:
            break
    last = rounds.run(rounds.run(last, _IN_CONTEXT, bulletins), _IN_CONTEXT, bulletins)

    return _trusted(list(map(_Followed, bulletins, last.matches, last.doubts)))


def cut_with_model(long: Sequence[TrainingUtterance], model: Model, analyser: Analyser) -> Cut:
    """The sound stretches, where there is a finished model to find them."""
    followed, topology = list[_Followed](), analyser.topology
    for recording in long:
        script = WrittenText.parse(recording.utterance.text, model.rules)
        source = recording.utterance.source
        words = topology.lexicon.encode(script.words)
        try:
            placements, timeline = place_words(
                source, words, topology, model, _FINISHED_FILLER, analyser.workers.cores
            )
        except AarError as error:
            log.warning("%s (left out)", error)
            continue
        bulletin = Bulletin(recording, script, words, timeline, [])
        doubts = find_mismatches(placements, timeline.speech)
        followed.append(_Followed(bulletin, sound_stretches(bulletin, placements, doubts), doubts))
    return _trusted(followed)


def _trusted(followed: Sequence[_Followed]) -> Cut:
    """The matches of each bulletin that has more of them than chance would give."""
    cut, agreements = Cut([], []), [own.agreement for own in followed]
    least = max(_LEAST_AGREEMENT, _SHARE_OF_BEST * max(agreements, default=0))
    for own, agreement in zip(followed, agreements, strict=True):
        bulletin = own.bulletin
        if agreement < least:
            fix = "check that it is the right text, and put each sentence on a line"
            cut.left_out.append(
                leave_out(bulletin.recording, "its text could not be followed", fix)
            )
            continue
        name, seconds = bulletin.recording.utterance.name, partial(file_seconds, bulletin)
        cut.recordings.extend(as_recording(bulletin, match) for match in own.matches)
        cut.left_out.extend(
            LeftOut(name, describe(d, seconds, bulletin.script)) for d in own.doubts
        )
    return cut


class _Rounds:
    def __init__(self, helpers: list[SpeakerBatch], analyser: Analyser):
        self._helpers, self._analyser, self._numbers = helpers, analyser, count(1)

    def foothold(self, sample: Sequence[Bulletin]) -> _Round:
        """From the rough map to matches that are mostly right."""
        frames = _SAMPLE_FRAMES // len(sample)
        searched = _Round(sample, frames, [self._rough(bulletin, frames) for bulletin in sample])
        found = self.run(searched, _STRICT)
        grounded = sum(voice.speech_frames for voice in self._helpers) > _LEAST_FRAMES
        for _ in range(0 if grounded else _SEARCHES):  # with sentences to learn from, none helps
            if found.coverage < _FOOTHOLD:
                for _ in range(_SEARCH_ROUNDS):
                    searched = self.run(searched, _SEARCHING)
                found = self.run(searched, _STRICT)
        return self.run(found, _STRICT)  # afresh once more, so that the map's errors do not set

    def run(self, last: _Round, step: _Step, everything: Sequence[Bulletin] = ()) -> _Round:
        """Train on the last round's matches, then follow its sample again, or else everything."""
        bulletins, frames = (
            (everything, sys.maxsize) if everything else (last.bulletins, last.frames)
        )
        analyser, pairs = self._analyser, zip(last.bulletins, last.matches, strict=True)
        voices = [
            *self._helpers,
            *(voice for pair in pairs for voice in as_voices(*pair, analyser)),
        ]
        if not voices:
            return _Round(bulletins, frames, [[] for _ in bulletins], [[] for _ in bulletins])
        passes = Passes(voices, analyser.topology, analyser.config, analyser.workers)
        if last.models and not step.mixtures:
            passes.realign(*last.models)
            tree, stream = ladder.context_models(passes)
        else:
            tree, stream = ladder.first_models(passes, step.mixtures)
        self_loops = passes.durations(tree)[1]
        models = build_word_hmms(analyser.topology, tree, self_loops)

        def match(bulletin: Bulletin) -> tuple[list[Match], list[Mismatch]]:
            timeline = bulletin.timeline
            clips = int(timeline.starts[:-1].searchsorted(frames))
            placements = align_long(
                models, bulletin.words, _pieces(bulletin, clips, stream), step.filler
            )
            doubts = find_mismatches(placements, timeline.speech[: timeline.starts[clips]])
            return sound_stretches(bulletin, placements, doubts), doubts

        found = list(track(analyser.workers.map(match, bulletins), "Following", len(bulletins)))
        result = _Round(
            bulletins,
            frames,
            [own for own, _ in found],
            [own for _, own in found],
            (tree, stream, self_loops),
        )
        scope = "all" if everything else "a sample of"
        matched = f"{result.coverage:.0%} of {scope} the speech fits its text"
        log.info(
            "Round %d: %s", next(self._numbers), "searching" if step is _SEARCHING else matched
        )
        return result

    def _rough(self, bulletin: Bulletin, frames: int) -> list[Match]:
        """The surer half of the rough map, with some pause around each match."""
        timeline = bulletin.timeline
        syllables = np.diff(self._analyser.topology.lexicon.word_starts)[bulletin.words]
        times = timeline.seconds(timeline.segments)
        matches = rough_map(timeline.segments, times, syllables, bulletin.script.breaks, frames)
        best = sorted(matches, key=lambda match: -match.sureness)[: 1 + len(matches) // 2]
        return sorted(m._replace(start=max(m.start - 12, 0), end=m.end + 12) for m in best)


def _pieces(bulletin: Bulletin, clips: int, stream: GmmStream) -> Iterator[ScoreBlock]:
    timeline = bulletin.timeline
    for path, (start, end) in zip(bulletin.paths[:clips], pairwise(timeline.starts), strict=False):
        features = stream.projection.apply(np.load(path), np.array([0, end - start]))
        yield ScoreBlock(GmmScorer(stream, features).scores(), timeline.speech[start:end])


def _helpers(short: Sequence[TrainingUtterance], analyser: Analyser) -> list[SpeakerBatch]:
    """A sample of the sentences, standardised as the bulletins are."""
    frames = sum(recording.seconds for recording in short) / analyser.front_end.step
    sample = short[:: 1 + int(frames // _SAMPLE_FRAMES)]
    voices, _ = analyser.analyse(sample, "helper")  # the main analysis will name the faults
    for voice in voices:
        features = np.load(voice.path)
        np.save(voice.path, cmvn(features, Voice(voice.clips, features).speech))
        voice.mean = np.zeros(features.shape[1], np.float32)
    return voices
