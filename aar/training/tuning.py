"""Set the weights and penalties, and calibrate the confidences, on the dev set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from msgspec import structs
from rapidfuzz.distance import Levenshtein
from scipy.ndimage import gaussian_filter

from aar.config import DEFAULT_PRESET, Weights, fixed_block, override
from aar.decoding.lattice import Lattice
from aar.decoding.rescoring import ExpandedLattice, best_arcs, expand_histories, expanded_scores
from aar.evaluation.edit_distance import count_edits, pair_words
from aar.language.lexicon import Lexicon
from aar.model.model import Model, Tuned
from aar.progress import log, track
from aar.recognition.confidence import UNPROVEN, calibrate
from aar.recognition.decoder import Decoded, Decoder
from aar.recognition.scores import AcousticModel, AcousticScores
from aar.streams import STREAMS, added_streams
from aar.text.characters import as_written
from aar.training.augmentation import Degrader, short_runs
from aar.training.dataset import SpeakerBatch, TrainingSet, TrainingUtterance
from aar.workers import parallel_map

# Weights that change the acoustic scores, and the values tried beside the configured one.
_TRIED = {stream.weight: stream.tried for stream in STREAMS.values() if stream.tried}
_TRIED |= {"boundary": (0.5, 2.0, 4.0), "pause_penalty": (0.0, 15.0)}
_AMPLE_HOURS = 0.25  # from here, an untuned model gets the confidences of a typical one
_HARSH = -10  # dB, on the signal-to-noise ratios of training's copies
_DEGRADED_EVERY = 2  # of the dev set's runs of utterances
_LETTER_WEIGHT = 0.5  # a wrong word has about two wrong letters
_LANGUAGE_FACTORS = 1.15 ** np.arange(-4, 5)
_PENALTY_STEPS = 8.0 * np.arange(-4, 5)


@dataclass(frozen=True)
class _Trial:
    """One dev utterance's lattice, ready to be searched with any weights."""

    reference: list[str]
    scores: AcousticScores
    lexicon: Lexicon
    lattice: Lattice
    expanded: ExpandedLattice
    acoustic: dict[Weights, np.ndarray]

    def errors(self, scored_with: Weights, weights: Weights) -> float:
        """The mean of the word and letter errors, in words. Letters steady a small dev set."""
        totals = expanded_scores(self.expanded, self.lattice, self.acoustic[scored_with], weights)
        subwords = self.lattice.words[best_arcs(self.expanded, totals)]
        words, text = self.lexicon.decode(subwords), " ".join(self.reference)
        letters = Levenshtein.distance(text, " ".join(words)) * _LETTER_WEIGHT
        return (Levenshtein.distance(self.reference, words) + letters) / 2


def tune_presets(model: Model, dev: TrainingSet, description: str, cores: int) -> list[Tuned]:
    """Tune first without the streams that a preset adds, and then for each preset that adds any."""
    weights, settings = model.config.weights, model.config.training
    plan: dict[str, dict[str, float]] = {}  # each preset, and the weights that it turns on
    for preset in fixed_block("presets"):
        added = {s.weight: getattr(weights, s.weight) for s in added_streams(preset)}
        if added and all(added.values()):
            plan[preset] = added
    off = {name: 0.0 for added in plan.values() for name in added}
    plan = {DEFAULT_PRESET if model.preset in plan else model.preset: {}, **plan}

    if not dev.batches or not model.recognizable.any():
        log.info("Nothing is held back, so the weights keep their configured values")
        proven = not settings.held_back and model.summary.hours >= _AMPLE_HOURS
        return [
            Tuned(preset, structs.replace(weights, **(off | added)), None if proven else UNPROVEN)
            for preset, added in plan.items()
        ]
    if model.config.search.streams in ("line-search", "switch"):  # those are measured later
        model = replace(model, config=override(model.config, {"search": {"streams": "entropy"}}))
    results: list[Tuned] = []
    configured = {n: getattr(weights, n) for n in ("language", "word_penalty", "cross_entropy")}
    for preset, added in plan.items():
        log.info("Tuning %s on %s held back", preset, description)
        start = Tuned(preset, structs.replace(weights, **(configured | off | added)))
        names = list(added or settings.tuned)
        results.append(tune(replace(model, tuned=[start]).with_preset(preset), dev, names, cores))
        weights, wer = results[-1].weights, 100 * (results[-1].held_back_wer or 0)
        values = (f"{n} {getattr(weights, n):g}" for n in ("language", "word_penalty", *names))
        words = results[-1].held_back_words
        log.info("Held-back WER %.1f%% on %d words, with %s", wer, words, ", ".join(values))
    return results


def tune(model: Model, dev: TrainingSet, names: Sequence[str], cores: int) -> Tuned:
    """The best LM weight and insertion penalty, and the best value of each weight in `names`."""
    start = model.config.weights
    options = {
        name: [start, *(structs.replace(start, **{name: value}) for value in _TRIED[name])]
        for name in names
    }
    tried = [start, *(weights for group in options.values() for weights in group)]
    decoder = Decoder(AcousticModel(model, tried))
    decoders = {weights: decoder.with_weights(weights) for weights in tried}

    def score(batch: SpeakerBatch) -> list[AcousticScores]:
        return list(decoder.acoustic_model.score(batch.load_chunks(), one_speaker=True))

    def prepare(reference: list[str], scores: AcousticScores) -> _Trial:
        lattice = decoder.lattice(scores)
        acoustic = {weights: d.score_arcs(scores, lattice) for weights, d in decoders.items()}
        expanded = expand_histories(lattice, acoustic[start], model.ngrams, start)
        return _Trial(reference, scores, model.lexicon, lattice, expanded, acoustic)

    references = list(map(_reference, dev.utterances))
    scored = [scores for batch in parallel_map(score, dev.batches, cores) for scores in batch]
    pairs = zip(references, scored, strict=True)
    trials = list(track(parallel_map(lambda p: prepare(*p), pairs, cores), "Tuning", len(scored)))
    best = _best_lm_weights(trials, start)
    changes = {name: getattr(_best_acoustic(trials, options[name], best), name) for name in names}
    usual = np.median(list(parallel_map(lambda scores: scores.cross_entropy, scored, cores)))
    best = structs.replace(best, cross_entropy=round(float(usual), 2), **changes)
    return _evaluate(decoder.with_weights(best), trials, dev, cores)


def _evaluate(decoder: Decoder, trials: Sequence[_Trial], dev: TrainingSet, cores: int) -> Tuned:
    """The dev set's errors, and confidences that hold for it and for far worse recordings too."""
    decoded = parallel_map(lambda t: decoder.decode(t.scores, t.lattice), trials, cores)
    clean = list(zip((trial.reference for trial in trials), decoded, strict=True))
    results = clean + _decode_degraded(decoder, dev, cores)
    pairs = [pair_words(said, [word.word for word in result.words]) for said, result in results]
    edits = count_edits([pair for own in pairs[: len(clean)] for pair in own])
    right = np.array([said == found for own in pairs for said, found in own if found], bool)
    calibration = calibrate(np.concatenate([result.features for _, result in results]), right)
    return Tuned(decoder.model.preset, decoder.weights, calibration, edits.length, edits.rate)


def _decode_degraded(
    decoder: Decoder, dev: TrainingSet, cores: int
) -> list[tuple[list[str], Decoded]]:
    """The references and words of some of the dev set, each run in a harsh condition."""
    acoustic_model, model = decoder.acoustic_model, decoder.model
    if not model.config.training.degraded_copies:
        return []
    degrader = Degrader.of(model.front_end(acoustic_model.encoders, cached=True), dev.utterances)

    def decode(run: list[TrainingUtterance]) -> list[tuple[list[str], Decoded]]:
        (chunks,) = degrader.copies(run, 1, snr_shift=_HARSH)
        decoded = map(decoder.decode, acoustic_model.score(chunks, one_speaker=True))
        return list(zip(map(_reference, run), decoded, strict=True))

    runs = [run for batch in dev.batches for run in short_runs(batch.utterances)]
    return [
        pair for pairs in parallel_map(decode, runs[::_DEGRADED_EVERY], cores) for pair in pairs
    ]


def _reference(utterance: TrainingUtterance) -> list[str]:
    return list(map(as_written, utterance.spoken))


def _errors(
    trials: Sequence[_Trial], scored_with: Weights, language: float, penalty: float
) -> float:
    weights = structs.replace(scored_with, language=language, word_penalty=penalty)
    return sum(trial.errors(scored_with, weights) for trial in trials)


def _best_lm_weights(trials: Sequence[_Trial], start: Weights) -> Weights:
    """The lowest point of the smoothed error surface: a lucky cell should not win."""
    languages, penalties = start.language * _LANGUAGE_FACTORS, start.word_penalty + _PENALTY_STEPS
    errors = np.array([[_errors(trials, start, a, b) for b in penalties] for a in languages], float)
    rows, columns = (np.linspace(-1, 1, size) ** 2 for size in errors.shape)
    pull_to_start = 0.5 * np.sqrt(errors.min() + 1) * (rows[:, None] + columns)
    surface = gaussian_filter(errors, 1, mode="nearest") + pull_to_start
    row, column = np.unravel_index(surface.argmin(), surface.shape)
    language, penalty = round(float(languages[row]), 2), float(penalties[column])
    return structs.replace(start, language=language, word_penalty=penalty)


def _best_acoustic(trials: Sequence[_Trial], options: list[Weights], around: Weights) -> Weights:
    """The first option, unless another is better by more than chance would make it."""
    languages = around.language * np.array([0.87, 1, 1.15])
    near = list(product(languages, around.word_penalty + np.array([-6, 0, 6])))
    errors = np.mean([[_errors(trials, option, *cell) for cell in near] for option in options], 1)
    errors[0] -= 0.5 + 0.15 * np.sqrt(errors[0])
    return options[errors.argmin()]
