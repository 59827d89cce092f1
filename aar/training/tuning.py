"""Set the weights and penalties, and calibrate the confidences, on held-back speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from msgspec import structs
from rapidfuzz.distance import Levenshtein
from scipy.ndimage import gaussian_filter

from aar.config import Weights, override
from aar.evaluation.edit_distance import count_edits, pair_words
from aar.language.lexicon import Lexicon
from aar.model.model import Model, Tuned
from aar.progress import log, track
from aar.recognition.confidence import UNPROVEN, calibrate
from aar.recognition.decoder import Decoder
from aar.recognition.scores import Heard
from aar.search.lattice import Lattice, score_arcs
from aar.search.rescoring import ExpandedLattice, best_arcs, expand_histories, expanded_scores
from aar.signal.chunks import Voice
from aar.training.dataset import SpeakerBatch
from aar.training.nnet import encode_voice
from aar.workers import parallel_map

# Weights that change the acoustic scores, and the values tried beside the configured one.
_ACOUSTIC = {
    "mfcc": (0.35, 0.85),
    "network": (0.35, 0.85),
    "encoder": (0.4, 0.55, 0.85, 1.0),
    "boundary": (0.5, 2.0, 4.0),
    "pause_penalty": (0.0, 15.0),
}
_AMPLE_HOURS = 0.25  # from here, an untuned model gets the confidences of a typical one
_LANGUAGE_FACTORS = 1.15 ** np.arange(-4, 5)
_PENALTY_STEPS = 8.0 * np.arange(-4, 5)


@dataclass(frozen=True)
class _Trial:
    """One held-back clip's lattice, ready to be searched with any weights."""

    reference: list[str]
    heard: Heard
    lexicon: Lexicon
    lattice: Lattice
    paths: ExpandedLattice
    acoustic: dict[Weights, np.ndarray]

    def errors(self, scored_with: Weights, weights: Weights) -> int:
        scores = expanded_scores(self.paths, self.lattice, self.acoustic[scored_with], weights)
        pieces = self.lattice.words[best_arcs(self.paths, scores)]
        return Levenshtein.distance(self.reference, self.lexicon.decode(pieces))


def tune_presets(
    model: Model, voices: Sequence[SpeakerBatch], held_back: str, cores: int
) -> list[Tuned]:
    """A model with an encoder is first tuned as `standard`, without it."""
    weights, names = model.config.weights, model.config.training.tuned
    plan: list[tuple[str, float, Sequence[str]]] = [(model.preset, weights.encoder, names)]
    if model.encoder:
        base = "standard" if model.preset == "accurate" else model.preset
        plan = [(base, 0, names), ("accurate", weights.encoder, ["encoder"])]
    if not voices or not model.recognizable.any():
        log.info("Nothing is held back, so the weights keep their configured values")
        by_choice = not model.config.training.held_back
        calibration = None if by_choice and model.summary.hours >= _AMPLE_HOURS else UNPROVEN
        return [
            Tuned(preset, structs.replace(weights, encoder=share), calibration)
            for preset, share, _ in plan
        ]
    if model.config.search.streams in ("line-search", "switch"):  # those are measured later
        model = replace(model, config=override(model.config, {"search": {"streams": "entropy"}}))
    results = []
    for preset, share, tuned in plan:
        log.info("Tuning %s on %s held back", preset, held_back)
        start = Tuned(preset, structs.replace(weights, encoder=share))
        result = tune(replace(model, tuned=[start]).with_preset(preset), voices, tuned, cores)
        values = [
            f"{n} {getattr(result.weights, n):g}" for n in ("language", "word_penalty", *tuned)
        ]
        log.info(
            "Held-back WER %.1f%% on %d words, with %s",
            100 * (result.held_back_wer or 0), result.held_back_words, ", ".join(values),
        )  # fmt: skip
        results.append(result)
        weights = result.weights
    return results


def tune(model: Model, voices: Sequence[SpeakerBatch], names: Sequence[str], cores: int) -> Tuned:
    """The best language weight and word penalty, and the best value of each weight in `names`."""
    decoder, start = Decoder(model), model.config.weights
    options = {
        name: [start, *(structs.replace(start, **{name: value}) for value in _ACOUSTIC[name])]
        for name in names
    }
    others = {w: decoder.with_weights(w) for own in [[start], *options.values()] for w in own}

    def hear(voice: SpeakerBatch) -> list[tuple[list[str], Heard]]:
        encoder = model.encoder if start.encoder else None
        encoded = encode_voice(voice, encoder, model.config.features) if encoder else []
        heard = decoder.hearing.hear(Voice(voice.clips, np.load(voice.path), encoded), True)
        return [(item.spoken, own) for item, own in zip(voice.recordings, heard, strict=True)]

    def prepare(item: tuple[list[str], Heard]) -> _Trial:
        lattice = decoder.lattice(item[1])
        acoustic = {
            weights: score_arcs(lattice, decoder.word_hmms, other.evidence(item[1]))
            for weights, other in others.items()
        }
        paths = expand_histories(lattice, acoustic[start], model.ngrams, start)
        return _Trial(*item, model.lexicon, lattice, paths, acoustic)

    clips = [clip for voice in parallel_map(hear, voices, cores) for clip in voice]
    trials = list(track(parallel_map(prepare, clips, cores), "Tuning", len(clips)))
    weights = _best_language_weights(trials, start)
    changes = {
        name: getattr(_best_acoustic(trials, own, weights), name) for name, own in options.items()
    }
    return _judge(decoder.with_weights(structs.replace(weights, **changes)), trials, cores)


def _judge(decoder: Decoder, trials: Sequence[_Trial], cores: int) -> Tuned:
    decoded = list(parallel_map(lambda t: decoder.decode(t.heard, t.lattice), trials, cores))
    pairs = [
        pair
        for trial, found in zip(trials, decoded, strict=True)
        for pair in pair_words(trial.reference, [word.word for word in found.words])
    ]
    edits = count_edits(pairs)
    right = np.array([said == recognized for said, recognized in pairs if recognized], bool)
    calibration = calibrate(np.concatenate([found.cues for found in decoded]), right)
    return Tuned(decoder.model.preset, decoder.weights, calibration, edits.length, edits.rate)


def _errors(trials: Sequence[_Trial], scored_with: Weights, language: float, penalty: float) -> int:
    weights = structs.replace(scored_with, language=language, word_penalty=penalty)
    return sum(trial.errors(scored_with, weights) for trial in trials)


def _best_language_weights(trials: Sequence[_Trial], start: Weights) -> Weights:
    """The lowest point of the smoothed error surface: a lucky cell should not win."""
    languages, penalties = start.language * _LANGUAGE_FACTORS, start.word_penalty + _PENALTY_STEPS
    errors = np.array([[_errors(trials, start, a, b) for b in penalties] for a in languages], float)
    rows, columns = (np.linspace(-1, 1, size) ** 2 for size in errors.shape)
    surface = gaussian_filter(errors, 1, mode="nearest") + 0.5 * np.sqrt(errors.min() + 1) * (
        rows[:, None] + columns
    )
    row, column = np.unravel_index(surface.argmin(), surface.shape)
    return structs.replace(
        start, language=round(float(languages[row]), 2), word_penalty=float(penalties[column])
    )


def _best_acoustic(trials: Sequence[_Trial], options: list[Weights], around: Weights) -> Weights:
    """The first option, unless another is better by more than chance would make it."""
    near = list(
        product(
            around.language * np.array([0.87, 1, 1.15]), around.word_penalty + np.array([-6, 0, 6])
        )
    )
    errors = np.array(
        [np.mean([_errors(trials, option, *cell) for cell in near]) for option in options]
    )
    errors[0] -= 0.5 + 0.15 * np.sqrt(errors[0])
    return options[errors.argmin()]
