"""Set the weights and penalties on held-back speech."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from msgspec import structs
from rapidfuzz.distance import Levenshtein
from scipy.ndimage import gaussian_filter

from aar.files.config import Weights, override
from aar.jobs.decoder import Decoder, Heard
from aar.model.model import Model
from aar.progress import track
from aar.search.lattice import Lattice, score_arcs
from aar.search.paths import Paths, best_arcs, expand_histories, step_scores
from aar.search.scorer import Remembering
from aar.signal.voice import Voice
from aar.text.edits import Edits, word_edits
from aar.training.voices import TrainingVoice
from aar.workers import parallel_map

# Weights that change the acoustic scores, and the values tried beside the configured one.
_ACOUSTIC = {
    "mfcc": (0.3, 0.45, 0.75, 0.9),
    "boundary": (0.5, 2.0, 4.0),
    "pause_penalty": (0.0, 15.0),
}
_LANGUAGE_FACTORS = 1.15 ** np.arange(-5, 6)
_PENALTY_STEPS = 6.0 * np.arange(-6, 7)


@dataclass(frozen=True)
class _Trial:
    """One held-back clip's lattice, ready to be searched with any weights."""

    reference: list[int]
    lattice: Lattice
    paths: Paths
    acoustic: dict[Weights, np.ndarray]

    def errors(self, scored_with: Weights, weights: Weights) -> int:
        scores = step_scores(self.paths, self.lattice, self.acoustic[scored_with], weights)
        return Levenshtein.distance(
            self.reference, self.lattice.words[best_arcs(self.paths, scores)].tolist()
        )


def tune(model: Model, voices: Sequence[TrainingVoice], cores: int) -> tuple[Weights, Edits]:
    """The best weights, and the errors of a full recognition with them."""
    if model.config.search.streams in ("line-search", "switch"):  # those are measured later
        model = replace(model, config=override(model.config, {"search": {"streams": "entropy"}}))
    decoder, start = Decoder(model), model.config.weights
    listened = parallel_map(lambda v: list(decoder.listen(Voice(v.clips, v.load()))), voices, cores)
    clips = [heard for voice in track(listened, "Adapting", len(voices)) for heard in voice]
    references = [words for voice in voices for words in voice.transcripts]
    options = {
        name: [start, *(structs.replace(start, **{name: value}) for value in _ACOUSTIC[name])]
        for name in model.config.training.tuned
    }
    candidates = {start, *(weights for own in options.values() for weights in own)}

    def prepare(item: tuple[Heard, np.ndarray]) -> _Trial:
        heard, words = item
        lattice = decoder.lattice(heard)
        heard = replace(heard, scorers=[Remembering(scorer) for scorer in heard.scorers])
        acoustic = {
            w: score_arcs(lattice, decoder.word_models, decoder.evidence(heard, w))
            for w in candidates
        }
        return _Trial(
            words.tolist(),
            lattice,
            expand_histories(lattice, acoustic[start], model.ngrams, start),
            acoustic,
        )

    trials = list(
        track(
            parallel_map(prepare, zip(clips, references, strict=True), cores), "Tuning", len(clips)
        )
    )
    weights = _best_language_weights(trials, start)
    changes = {
        name: getattr(_best_acoustic(trials, own, weights), name) for name, own in options.items()
    }
    weights = structs.replace(weights, **changes)

    tuned = decoder.with_weights(weights)
    decoded = track(parallel_map(tuned.decode, clips, cores), "Checking", len(clips))
    texts = [recording.words for voice in voices for recording in voice.recordings]
    pairs = zip(texts, decoded, strict=True)
    return weights, sum(
        (word_edits(text, [w.word for w in found.words]) for text, found in pairs), Edits()
    )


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
