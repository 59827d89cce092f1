"""Bring a saved model up to today's format, one version at a time.

A step works on plain data and spells out its own names, so that later code cannot change it.
"""

from collections.abc import Callable

import numpy as np

from aar.model.schema import Arrays, Plain, structure_digest


def _from_1(old: Plain, arrays: Arrays) -> tuple[Plain, Arrays]:
    """Format 1 held every setting in one block, and the default preset's weights twice."""
    settings = {section: dict(keys) for section, keys in old["config"].items()}
    weights_in_use = settings.pop("weights")
    encoder, acoustics = old["encoder"], old["acoustics"]
    encoders, revisions = {}, {}
    if encoder:
        whisper = {"kind": "whisper", "sha256": encoder["sha256"], "constants": ["mel_filters"]}
        encoders, revisions = {"encoder": whisper}, {"encoder": encoder["revision"]}
        settings["encoder"] |= {"name": encoder["name"], "layer": encoder["layer"]}
    fixed = {
        "features": settings.pop("features"),
        "units": {
            key: settings["units"].pop(key) for key in ("tied", "states", "states_per_sound")
        },
        "training": {"adapt": settings["training"].pop("adapt")},
        "encoder": {"layer": settings["encoder"].pop("layer")},
    }
    structure = {
        "settings": fixed,
        "states": acoustics["tying"]["size"],
        "streams": {
            name: {"context": stream["projection"]["context"], "scale": stream["scale"]}
            for name, stream in acoustics["streams"].items()
        },
        "networks": list(acoustics["networks"]),
        "encoders": encoders,
        "rules": old["rules"],
    }

    search = settings["search"]
    without_networks = search["scorer"] == "mec" or search["streams"] in ("mfcc", "modgdf", "joint")
    presets = []
    for tuned in old["tuned"]:
        preset = dict(tuned)
        preset["name"] = preset.pop("preset")
        if preset["name"] == old["preset"]:
            preset["weights"] = weights_in_use
        if without_networks and preset["calibration"]:  # it was fitted without the network's fit
            preset["calibration"] = [*preset["calibration"][:3], 0.0]
        if preset["calibration"]:  # none was fitted with the network's entropy
            preset["calibration"] = [*preset["calibration"], 0.0]
        presets.append(preset)

    new = {
        "preset": old["preset"],
        "presets": presets,
        "summary": old["summary"],
        "settings": settings,
        "encoder_revisions": revisions,
        "structure": structure,
        "structure_sha256": structure_digest(structure),
    }
    if "cepstra" in acoustics["networks"]:
        arrays = arrays | _with_unused_filterbank(arrays, fixed["features"]["mel_bands"])
    return new, arrays


def _with_unused_filterbank(arrays: Arrays, bands: int) -> Arrays:
    """Format 1's network on the cepstra had no log mel inputs. Here they get weights of zero."""
    prefix = "acoustics.networks.cepstra."
    size = len(arrays[prefix + "mean"])  # of two frames, side by side
    if arrays[prefix + "layers.first"].shape[0] <= size or len(arrays[prefix + "spread"]) != size:
        raise ValueError("`networks.cepstra` does not fit the rest of it")
    places = np.repeat([size // 2, size], bands)
    values = {"mean": 0, "spread": 3, "layers.first": 0}  # log mel energies spread by about 3
    return {
        prefix + name: np.insert(arrays[prefix + name], places, value, axis=0)
        for name, value in values.items()
    }


_STEPS: dict[int, Callable[[Plain, Arrays], tuple[Plain, Arrays]]] = {1: _from_1}
FORMAT = max(_STEPS) + 1


def migrate(version: int, plain: Plain, arrays: Arrays) -> tuple[Plain, Arrays]:
    for step in range(version, FORMAT):
        plain, arrays = _STEPS[step](plain, arrays)
    return plain, arrays
