"""Keep the encoder's outputs for training audio on disk, so that training again is quick."""

import hashlib
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from aar.encoders.base import EncoderIdentity
from aar.files.caches import fallback_cache, user_cache

KEPT_DAYS = 30  # since an output was last used


def cache_folder() -> Path:
    return (user_cache() or fallback_cache() or Path(os.devnull)) / "encoded"


def encode_cached(
    encoder: EncoderIdentity, batch: Sequence[np.ndarray], rate: int, step: float
) -> list[np.ndarray]:
    """`encoder.encode`. A cache that cannot be read or written only costs time."""
    settings, encoded = (
        f"{encoder.kind} {encoder.sha256} {encoder.load().runtime} {rate} {step}",
        [],
    )
    for samples in batch:
        key = hashlib.sha256(settings.encode() + samples.tobytes())
        path = cache_folder() / f"{key.hexdigest()[:32]}.npy"
        try:
            os.utime(path)
            encoded.append(np.load(path))
        except (OSError, ValueError, EOFError):
            encoded += encoder.encode([samples], rate, step)
            with suppress(OSError):
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                np.save(part := path.with_name(f"{uuid.uuid4().hex}.npy"), encoded[-1])
                part.replace(path)
    return encoded


def forget_unused() -> None:
    for path in cache_folder().glob("*.npy"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                path.unlink()
