"""Check a loaded model's arrays against each other and against its settings.

The kernels check no indices, so a wrong one here would read outside an array.
"""

import numpy as np

from aar.acoustic import boundaries
from aar.acoustic.gmm_stream import GmmStream
from aar.acoustic.stream_weights import WEIGHT_GRID
from aar.acoustic.topology import COLUMNS
from aar.acoustic.tree import FIRST_SPEECH_STATE, DecisionTree
from aar.language.lexicon import FIRST_PHONE, FIRST_WORD, GARBAGE, SILENCE, Lexicon
from aar.language.ngrams import Ngrams
from aar.model.model import Model
from aar.neural.tdnn import DILATIONS, SUBSAMPLING, Tdnn
from aar.streams import GMM_STREAMS, NNET_STREAMS, PAIRED
from aar.text.conventions import is_sound

Shape = tuple[int | None, ...]  # None: any length
_FLOATS, _INTEGERS, _FLAGS = (np.float32, np.float64), (np.int32, np.int64), (np.bool_,)


def validate(model: Model) -> None:
    """Raises ValueError, which names the part that does not fit."""
    acoustics, states = model.acoustics, model.acoustics.tree.size
    _features(model)
    _lexicon(model.lexicon)
    _ngrams(model.ngrams, len(model.lexicon.words))
    _require("conventions", is_sound(model.conventions))
    _tree(model)
    _floats("loops", acoustics.self_loops, (states,), above=0)
    _require("loops", (acoustics.self_loops < 1).all())
    _floats("boundary_ratios", acoustics.boundary_ratios, (2 * boundaries.REACH + 1,))
    _floats("curve", acoustics.curve, (None,))

    statistics = acoustics.statistics
    _floats("evidence.examples", statistics.examples, (None,), above=-1)
    syllables = len(statistics.examples)
    _require("evidence.examples", syllables <= len(model.lexicon.examples))
    _require("evidence.examples", statistics.examples.any())
    _floats("evidence.entropies", statistics.entropies, (syllables, len(GMM_STREAMS)))
    _floats("evidence.trials", statistics.line_search, (syllables, 1 + len(WEIGHT_GRID)))

    sizes = {name: _stream(name, stream, model) for name, stream in acoustics.gmms.items()}
    trained = [stream for stream in NNET_STREAMS if stream.name in acoustics.nnets]
    _require("networks", list(acoustics.nnets) == [stream.name for stream in trained])
    frame = sum(sizes[name] for name in PAIRED) + len(model.mel_filters)
    for stream in trained:
        inputs = None if stream.encoded else SUBSAMPLING * frame
        nnet, phones = acoustics.nnets[stream.name], len(model.lexicon.phones)
        _tdnn(f"networks.{stream.name}", nnet, inputs, states, phones)

    _require("encoders", set(model.encoders) == {s.input for s in trained if s.encoded})
    for section, encoder in model.encoders.items():
        for name, values in encoder.constants.items():
            _floats(f"{section}.{name}", values, (None, None))
    for tuning in model.tuned:
        for stream in NNET_STREAMS:
            needed = stream.encoded and stream.is_on(tuning.weights)
            _require(f"weights.{stream.weight}", stream in trained or not needed)
        _require("calibration", np.isfinite(tuning.calibration or 0).all())
    _require("lexicon.words", model.recognizable.any())


def _features(model: Model) -> None:
    settings, filters = model.config.features, model.mel_filters
    _floats("features.mel_bands", filters, (settings.mel_bands, None))
    size, window = 2 * (filters.shape[1] - 1), round(settings.window_ms * settings.rate / 1000)
    _require("features.window_ms or rate", size // 2 < window <= size)
    _floats("features.cepstra", model.feature_mean, (2 * 3 * (1 + settings.cepstra),))


def _lexicon(lexicon: Lexicon) -> None:
    words, phones = len(lexicon.words), len(lexicon.phones)
    _require("lexicon.words", words > FIRST_WORD and all(lexicon.words))
    _require("lexicon.sounds", phones > FIRST_PHONE)
    _typed("lexicon.vowels", lexicon.vowels, (phones,), _FLAGS)
    _indices("lexicon.examples", lexicon.examples, (None,), 0, 2**31)
    syllables = len(lexicon.examples)
    _indices("lexicon.syllable_sounds", lexicon.syllable_phones, (None,), 0, phones)
    _starts("lexicon.syllable_starts", lexicon.syllable_starts, syllables, lexicon.syllable_phones)
    _indices("lexicon.word_syllables", lexicon.word_syllables, (None,), 0, syllables)
    _starts("lexicon.word_starts", lexicon.word_starts, words, lexicon.word_syllables)
    # Silence and garbage come first, each a syllable of one phone, and nothing else is silent.
    _require("lexicon.syllable_starts", lexicon.syllable_starts[:3].tolist() == [0, 1, 2])
    _require("lexicon.syllable_sounds", lexicon.syllable_phones[:2].tolist() == [SILENCE, GARBAGE])
    _require("lexicon.syllable_sounds", (lexicon.syllable_phones[2:] >= FIRST_PHONE).all())
    _require("lexicon.word_starts", lexicon.word_starts[:3].tolist() == [0, 1, 2])
    _require("lexicon.word_syllables", np.flatnonzero(lexicon.word_syllables == SILENCE).size == 2)
    _require("lexicon.word_syllables", (lexicon.word_syllables[:2] == SILENCE).all())


def _ngrams(ngrams: Ngrams, words: int) -> None:
    _indices("ngrams.word", ngrams.word, (None,), -1, words)
    nodes = len(ngrams.word)
    numbers = np.arange(nodes, dtype=np.int32)
    _require("ngrams.word", np.array_equal(ngrams.word[: 1 + words], np.arange(-1, words)))
    _require("ngrams.word", ngrams.word[1:].min() >= 0)
    _floats("ngrams.backoff", ngrams.backoff, (nodes,))
    _typed("ngrams.log_prob", ngrams.log_prob, (nodes,), _FLOATS)
    _require("ngrams.log_prob", (ngrams.log_prob < np.inf).all())
    # Suffixes lead back and children lead on, so that every walk ends.
    _indices("ngrams.suffix", ngrams.suffix, (nodes,), 0, nodes)
    _require("ngrams.suffix", ngrams.suffix[0] == 0 and (ngrams.suffix[1:] < numbers[1:]).all())
    children = ngrams.children
    _indices("ngrams.children", children, (nodes + 1,), 1, nodes + 1)
    _require("ngrams.children", (children[0], children[1], children[-1]) == (1, 1 + words, nodes))
    _require("ngrams.children", (np.diff(children) >= 0).all() and (children[:-1] > numbers).all())
    ordered = np.concatenate([[True], np.diff(ngrams.word) > 0, [True]])
    ordered[children] = True  # each history's words ascend, for the binary search
    _require("ngrams.word", ordered.all())


def _tree(model: Model) -> None:
    tree = model.acoustics.tree
    _require("states", tree.size > FIRST_SPEECH_STATE)
    _indices("tying.own_states", tree.untied_starts, (None,), 0, tree.size)
    if not model.config.units.tied:
        _require("units.tied", len(tree.untied_starts) > FIRST_PHONE and not tree.roots.size)
        due = DecisionTree.untied(model.topology.sizes[: len(tree.untied_starts)])
        same = due.size == tree.size and np.array_equal(due.untied_starts, tree.untied_starts)
        _require("units.states or states_per_sound", same)
        return
    _require("units.tied", not len(tree.untied_starts))
    _indices("tying.columns", tree.columns, (None,), 0, COLUMNS)
    nodes = len(tree.columns)
    _indices("tying.roots", tree.roots, (len(model.lexicon.phones),), -tree.size, nodes)
    _indices("tying.links", tree.links, (nodes, 2), -tree.size, nodes)
    onward = (tree.links < 0) | (tree.links > np.arange(nodes)[:, None])  # so there is no cycle
    _require("tying.links", onward.all())
    _typed("tying.answers", tree.answers, (nodes, None), _FLAGS)
    _require("tying.answers", tree.answers.shape[1])


def _stream(name: str, stream: GmmStream, model: Model) -> int:
    """Returns the size of its projected features."""
    states, gmm, matrix = model.acoustics.tree.size, stream.gmm, stream.projection.matrix
    size = stream.projection.splice(model.feature_mean[None], np.array([0, 1])).shape[1]
    if matrix.size:
        _floats(f"streams.{name}.projection", matrix, (size, None))
        size = matrix.shape[1]
    _floats(f"streams.{name}.weights", gmm.weights, (None,), above=0)
    _starts(f"streams.{name}.starts", gmm.starts, states, gmm.weights)
    _floats(f"streams.{name}.means", gmm.means, (len(gmm.weights), size))
    _floats(f"streams.{name}.variances", gmm.variances, gmm.means.shape, above=0)
    _floats(f"streams.{name}.state_frames", stream.state_frames, (states,), above=-1)
    _require("training.adapt", model.config.training.adapt == bool(stream.eigenvoices.size))
    if stream.eigenvoices.size:
        _floats(f"streams.{name}.eigenvoices", stream.eigenvoices, (None, size, size + 1))
        _require(f"streams.{name}.eigenvoices", np.linalg.slogdet(stream.eigenvoices[0, :, :-1])[0])
    return size


def _tdnn(name: str, tdnn: Tdnn, inputs: int | None, states: int, phones: int) -> None:
    layers, graph = tdnn.layers, tdnn.denominator
    _floats(f"{name}.mean", tdnn.mean, (inputs,))
    _floats(f"{name}.spread", tdnn.std, tdnn.mean.shape, above=0)
    _floats(f"{name}.layers.first", layers.first, (len(tdnn.mean) + 1, None))
    width = layers.first.shape[1]
    _floats(f"{name}.layers.hidden", layers.hidden, (None, 3 * width + 1, width))
    _require(f"{name}.layers.hidden", len(layers.hidden) <= len(DILATIONS))
    _floats(f"{name}.layers.last", layers.last, (width + 1, None))
    _require(f"{name}.layers.last", layers.last.shape[1] in (states, states + phones + 1))
    _floats(f"{name}.curve", tdnn.curve, (None,))
    _floats(f"{name}.bigram.prior", graph.prior, (states,), above=0)
    _indices(f"{name}.bigram.followers", graph.targets, (None,), 0, states)
    _floats(f"{name}.bigram.chances", graph.probabilities, graph.targets.shape, above=0)
    _starts(f"{name}.bigram.starts", graph.starts, states, graph.targets, fewest=0)


def _require(name: str, holds: object) -> None:
    if not holds:
        raise ValueError(f"`{name}` does not fit the rest of it")


def _typed(name: str, values: np.ndarray, shape: Shape, types: tuple[type, ...]) -> None:
    _require(name, values.dtype in types and values.ndim == len(shape))
    _require(name, all(due in (size, None) for size, due in zip(values.shape, shape, strict=True)))


def _floats(name: str, values: np.ndarray, shape: Shape, above: float = -np.inf) -> None:
    _typed(name, values, shape, _FLOATS)
    _require(name, not values.size or above < values.min() <= values.max() < np.inf)


def _indices(name: str, values: np.ndarray, shape: Shape, low: int, high: int) -> None:
    _typed(name, values, shape, _INTEGERS)
    _require(name, not values.size or low <= values.min() <= values.max() < high)


def _starts(name: str, starts: np.ndarray, count: int, items: np.ndarray, fewest: int = 1) -> None:
    """`starts` cuts `items` into `count` runs."""
    _indices(name, starts, (count + 1,), 0, len(items) + 1)
    _require(name, starts[0] == 0 and starts[-1] == len(items))
    _require(name, (np.diff(starts) >= fewest).all())
