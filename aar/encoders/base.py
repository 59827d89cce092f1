"""The encoder protocol, and the record by which a model names its encoder.

Each kind of encoder is a module of `aar.encoders.kinds`, with a function `load(identity)` that
returns an `Encoder`.
"""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from threading import Lock
from typing import Protocol

import numpy as np
import soxr

from aar.config import EncoderSettings, Layer
from aar.encoders import hub, kinds
from aar.errors import AarError
from aar.progress import log


class Encoder(Protocol):
    """Read-only once loaded, so threads share it."""

    identity: EncoderIdentity  # the one that it was loaded by, with what that left open
    runtime: str  # the device and the precision; other ones give slightly other outputs
    rate: int  # Hz, of its input
    step: float  # seconds between outputs

    def encode(self, batch: Sequence[np.ndarray]) -> list[np.ndarray]:
        """(outputs, width) float16 for each array of samples. Output k is centred in step k."""
        ...


@dataclass(frozen=True)
class EncoderIdentity:
    """Exactly which weights a model needs. They are loaded when first used."""

    kind: str
    name: str  # on Hugging Face, or a folder
    layer: Layer
    revision: str = ""  # the commit; empty for a folder
    sha256: str = ""  # of the tensors in use
    constants: dict[str, np.ndarray] = field(default_factory=dict, compare=False)  # slow to make

    @property
    def layers(self) -> str:
        if isinstance(self.layer, tuple):
            return "layers {} to {}".format(*self.layer)
        return f"layer {self.layer}"

    @classmethod
    def find(cls, settings: EncoderSettings) -> EncoderIdentity:
        """An encoder with no weights is named by its kind, and any other by where they are."""
        name = settings.name
        encoder = cls(name if name in _kinds() else hub.model_type(name), name, settings.layer)
        return encoder._open().identity

    def load(self) -> Encoder:
        with _LOADING:
            encoder = _LOADED.get(self) or self._open()
            if encoder.identity.sha256 != self.sha256:
                raise AarError(
                    f"{self.name}: these are not the weights that the model was trained with; "
                    "set `encoder.name` in --config to a folder that holds those"
                )
            return _LOADED.setdefault(self, encoder)

    def encode(self, batch: Sequence[np.ndarray], rate: int, step: float) -> list[np.ndarray]:
        """(outputs, width) float16 for each array: one for each `step` seconds, centred in it."""
        encoder, encoded = self.load(), []
        audio = batch
        if rate != encoder.rate:
            audio = [soxr.resample(samples, rate, encoder.rate) for samples in batch]
        for samples, outputs in zip(batch, encoder.encode(audio), strict=True):
            times = np.arange(step / 2, len(samples) / rate + step / 4, step) - encoder.step / 2
            nearest = np.rint(times / encoder.step).astype(int)
            encoded.append(outputs[nearest.clip(0, len(outputs) - 1)])
        return encoded

    def _open(self) -> Encoder:
        if self.kind not in _kinds():
            raise AarError(
                f"{self.name}: it is a {self.kind} model; give one of: {', '.join(_kinds())}"
            )
        try:
            module = import_module(f"{kinds.__name__}.{self.kind}")
        except ImportError:
            hub.require_extra()
            raise
        encoder: Encoder = module.load(self)
        log.info("Encoder %s, %s (%s)", self.name, encoder.identity.layers, encoder.runtime)
        _LOADED[encoder.identity] = encoder
        return encoder


_LOADED: dict[EncoderIdentity, Encoder] = {}
_LOADING = Lock()


def _kinds() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(kinds.__path__)]
