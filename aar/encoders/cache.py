"""Keep the encoder's outputs for training audio on disk, so that training again is quick."""

import os
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from aar.encoders import store
from aar.encoders.base import EncoderIdentity


def encode_cached(
    encoder: EncoderIdentity, batch: Sequence[np.ndarray], rate: int, step: float
) -> list[np.ndarray]:
    """`encoder.encode`. A cache that cannot be read or written only costs time."""
    weights = f"{encoder.kind} {encoder.sha256} {encoder.layers}"
    settings = f"{weights} {encoder.load().runtime} {rate} {step}"
    encoded = []
    for samples in batch:
        path = store.entry(store.OUTPUTS, settings.encode() + samples.tobytes(), ".npy")
        try:
            os.utime(path)
            encoded.append(np.load(path))
        except OSError, ValueError, EOFError:
            encoded += encoder.encode([samples], rate, step)
            with suppress(OSError), store.replacing(path) as file:
                np.save(file, encoded[-1])
    return encoded


def forget_unused() -> None:
    store.forget_unused(store.OUTPUTS)
