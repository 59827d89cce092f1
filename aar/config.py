"""Settings, with their types and ranges, and where the bundled files are. See config.yaml."""

import difflib
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from aar.errors import AarError
from aar.files.text import read_yaml, to_record
from aar.progress import log

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries them inside the package; a checkout keeps them at its top level.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

DEFAULT_CONFIG = _ROOT / "config.yaml"
LEXICONS = _ROOT / "lexicons"
MODELS = _ROOT / "models"
DEFAULT_MODEL, DEFAULT_PRESET = "ml", "standard"
_FIXED_BLOCKS = {  # of config.yaml, and what to do instead of changing each
    "presets": "move those keys to the top level",
    "streams": "set `search.streams` or `weights`",
}

Overrides = str | os.PathLike[str] | Mapping[str, Any] | None

Amount = Annotated[float, Meta(ge=0, le=1e9)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Share = Annotated[float, Meta(ge=0, le=1)]
Penalty = Annotated[float, Meta(ge=-1e4, le=1e4)]
Count = Annotated[int, Meta(ge=1, le=10**6)]
SmallCount = Annotated[int, Meta(ge=1, le=256)]
Width = Annotated[int, Meta(ge=16, le=2048)]
Depth = Annotated[int, Meta(ge=1, le=4)]
Noise = Annotated[float, Meta(ge=0, le=2)]
Window = Annotated[float, Meta(ge=5, le=64)]
Step = Annotated[float, Meta(ge=4, le=30)]
Modulation = Annotated[float, Meta(ge=2, le=100)]
Streams = Literal["mfcc", "modgdf", "joint", "equal", "line-search", "entropy", "switch"]
# A layer, or the first and last to average. A fixed-size tuple in this union would crash msgspec.
LayerRange = Annotated[tuple[SmallCount, ...], Meta(min_length=2, max_length=2)]
Layer = SmallCount | LayerRange | Literal["auto"]
Scorers = Literal["gmm", "mec"]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A frozen record that refuses keys it does not know."""


class FeatureSettings(Settings, frozen=True):
    rate: Annotated[int, Meta(ge=8000, le=48000, multiple_of=1000)]
    window_ms: Window
    step_ms: Step
    mel_bands: Annotated[int, Meta(ge=20, le=64)]
    cepstra: Annotated[int, Meta(ge=4, le=19)]
    modgdf_alpha: Annotated[float, Meta(gt=0, le=1)]
    modgdf_gamma: Share
    modgdf_smoothing: Annotated[int, Meta(ge=1, le=64)]
    modgdf_warp: Literal["none", "before", "after"]


class SegmentationSettings(Settings, frozen=True):
    levels: Literal[1, 2]
    coarse_hz: Modulation
    fine_hz: Modulation
    longest_ms: Positive
    shortest_ms: Annotated[float, Meta(ge=10, le=1000)]
    pause_ms: Positive
    detect_speech: bool


class UnitSettings(Settings, frozen=True):
    tied: bool
    states: Annotated[int, Meta(ge=3, le=15)]
    states_per_sound: Annotated[int, Meta(ge=0, le=5)]
    mixtures: SmallCount
    most_mixtures: SmallCount
    mixture_growth: Amount
    variance_prior: Amount
    state_growth: Positive
    state_frames: Count


class TrainingSettings(Settings, frozen=True):
    projected_size: Annotated[int, Meta(ge=0, le=100)]
    context_frames: Annotated[int, Meta(ge=0, le=10)]
    modgdf_context_frames: Annotated[int, Meta(ge=0, le=10)]
    adapt: bool
    adapt_prior: Positive
    rare_examples: Count
    extra_analyses: Annotated[list[tuple[Window, Step]], Meta(max_length=8)]
    degraded_copies: Annotated[int, Meta(ge=0, le=20)]
    degraded_share: Share
    baum_welch_passes: SmallCount
    check_transcripts: bool
    held_back: Annotated[float, Meta(ge=0, le=0.5)]
    tuning_minutes: Positive
    tuned: list[Literal["mfcc", "network", "boundary", "pause_penalty"]]


class NetworkSettings(Settings, frozen=True):
    width: Width
    depth: Depth
    epochs: Annotated[float, Meta(gt=0, le=1000)]
    rate: Annotated[float, Meta(gt=0, le=0.1)]
    dropout: Annotated[float, Meta(ge=0, le=0.9)]
    noise: Noise
    sequence: Share
    ctc: Amount
    scale: Positive


class EncoderSettings(Settings, frozen=True):
    name: str
    layer: Layer
    width: Width
    depth: Depth
    noise: Noise
    ctc: Amount


class LanguageModelSettings(Settings, frozen=True):
    units: Literal["auto", "words", "mix", "pieces"]
    order: Annotated[int, Meta(ge=2, le=6)]
    most_words: Count


class SearchSettings(Settings, frozen=True):
    scorer: Scorers
    streams: Streams
    boundaries: Literal["evidence", "fixed", "unused"]
    beam: Positive
    most_active: Annotated[int, Meta(ge=10, le=200_000)]
    word_beam: Positive
    lattice_beam: Positive


class MecSettings(Settings, frozen=True):
    neighbours: Annotated[int, Meta(ge=1, le=2000)]
    gamma: Amount
    floor: Annotated[float, Meta(ge=1e-30, le=1)]
    scale: Positive


class Weights(Settings, frozen=True):
    language: Annotated[float, Meta(gt=0, le=1000)]
    word_penalty: Penalty
    pause_penalty: Penalty
    boundary: Amount
    mfcc: Share
    network: Share
    encoder: Share
    ctc: Amount
    entropy: Amount
    entropy_examples: Amount
    cross_entropy: Amount


class Config(Settings, frozen=True):
    features: FeatureSettings
    segmentation: SegmentationSettings
    units: UnitSettings
    training: TrainingSettings
    network: NetworkSettings
    encoder: EncoderSettings
    language_model: LanguageModelSettings
    search: SearchSettings
    mec: MecSettings
    weights: Weights


def load_config(overrides: Overrides = None, preset: str = DEFAULT_PRESET) -> Config:
    """The defaults, then the preset's block, then the user's file or mapping."""
    defaults, presets = _defaults(), fixed_block("presets")
    if preset not in presets:
        raise AarError(f"there is no preset `{preset}`; choose one of {', '.join(presets)}")
    config = to_record(_merge(defaults, presets[preset], DEFAULT_CONFIG), Config, DEFAULT_CONFIG)
    return override(config, overrides)


def override(config: Config, overrides: Overrides) -> Config:
    """`config` with the keys that a YAML file or a nested mapping sets."""
    if overrides is None:
        return config
    source = "config" if isinstance(overrides, Mapping) else Path(overrides)
    changes = dict(overrides) if isinstance(overrides, Mapping) else read_yaml(Path(overrides))
    for block, fix in _FIXED_BLOCKS.items():
        if changes.pop(block, fixed_block(block)) != fixed_block(block):
            raise AarError(f"{source}: {block} cannot be changed; {fix}")
    base = msgspec.to_builtins(config)
    changed = to_record(_merge(base, changes, source), Config, source)
    return to_record(_without_copied(base, changed, changes, source), Config, source)


def restore_config(stored: Sequence[Mapping[str, Any]], preset: str, source: object) -> Config:
    """A model's settings, later ones over earlier. A key that it lacks has the preset's default."""
    defaults, presets = _defaults(), fixed_block("presets")
    settings = _merge(defaults, presets.get(preset, {}), DEFAULT_CONFIG)
    for sections in stored:
        for section, values in sections.items():
            known = {key: values[key] for key in values if key in defaults.get(section, {})}
            for key in values.keys() - known.keys():
                log.warning("%s: this aar has no setting `%s.%s`; ignored", source, section, key)
            if known:
                settings[section] = settings[section] | known
    return to_record(settings, Config, source)


def fixed_block(name: str) -> dict[str, Any]:
    return _read_defaults()[name]


def _defaults() -> dict[str, Any]:
    return {key: value for key, value in _read_defaults().items() if key not in _FIXED_BLOCKS}


@cache
def _read_defaults() -> dict[str, Any]:
    """Callers must not change the result."""
    return read_yaml(DEFAULT_CONFIG)


def _without_copied(
    base: dict[str, Any], changed: Config, typed: Mapping[str, Any], source: object
) -> dict[str, Any]:
    """Undo what a file only repeats from config.yaml, or it would cancel presets and tuning.

    A file is a copy if it has most of the keys, and a section is one if it has all of its keys.
    """
    defaults, settings = msgspec.to_builtins(load_config()), msgspec.to_builtins(changed)
    given = {str(section).lower(): len(keys or ()) for section, keys in typed.items()}
    whole_copy = 2 * sum(given.values()) > sum(map(len, defaults.values()))
    kept = []
    for section, values in defaults.items():
        if whole_copy or given.get(section) == len(values):
            for key, default in values.items():
                if settings[section][key] == default != base[section][key]:
                    settings[section][key] = base[section][key]
                    kept.append(f"{section}.{key}")
    if kept:
        log.info("%s: only repeats the default of %s; not changed", source, ", ".join(kept))
    return settings


def _merge(
    base: dict[str, Any], changes: Mapping[str, Any], source: object, prefix: str = ""
) -> dict[str, Any]:
    merged = dict(base)
    for typed, value in changes.items():
        key = str(typed).lower()
        if key not in base:
            near = difflib.get_close_matches(key, list(base), 1)
            fix = f"did you mean `{prefix}{near[0]}`?" if near else f"use one of {', '.join(base)}"
            raise AarError(f"{source}: unknown key `{prefix}{typed}`; {fix}")
        if isinstance(base[key], dict) and isinstance(value, Mapping | None):
            value = _merge(base[key], value or {}, source, f"{prefix}{key}.")
        merged[key] = value.lower() if isinstance(value, str) and key != "name" else value
    return merged
