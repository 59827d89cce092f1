"""Find a pretrained encoder's weights, and turn clips into its outputs. Needs the extra."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soxr

from aar.errors import AarError
from aar.progress import log

if TYPE_CHECKING:
    from aar.encoders.whisper import Whisper

_FILES = ("config.json", "model.safetensors")
_USED = re.compile(r"(?:model\.)?encoder\.(conv.*|embed_positions.*|layers\.(\d+)\..*)")


@dataclass(frozen=True)
class Encoder:
    """Exactly which weights a model needs. They are loaded when first used."""

    name: str  # on Hugging Face, or a folder
    revision: str  # the commit; empty for a folder
    layer: int
    sha256: str  # of the tensors in use
    mel_filters: np.ndarray

    @classmethod
    def find(cls, name: str, layer: int) -> "Encoder":
        from librosa.filters import mel

        require_extra()
        folder = _fetch(name, "")
        tensors, settings = _read(folder, layer, name)
        local = folder == Path(name)
        filters = mel(sr=16_000, n_fft=400, n_mels=settings["num_mel_bins"])
        source = (str(folder.resolve()), "") if local else (name, folder.name)
        return cls(*source, layer, _digest(tensors), filters)

    def load(self) -> "Whisper":
        filters = self.mel_filters.astype(np.float32).tobytes()
        return _load(self.name, self.revision, self.layer, self.sha256, filters)

    def encode(self, samples: np.ndarray, rate: int, step: float) -> np.ndarray:
        """(outputs, width) float16: one output for each `step` seconds, centred in it."""
        network = self.load()  # first, since it names what to install
        from aar.encoders import whisper

        times = np.arange(step / 2, len(samples) / rate + step / 4, step) - whisper.STEP / 2
        audio = samples if rate == whisper.RATE else soxr.resample(samples, rate, whisper.RATE)
        outputs = network(np.pad(audio[whisper.HOP :], (0, whisper.WINDOW)))
        return outputs[np.rint(times / whisper.STEP).astype(int).clip(0, len(outputs) - 1)]


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "safetensors", "huggingface_hub"))):
        raise AarError(
            "the accurate preset needs its extra; run `pip install 'aar[accurate]'`, "
            "or `pip install '.[accurate]'` in aar's folder"
        )


@cache
def _load(name: str, revision: str, layer: int, sha256: str, filters: bytes) -> "Whisper":
    require_extra()
    from aar.encoders.whisper import Whisper

    tensors, settings = _read(_fetch(name, revision), layer, name)
    if _digest(tensors) != sha256:
        raise AarError(
            f"{name}: these are not the weights that the model was trained with; "
            "set `encoder.name` in --config to a folder that holds those"
        )
    mel = np.frombuffer(filters, np.float32).reshape(settings["num_mel_bins"], -1).copy()
    loaded = Whisper(tensors, layer, settings["encoder_attention_heads"], mel)
    log.info("Encoder %s, layer %d (%s)", name, layer, loaded)
    return loaded


def _fetch(name: str, revision: str) -> Path:
    """The folder that holds the encoder's files. A download that is there already is used."""
    from huggingface_hub import hf_hub_download

    def download(offline: bool) -> Path:
        get = partial(hf_hub_download, name, revision=revision or None, local_files_only=offline)
        return [Path(str(get(file))) for file in _FILES][-1].parent

    if Path(name).is_dir():
        return Path(name)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise AarError(f"{name}: no such folder; set `encoder.name` in --config to the encoder's")
    with suppress(OSError):
        return download(offline=True)
    log.warning("Downloading the encoder %s from Hugging Face; this happens once", name)
    try:
        return download(offline=False)
    except Exception as error:  # the hub's client raises its own errors, and its transport's
        raise AarError(
            f"{name}: the download failed ({type(error).__name__}); check the name and the "
            f"network, or put its {' and '.join(_FILES)} in a folder and set `encoder.name` to "
            "that in --config"
        ) from None


def _read(folder: Path, layer: int, name: str) -> tuple[dict, dict]:
    """The tensors up to this layer, and the encoder's settings."""
    from safetensors import SafetensorError, safe_open

    try:
        settings = json.loads((folder / _FILES[0]).read_bytes())
        if settings["model_type"] != "whisper":
            raise ValueError(f"it is a {settings['model_type']} model")
        if layer > settings["encoder_layers"]:
            raise AarError(
                f"{name}: it has {settings['encoder_layers']} layers; lower `encoder.layer`"
            )
        with safe_open(folder / _FILES[1], "pt") as file:
            used = filter(None, map(_USED.fullmatch, file.keys()))
            tensors = {m[1]: file.get_tensor(m[0]) for m in used if int(m[2] or 0) < layer}
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise AarError(
            f"{name}: not a Whisper encoder ({error}); give one with {' and '.join(_FILES)}"
        ) from None
    return tensors, settings


def _digest(tensors: dict) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].float().numpy().data)
    return digest.hexdigest()
