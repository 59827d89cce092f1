"""What a saved model holds, and under which names. docs/model-format.md describes it.

The names here belong to the format, not to the code: a field may be renamed without touching
them. Changing a name or its meaning needs a step in `migrations`.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, structs

from aar.acoustic.gmm import DiagGmm
from aar.acoustic.gmm_stream import GmmStream, Projection
from aar.acoustic.stream_weights import StreamStatistics
from aar.acoustic.tree import DecisionTree
from aar.config import Config, Settings, restore_config
from aar.encoders.base import EncoderIdentity
from aar.files.text import to_record
from aar.language.lexicon import Lexicon
from aar.language.ngrams import Ngrams
from aar.model.model import Acoustics, HeldOut, Model, Summary, Tuned
from aar.neural.denominator import DenominatorGraph
from aar.neural.tdnn import Layers, Tdnn
from aar.streams import GMM_STREAMS, NNET_STREAMS, STREAMS
from aar.text.conventions import Conventions
from aar.text.g2p_rules import Rules

Plain = dict[str, Any]  # what YAML holds
Arrays = dict[str, np.ndarray]

# The settings that give the arrays their meaning. Any other may be missing, and takes its default.
_FIXED_SETTINGS = {
    "features": (
        "rate", "window_ms", "step_ms", "mel_bands", "cepstra",
        "modgdf_alpha", "modgdf_gamma", "modgdf_smoothing", "modgdf_warp",
    ),
    "units": ("tied", "states", "states_per_sound"),
    "training": ("adapt",),
    **{stream.input: ("layer",) for stream in NNET_STREAMS if stream.encoded},
}  # fmt: skip

# The arrays of each kind of record. Each is held by the field of its name, or by that in _FIELDS.
_MODEL = ("mel_filters", "feature_mean")
_LEXICON = (
    "word_starts", "word_syllables", "syllable_starts", "syllable_sounds", "examples", "vowels",
)  # fmt: skip
_NGRAMS = ("word", "log_prob", "backoff", "suffix", "children")
_ACOUSTICS = ("loops", "boundary_ratios", "curve")
_TREE = ("own_states", "roots", "columns", "answers", "links")
_STATISTICS = ("examples", "entropies", "trials")
_HELD_OUT = ("dev", "spare")
_STREAM = ("state_frames", "eigenvoices")
_PROJECTION = ("matrix",)
_GMM = ("starts", "weights", "means", "variances")
_TDNN = ("mean", "spread", "curve")
_LAYERS = ("first", "hidden", "last")
_DENOMINATOR = ("starts", "followers", "chances", "prior")
_FIELDS = {
    "syllable_sounds": "syllable_phones",
    "loops": "self_loops",
    "trials": "line_search",
    "spread": "std",
    "own_states": "untied_starts",
    "followers": "targets",
    "chances": "probabilities",
}


class _Encoder(Settings, frozen=True):
    kind: str
    sha256: str
    constants: list[str]


class _Stream(Settings, frozen=True):
    context: Annotated[int, Meta(ge=0, le=10)]
    scale: Annotated[float, Meta(gt=0, le=100)]


class _Structure(Settings, frozen=True):
    """All that the arrays need in order to mean anything. It is read strictly."""

    settings: dict[str, Plain]
    states: int
    streams: dict[str, _Stream]
    networks: list[str]
    encoders: dict[str, _Encoder]  # by their sections of the settings
    rules: Rules


class _Preset(msgspec.Struct):
    name: str
    weights: Plain
    calibration: Annotated[tuple[float, ...], Meta(min_length=5, max_length=5)] | None = None
    held_back_words: int = 0
    held_back_wer: float | None = None


class _Replaced(msgspec.Struct):
    hours: float
    held_back_wer: float | None
    test_wer: float | None


class _Summary(msgspec.Struct):
    recordings: int
    left_out: int
    speakers: int
    hours: float
    recorded_rate: int
    transcripts_fit: bool = True
    test_wer: float | None = None
    replaced: _Replaced | None = None


class _Description(msgspec.Struct):
    preset: str
    presets: list[_Preset]
    summary: _Summary
    settings: dict[str, Plain]
    encoder_revisions: dict[str, str]
    structure: _Structure
    structure_sha256: str


def to_stored(model: Model) -> tuple[Plain, Arrays]:
    acoustics, encoders = model.acoustics, model.encoders
    settings = msgspec.to_builtins(model.config)
    del settings["weights"]  # each preset has its own
    structure = _Structure(
        settings=_take_fixed_settings(settings),
        states=acoustics.tree.size,
        streams={n: _Stream(s.projection.context, s.scale) for n, s in acoustics.gmms.items()},
        networks=list(acoustics.nnets),
        encoders={n: _Encoder(e.kind, e.sha256, list(e.constants)) for n, e in encoders.items()},
        rules=model.rules,
    )
    presets = [
        _Preset(
            name=t.preset,
            weights=structs.asdict(model.config.weights if t is model.tuning else t.weights),
            calibration=t.calibration,
            held_back_words=t.held_back_words,
            held_back_wer=t.held_back_wer,
        )
        for t in model.tuned
    ]
    description = _Description(
        preset=model.preset,
        presets=presets,
        summary=msgspec.convert(model.summary, _Summary, from_attributes=True),
        settings=settings,
        encoder_revisions={name: encoder.revision for name, encoder in encoders.items()},
        structure=structure,
        structure_sha256=structure_digest(_to_plain(structure)),
    )
    return _to_plain(description), _to_arrays(model)


def from_stored(plain: Plain, arrays: Arrays, source: object) -> Model:
    """Raises KeyError for a missing entry, and ValueError for a wrong one."""
    description = to_record(plain, _Description, source)
    structure = description.structure
    if structure_digest(plain["structure"]) != description.structure_sha256:
        raise ValueError("its `structure` was edited, and only training can set that")
    off = {stream.weight: 0 for stream in NNET_STREAMS if stream.name not in structure.networks}
    tuned = [
        Tuned(
            preset=tuning.name,
            weights=restore_config(
                [{"weights": off | tuning.weights}], tuning.name, source
            ).weights,
            calibration=tuning.calibration,
            held_back_words=tuning.held_back_words,
            held_back_wer=tuning.held_back_wer,
        )
        for tuning in description.presets
    ]
    config = restore_config([description.settings, structure.settings], description.preset, source)
    held = {tuning.preset: tuning.weights for tuning in tuned}
    return Model(
        preset=description.preset,
        config=structs.replace(config, weights=held[description.preset]),
        tuned=tuned,
        summary=msgspec.convert(description.summary, Summary, from_attributes=True),
        rules=structure.rules,
        pronunciations=_to_lines(arrays["pronunciations"]),
        lexicon=Lexicon(
            words=_to_lines(arrays["lexicon.words"]),
            phones=_to_lines(arrays["lexicon.sounds"]),
            **_fields(arrays, "lexicon.", _LEXICON),
        ),
        ngrams=Ngrams(**_fields(arrays, "ngrams.", _NGRAMS)),
        acoustics=_acoustics(structure, arrays),
        encoders={name: _encoder(name, description, config, arrays) for name in structure.encoders},
        conventions=_conventions(arrays),
        held_out=_held_out(arrays),
        **_fields(arrays, "", _MODEL),
    )


def _take_fixed_settings(settings: dict[str, Plain]) -> dict[str, Plain]:
    """Remove the fixed settings from these, and return them."""
    fixed = {
        section: {key: settings[section].pop(key) for key in keys}
        for section, keys in _FIXED_SETTINGS.items()
    }
    for section in [section for section, left in settings.items() if not left]:
        del settings[section]
    return fixed


def structure_digest(structure: Plain) -> str:
    """Most edits of the structure would leave no trace in the arrays' shapes."""
    return hashlib.sha256(json.dumps(structure, sort_keys=True, default=str).encode()).hexdigest()


def _to_arrays(model: Model) -> Arrays:
    acoustics = model.acoustics
    records: list[tuple[str, Any, Sequence[str]]] = [
        ("", model, _MODEL),
        ("lexicon.", model.lexicon, _LEXICON),
        ("ngrams.", model.ngrams, _NGRAMS),
        ("acoustics.", acoustics, _ACOUSTICS),
        ("acoustics.tying.", acoustics.tree, _TREE),
        ("acoustics.evidence.", acoustics.statistics, _STATISTICS),
    ]
    if len(model.held_out.dev):
        records.append(("held_out.", model.held_out, _HELD_OUT))
    for name, stream in acoustics.gmms.items():
        records += [
            (f"acoustics.streams.{name}.", stream, _STREAM),
            (f"acoustics.streams.{name}.projection.", stream.projection, _PROJECTION),
            (f"acoustics.streams.{name}.mixtures.", stream.gmm, _GMM),
        ]
    for name, nnet in acoustics.nnets.items():
        records += [
            (f"acoustics.networks.{name}.", nnet, _TDNN),
            (f"acoustics.networks.{name}.layers.", nnet.layers, _LAYERS),
            (f"acoustics.networks.{name}.bigram.", nnet.denominator, _DENOMINATOR),
        ]
    arrays = {
        prefix + name: _narrow(getattr(record, _FIELDS.get(name, name)))
        for prefix, record, names in records
        for name in names
    }
    for section, encoder in model.encoders.items():
        arrays |= {f"{section}.{name}": values for name, values in encoder.constants.items()}
    if model.conventions != Conventions():
        encoded = msgspec.json.encode(model.conventions, order="sorted")
        arrays["conventions"] = np.frombuffer(encoded, np.uint8)
    return arrays | {
        "pronunciations": _from_lines(model.pronunciations),
        "lexicon.words": _from_lines(model.lexicon.words),
        "lexicon.sounds": _from_lines(model.lexicon.phones),
    }


def _acoustics(structure: _Structure, arrays: Arrays) -> Acoustics:
    gmms, nnets = {}, {}
    for name in GMM_STREAMS:
        stream, prefix = structure.streams[name], f"acoustics.streams.{name}."
        matrix = _fields(arrays, prefix + "projection.", _PROJECTION)
        gmms[name] = GmmStream(
            projection=Projection(input=STREAMS[name].input, context=stream.context, **matrix),
            gmm=DiagGmm(**_fields(arrays, prefix + "mixtures.", _GMM)),
            scale=stream.scale,
            **_fields(arrays, prefix, _STREAM),
        )
    for name in structure.networks:
        prefix = f"acoustics.networks.{name}."
        nnets[name] = Tdnn(
            layers=Layers(**_fields(arrays, prefix + "layers.", _LAYERS)),
            denominator=DenominatorGraph(**_fields(arrays, prefix + "bigram.", _DENOMINATOR)),
            **_fields(arrays, prefix, _TDNN),
        )
    return Acoustics(
        tree=DecisionTree(size=structure.states, **_fields(arrays, "acoustics.tying.", _TREE)),
        gmms=gmms,
        statistics=StreamStatistics(**_fields(arrays, "acoustics.evidence.", _STATISTICS)),
        nnets=nnets,
        **_fields(arrays, "acoustics.", _ACOUSTICS),
    )


def _held_out(arrays: Arrays) -> HeldOut:
    keys = _fields(arrays, "held_out.", _HELD_OUT) if "held_out.dev" in arrays else {}
    if any(values.dtype != np.uint32 or values.ndim != 1 for values in keys.values()):
        raise ValueError("its `held_out` is not a list of keys")
    return HeldOut(**keys)


def _conventions(arrays: Arrays) -> Conventions:
    if "conventions" not in arrays:  # its texts were bare words
        return Conventions()
    try:
        return msgspec.json.decode(arrays["conventions"].tobytes(), type=Conventions)
    except msgspec.DecodeError as error:
        raise ValueError(f"its `conventions` cannot be read: {error}") from None


def _encoder(
    section: str, description: _Description, config: Config, arrays: Arrays
) -> EncoderIdentity:
    stored, settings = description.structure.encoders[section], getattr(config, section)
    return EncoderIdentity(
        kind=stored.kind,
        name=settings.name,
        layer=settings.layer,
        revision=description.encoder_revisions[section],
        sha256=stored.sha256,
        constants={name: _widen(arrays[f"{section}.{name}"]) for name in stored.constants},
    )


def _fields(arrays: Arrays, prefix: str, names: Sequence[str]) -> dict[str, Any]:
    return {_FIELDS.get(name, name): _widen(arrays[prefix + name]) for name in names}


def _to_plain(record: msgspec.Struct) -> Plain:
    return msgspec.json.decode(msgspec.json.encode(record))  # tuples become lists


def _from_lines(lines: list[str]) -> np.ndarray:
    return np.frombuffer("\n".join(lines).encode(), np.uint8)


def _to_lines(values: np.ndarray) -> list[str]:
    return values.tobytes().decode().splitlines()


def _narrow(values: np.ndarray) -> np.ndarray:
    """Half the bytes, where that loses nothing. `Model.rounded` makes it so for large arrays."""
    with np.errstate(over="ignore"):
        halves = values.astype(np.float16) if values.dtype == np.float32 else values
    return halves if np.array_equal(halves, values) else values


def _widen(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32) if values.dtype == np.float16 else values
