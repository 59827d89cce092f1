"""Baum-Welch on each annotated syllable example, and what the examples say of the streams."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aar.acoustic import boundaries, gmm_estimation
from aar.acoustic.eigenvoices import estimate_eigenvoices
from aar.acoustic.forward_backward import SyllableExamples, forward_backward
from aar.acoustic.gmm import expand
from aar.acoustic.gmm_stream import GmmStream
from aar.acoustic.stream_weights import WEIGHT_GRID, StreamStatistics
from aar.acoustic.topology import PLACE, SYLLABLE
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE, DecisionTree
from aar.language.lexicon import FIRST_PHONE
from aar.model.model import Acoustics
from aar.ragged import ranges, starts_of
from aar.signal.chunks import joined_segments
from aar.signal.features import STREAMS
from aar.training.accumulate import Passes, labelled_frames, loop_probabilities
from aar.training.dataset import ExtraAnalysis, SpeakerBatch
from aar.training.gmm import Rung


class _Refined(NamedTuple):
    stream: GmmStream
    self_loops: np.ndarray
    examples: np.ndarray  # (syllables,)
    entropies: np.ndarray  # (syllables,)
    advantage: float  # of the labelled states over the background, summed over sampled frames


def refine(passes: Passes, rung: Rung) -> Acoustics:
    """The finished acoustic models. Transitions come from the MFCC stream and serve all three."""
    tree, streams = rung.tree, rung.streams
    self_loops = passes.durations(tree)[1]
    for _ in range(passes.config.training.baum_welch_passes):
        refined = {name: _baum_welch(passes, tree, streams[name], self_loops) for name in STREAMS}
        streams, self_loops = (
            {name: refined[name].stream for name in STREAMS},
            refined["mfcc"].self_loops,
        )
    scales = {name: refined["mfcc"].advantage / refined[name].advantage for name in STREAMS}
    if passes.config.training.adapt:
        for name in STREAMS:
            transforms = np.array([voice.transforms[name] for voice in passes.voices])
            streams[name] = replace(streams[name], eigenvoices=estimate_eigenvoices(transforms))
    entropies = np.column_stack([refined[name].entropies for name in STREAMS])
    return Acoustics(
        tree,
        self_loops,
        {
            name: replace(streams[name], scale=float(np.clip(scales[name], 0.2, 5)))
            for name in STREAMS
        },
        StreamStatistics(
            refined["mfcc"].examples, entropies, np.zeros((len(entropies), 1 + len(WEIGHT_GRID)))
        ),
        boundaries.log_ratios(
            np.sum([_count_starts(passes, v, tree) for v in passes.voices], axis=0)
        ),
        {},
        np.array(passes.curve, np.float32),
    )


def syllable_examples(
    passes: Passes, voice: SpeakerBatch, tree: DecisionTree
) -> tuple[SyllableExamples, np.ndarray]:
    """The voice's spoken syllables as examples, and which syllable each one is."""
    rows = passes.topology.words[0][voice.labels.rows]
    firsts = np.flatnonzero((rows[:, PLACE] == 0) & (rows[:, SYLLABLE] >= FIRST_PHONE))
    syllables, edges = rows[firsts, SYLLABLE], starts_of(voice.labels.lengths)
    sizes = passes.topology.sizes[syllables]
    chains = passes.states(voice, tree)[ranges(firsts, sizes)]
    return SyllableExamples(
        edges[firsts], edges[firsts + sizes] - edges[firsts], sizes, chains
    ), syllables


def _baum_welch(
    passes: Passes, tree: DecisionTree, stream: GmmStream, self_loops: np.ndarray
) -> _Refined:
    gmm, lexicon = stream.gmm, passes.topology.lexicon
    rare = lexicon.examples < passes.config.training.rare_examples

    def add(
        voice: SpeakerBatch,
        moments: np.ndarray,
        stays: np.ndarray,
        tally: np.ndarray,
        advantage: np.ndarray,
    ) -> None:
        terms, states = (
            expand(passes.features(voice, stream.projection)),
            passes.frame_states(voice, tree),
        )
        examples, syllables = syllable_examples(passes, voice, tree)
        found = forward_backward(gmm, self_loops, terms, examples)
        others = labelled_frames(states, np.flatnonzero(states < FIRST_SPEECH_STATE))
        for occupancy in (found.occupancy, others):
            gmm_estimation.accumulate(moments, gmm, terms, occupancy)
        stays[0] += np.bincount(examples.chains, minlength=tree.size)
        stays[1] += np.bincount(found.occupancy.states, found.occupancy.weights, tree.size)
        tally += [np.bincount(syllables, values, len(rare)) for values in (None, found.entropies)]
        sample = others.frames[others.states == BACKGROUND]
        own, background = (
            gmm.score_pairs(terms, sample, s)
            for s in (states[sample], 0 * states[sample] + BACKGROUND)
        )
        advantage += (own - background).sum()
        for extra in voice.extras:  # these teach the Gaussians only
            terms = expand(passes.features(voice, stream.projection, extra))
            again = _in_extra(examples.select(rare[syllables]), voice, extra)
            gmm_estimation.accumulate(
                moments, gmm, terms, forward_backward(gmm, self_loops, terms, again).occupancy
            )

    shapes = [gmm.natural_parameters.shape, (2, tree.size), (2, len(rare)), 1]
    moments, stays, tally, advantage = passes.total(add, shapes, "Baum-Welch")
    new_loops = np.where(
        np.arange(tree.size) < FIRST_SPEECH_STATE, self_loops, loop_probabilities(*stays)
    )
    return _Refined(
        passes.updated(stream, moments), new_loops, tally[0], tally[1], max(advantage[0], 1e-9)
    )


def _in_extra(
    examples: SyllableExamples, voice: SpeakerBatch, extra: ExtraAnalysis
) -> SyllableExamples:
    """The same stretches of speech, in the frames of another analysis."""
    clips = voice.starts.searchsorted(examples.first_frames, "right") - 1
    own, offsets = extra.clips.searchsorted(clips), examples.first_frames - voice.starts[clips]
    first, last = (
        np.minimum(
            extra.starts[own] + np.rint(frames * extra.speed).astype(np.int64),
            extra.starts[own + 1],
        )
        for frames in (offsets, offsets + examples.lengths)
    )
    return examples._replace(first_frames=first, lengths=last - first).select(
        last - first >= examples.sizes
    )


def _count_starts(passes: Passes, voice: SpeakerBatch, tree: DecisionTree) -> np.ndarray:
    segments = joined_segments(voice.clips)
    starts = syllable_examples(passes, voice, tree)[0].first_frames
    return boundaries.count_starts(segments, starts, passes.frame_states(voice, tree) >= BACKGROUND)
