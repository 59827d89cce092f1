"""What a saved model holds, and under which names. docs/model-format.md describes it.

The names here belong to the format, not to the code: a field may be renamed without touching
them. Changing a name or its meaning needs a step in `migrations`.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, structs

from aar.acoustic.gmm import DiagGmm
from aar.acoustic.gmm_stream import GmmStream, Projection
from aar.acoustic.stream_weights import StreamStatistics
from aar.acoustic.tree import DecisionTree
from aar.config import Config, Settings, restore_config
from aar.encoders.base import Encoder
from aar.files.text import to_record
from aar.language.lexicon import Lexicon
from aar.language.ngrams import Ngrams
from aar.model.model import Acoustics, Model, Summary, Tuned
from aar.neural.denominator import DenominatorGraph
from aar.neural.tdnn import Layers, Tdnn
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
    "encoder": ("layer",),
}  # fmt: skip

# For each kind of record: an array's name in the file -> the field that holds it.
_MODEL = {"mel_filters": "mel_filters", "feature_mean": "feature_mean"}
_LEXICON = {
    "word_starts": "word_starts",
    "word_syllables": "word_syllables",
    "syllable_starts": "syllable_starts",
    "syllable_sounds": "syllable_phones",
    "examples": "examples",
    "vowels": "vowels",
}
_NGRAMS = {
    "word": "word",
    "log_prob": "log_prob",
    "backoff": "backoff",
    "suffix": "suffix",
    "children": "children",
}
_ACOUSTICS = {"loops": "self_loops", "boundary_ratios": "boundary_ratios", "curve": "curve"}
_TYING = {
    "own_states": "own_states",
    "roots": "roots",
    "columns": "columns",
    "answers": "answers",
    "links": "links",
}
_EVIDENCE = {"examples": "examples", "entropies": "entropies", "trials": "line_search"}
_STREAM = {"state_frames": "state_frames", "eigenvoices": "eigenvoices"}
_PROJECTION = {"matrix": "matrix"}
_MIXTURES = {"starts": "starts", "weights": "weights", "means": "means", "variances": "variances"}
_NETWORK = {"mean": "mean", "spread": "std", "curve": "curve"}
_LAYERS = {"first": "first", "hidden": "hidden", "last": "last"}
_BIGRAM = {"starts": "starts", "followers": "followers", "chances": "chances", "prior": "prior"}
_ENCODER = {"mel_filters": "mel_filters"}


class _Stream(Settings, frozen=True):
    context: Annotated[int, Meta(ge=0, le=10)]
    scale: Annotated[float, Meta(gt=0, le=100)]


class _Structure(Settings, frozen=True):
    """All that the arrays need in order to mean anything. It is read strictly."""

    settings: dict[str, Plain]
    states: int
    streams: dict[str, _Stream]
    networks: list[str]
    encoder_sha256: str | None
    rules: Rules


class _Preset(msgspec.Struct):
    name: str
    weights: Plain
    calibration: tuple[float, float, float, float] | None = None
    held_back_words: int = 0
    held_back_wer: float | None = None


class _Summary(msgspec.Struct):
    recordings: int
    left_out: int
    speakers: int
    hours: float
    recorded_rate: int
    transcripts_fit: bool = True


class _Description(msgspec.Struct):
    preset: str
    presets: list[_Preset]
    summary: _Summary
    settings: dict[str, Plain]
    encoder_revision: str
    structure: _Structure
    structure_sha256: str


def to_stored(model: Model) -> tuple[Plain, Arrays]:
    acoustics, encoder, summary = model.acoustics, model.encoder, model.summary
    settings = msgspec.to_builtins(model.config)
    del settings["weights"]  # each preset has its own
    settings["encoder"]["name"] = encoder.name if encoder else model.config.encoder.name
    structure = _Structure(
        settings=_take_fixed_settings(settings),
        states=acoustics.tree.size,
        streams={n: _Stream(s.projection.context, s.scale) for n, s in acoustics.streams.items()},
        networks=list(acoustics.networks),
        encoder_sha256=encoder.sha256 if encoder else None,
        rules=model.rules,
    )
    presets = [
        _Preset(
            name=own.preset,
            weights=structs.asdict(model.config.weights if own is model.tuning else own.weights),
            calibration=own.calibration,
            held_back_words=own.held_back_words,
            held_back_wer=own.held_back_wer,
        )
        for own in model.tuned
    ]
    description = _Description(
        preset=model.preset,
        presets=presets,
        summary=_Summary(
            recordings=summary.recordings,
            left_out=summary.left_out,
            speakers=summary.speakers,
            hours=summary.hours,
            recorded_rate=summary.recorded_rate,
            transcripts_fit=summary.transcripts_fit,
        ),
        settings=settings,
        encoder_revision=encoder.revision if encoder else "",
        structure=structure,
        structure_sha256=structure_digest(_to_plain(structure)),
    )
    return _to_plain(description), _to_arrays(model)


def from_stored(plain: Plain, arrays: Arrays, source: object) -> Model:
    """Raises KeyError for a missing entry, and ValueError for a wrong one."""
    description = to_record(plain, _Description, source)
    structure, summary = description.structure, description.summary
    if structure_digest(plain["structure"]) != description.structure_sha256:
        raise ValueError("its `structure` was edited, and only training can set that")
    tuned = [
        Tuned(
            preset=own.name,
            weights=restore_config([{"weights": own.weights}], own.name, source).weights,
            calibration=own.calibration,
            held_back_words=own.held_back_words,
            held_back_wer=own.held_back_wer,
        )
        for own in description.presets
    ]
    config = restore_config([description.settings, structure.settings], description.preset, source)
    held = {own.preset: own.weights for own in tuned}
    return Model(
        preset=description.preset,
        config=structs.replace(config, weights=held[description.preset]),
        tuned=tuned,
        summary=Summary(
            recordings=summary.recordings,
            left_out=summary.left_out,
            speakers=summary.speakers,
            hours=summary.hours,
            recorded_rate=summary.recorded_rate,
            transcripts_fit=summary.transcripts_fit,
        ),
        rules=structure.rules,
        pronunciations=_to_lines(arrays["pronunciations"]),
        lexicon=Lexicon(
            words=_to_lines(arrays["lexicon.words"]),
            phones=_to_lines(arrays["lexicon.sounds"]),
            **_fields(arrays, "lexicon.", _LEXICON),
        ),
        ngrams=Ngrams(**_fields(arrays, "ngrams.", _NGRAMS)),
        acoustics=_acoustics(structure, arrays),
        encoder=_encoder(description, config, arrays),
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
    records: list[tuple[str, Any, Mapping[str, str]]] = [
        ("", model, _MODEL),
        ("lexicon.", model.lexicon, _LEXICON),
        ("ngrams.", model.ngrams, _NGRAMS),
        ("acoustics.", acoustics, _ACOUSTICS),
        ("acoustics.tying.", acoustics.tree, _TYING),
        ("acoustics.evidence.", acoustics.statistics, _EVIDENCE),
    ]
    for name, stream in acoustics.streams.items():
        records += [
            (f"acoustics.streams.{name}.", stream, _STREAM),
            (f"acoustics.streams.{name}.projection.", stream.projection, _PROJECTION),
            (f"acoustics.streams.{name}.mixtures.", stream.gmm, _MIXTURES),
        ]
    for name, network in acoustics.networks.items():
        records += [
            (f"acoustics.networks.{name}.", network, _NETWORK),
            (f"acoustics.networks.{name}.layers.", network.layers, _LAYERS),
            (f"acoustics.networks.{name}.bigram.", network.denominator, _BIGRAM),
        ]
    if model.encoder:
        records.append(("encoder.", model.encoder, _ENCODER))
    arrays = {
        prefix + name: _narrow(getattr(record, field))
        for prefix, record, names in records
        for name, field in names.items()
    }
    return arrays | {
        "pronunciations": _from_lines(model.pronunciations),
        "lexicon.words": _from_lines(model.lexicon.words),
        "lexicon.sounds": _from_lines(model.lexicon.phones),
    }


def _acoustics(structure: _Structure, arrays: Arrays) -> Acoustics:
    streams, networks = {}, {}
    for name, stream in structure.streams.items():
        prefix = f"acoustics.streams.{name}."
        matrix = _fields(arrays, prefix + "projection.", _PROJECTION)
        streams[name] = GmmStream(
            projection=Projection(input=name, context=stream.context, **matrix),
            gmm=DiagGmm(**_fields(arrays, prefix + "mixtures.", _MIXTURES)),
            scale=stream.scale,
            **_fields(arrays, prefix, _STREAM),
        )
    for name in structure.networks:
        prefix = f"acoustics.networks.{name}."
        networks[name] = Tdnn(
            layers=Layers(**_fields(arrays, prefix + "layers.", _LAYERS)),
            denominator=DenominatorGraph(**_fields(arrays, prefix + "bigram.", _BIGRAM)),
            **_fields(arrays, prefix, _NETWORK),
        )
    return Acoustics(
        tree=DecisionTree(size=structure.states, **_fields(arrays, "acoustics.tying.", _TYING)),
        streams=streams,
        statistics=StreamStatistics(**_fields(arrays, "acoustics.evidence.", _EVIDENCE)),
        networks=networks,
        **_fields(arrays, "acoustics.", _ACOUSTICS),
    )


def _encoder(description: _Description, config: Config, arrays: Arrays) -> Encoder | None:
    if description.structure.encoder_sha256 is None:
        return None
    return Encoder(
        name=config.encoder.name,
        revision=description.encoder_revision,
        layer=config.encoder.layer,
        sha256=description.structure.encoder_sha256,
        **_fields(arrays, "encoder.", _ENCODER),
    )


def _fields(arrays: Arrays, prefix: str, names: Mapping[str, str]) -> dict[str, Any]:
    return {field: _widen(arrays[prefix + name]) for name, field in names.items()}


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
