"""Baum-Welch on each aligned syllable example, and the entropies that it gives the streams."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aar.acoustic import boundaries, gmm_estimation
from aar.acoustic.eigenvoices import estimate_eigenvoices
from aar.acoustic.forward_backward import SyllableExamples, forward_backward
from aar.acoustic.gmm import expand
from aar.acoustic.gmm_stream import GmmStream, GmmSystem
from aar.acoustic.stream_weights import WEIGHT_GRID, StreamStatistics
from aar.acoustic.topology import POSITION, SYLLABLE
from aar.acoustic.tree import BACKGROUND, FIRST_SPEECH_STATE, DecisionTree
from aar.language.lexicon import FIRST_PHONE
from aar.model.model import Acoustics
from aar.progress import log
from aar.ragged import ranges, starts_of
from aar.streams import PRIMARY
from aar.training.accumulate import aligned_frames, self_loop_probabilities, update_gmm
from aar.training.dataset import ExtraFraming, SpeakerBatch, Trained, TrainingSet
from aar.training.run import TrainingRun


class _Pass(NamedTuple):
    """What one pass over one stream gives."""

    stream: GmmStream
    self_loops: np.ndarray
    examples: np.ndarray  # (syllables,)
    entropies: np.ndarray  # (syllables,)
    log_ratio: float  # of the aligned states over the background, summed over sampled frames


def baum_welch(run: TrainingRun, trained: Trained) -> Acoustics:
    """The finished GMM streams. Transitions come from the primary one, and serve them all."""
    log.info("Refining each syllable's examples, and measuring their entropy")
    data, system, tree = trained.data, trained.system, trained.system.tree
    for _ in range(run.config.training.baum_welch_passes):
        passes = {name: _pass(run, data, system, stream) for name, stream in system.gmms.items()}
        gmms = {name: result.stream for name, result in passes.items()}
        system = GmmSystem(tree, passes[PRIMARY].self_loops, gmms)
    for name, stream in gmms.items():
        scale = np.clip(passes[PRIMARY].log_ratio / passes[name].log_ratio, 0.2, 5)
        gmms[name] = replace(stream, scale=float(scale))
        if run.config.training.adapt:
            transforms = np.array([batch.fmllr[stream.projection.input] for batch in data.batches])
            gmms[name] = replace(gmms[name], eigenvoices=estimate_eigenvoices(transforms))
    entropies = np.column_stack([result.entropies for result in passes.values()])
    untried = np.zeros((len(entropies), 1 + len(WEIGHT_GRID)))
    starts = np.sum([_count_starts(run, batch, tree) for batch in data.batches], axis=0)
    return Acoustics(
        tree=tree,
        self_loops=system.self_loops,
        gmms=gmms,
        statistics=StreamStatistics(passes[PRIMARY].examples, entropies, untried),
        boundary_ratios=boundaries.log_ratios(starts),
        curve=np.array(data.curve, np.float32),
    )


def syllable_examples(
    run: TrainingRun, batch: SpeakerBatch, tree: DecisionTree
) -> tuple[SyllableExamples, np.ndarray]:
    """The batch's spoken syllables as examples, and which syllable each one is."""
    contexts = run.topology.words[0][batch.aligned.rows]
    firsts = np.flatnonzero((contexts[:, POSITION] == 0) & (contexts[:, SYLLABLE] >= FIRST_PHONE))
    syllables, edges = contexts[firsts, SYLLABLE], starts_of(batch.aligned.lengths)
    sizes = run.topology.sizes[syllables]
    lengths, chains = edges[firsts + sizes] - edges[firsts], run.states(batch, tree)
    return SyllableExamples(edges[firsts], lengths, sizes, chains[ranges(firsts, sizes)]), syllables


def _pass(run: TrainingRun, data: TrainingSet, system: GmmSystem, stream: GmmStream) -> _Pass:
    gmm, tree, self_loops = stream.gmm, system.tree, system.self_loops
    rare = run.topology.lexicon.examples < run.config.training.rare_examples

    def add(batch: SpeakerBatch, *totals: np.ndarray) -> None:
        statistics, visits, frames, counts, entropies, log_ratio = totals
        terms, states = expand(batch.features(stream.projection)), run.frame_states(batch, tree)
        examples, syllables = syllable_examples(run, batch, tree)
        posteriors = forward_backward(gmm, self_loops, terms, examples)
        others = aligned_frames(states, np.flatnonzero(states < FIRST_SPEECH_STATE))
        for occupancy in (posteriors.occupancy, others):
            gmm_estimation.accumulate(statistics, gmm, terms, occupancy)
        visits += np.bincount(examples.chains, minlength=tree.size)
        frames += np.bincount(posteriors.occupancy.states, posteriors.occupancy.weights, tree.size)
        counts += np.bincount(syllables, minlength=len(rare))
        entropies += np.bincount(syllables, posteriors.entropies, len(rare))
        sample = others.frames[others.states == BACKGROUND]
        background = gmm.score_pairs(terms, sample, np.full_like(states[sample], BACKGROUND))
        log_ratio += (gmm.score_pairs(terms, sample, states[sample]) - background).sum()
        for extra in batch.extras:  # these train the Gaussians only
            terms = expand(batch.features(stream.projection, extra))
            reframed = _reframe(examples.select(rare[syllables]), batch.timeline.starts, extra)
            occupancy = forward_backward(gmm, self_loops, terms, reframed).occupancy
            gmm_estimation.accumulate(statistics, gmm, terms, occupancy)

    shapes = [gmm.natural_parameters.shape, tree.size, tree.size, len(rare), len(rare), 1]
    totals = run.accumulate(add, data, shapes, "Baum-Welch")
    statistics, visits, frames, counts, entropies, (log_ratio,) = totals
    new_loops = self_loop_probabilities(visits, frames)
    new_loops[:FIRST_SPEECH_STATE] = self_loops[:FIRST_SPEECH_STATE]
    updated = update_gmm(run, stream, statistics)
    return _Pass(updated, new_loops, counts, entropies, max(log_ratio, 1e-9))


def _reframe(
    examples: SyllableExamples, starts: np.ndarray, extra: ExtraFraming
) -> SyllableExamples:
    """The same speech in another framing. `starts` are the chunks' in the base one."""
    chunks = starts.searchsorted(examples.first_frames, "right") - 1
    places = extra.chunks.searchsorted(chunks)
    offsets = examples.first_frames - starts[chunks]
    scaled = np.rint(np.array([offsets, offsets + examples.lengths]) * extra.speed).astype(np.int64)
    first, last = np.minimum(extra.starts[places] + scaled, extra.starts[places + 1])
    reframed = examples._replace(first_frames=first, lengths=last - first)
    return reframed.select(reframed.lengths >= examples.sizes)


def _count_starts(run: TrainingRun, batch: SpeakerBatch, tree: DecisionTree) -> np.ndarray:
    starts = syllable_examples(run, batch, tree)[0].first_frames
    speech = run.frame_states(batch, tree) >= BACKGROUND
    return boundaries.count_starts(batch.timeline.segments, starts, speech)
