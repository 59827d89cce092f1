"""Fetch a pretrained encoder from Hugging Face or a folder, and read it. Needs the extra."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aar.encoders.store import remembered
from aar.errors import AarError
from aar.progress import log

if TYPE_CHECKING:
    from aar.encoders.base import EncoderIdentity

_CONFIG, _WEIGHTS = _FILES = ("config.json", "model.safetensors")


def require_extra() -> None:
    if not all(map(find_spec, ("onnx", "onnxruntime", "safetensors", "huggingface_hub"))):
        raise AarError(
            "the accurate preset needs its extra; run `pip install 'aar[accurate]'`, "
            "or `pip install '.[accurate]'` in aar's folder"
        )


def model_type(name: str) -> str:
    with reading(name):
        return json.loads((_fetch(name, "") / _CONFIG).read_bytes())["model_type"].replace("-", "_")


class Checkpoint(Mapping[str, np.ndarray]):
    """The tensors up to the wanted layer, as float32. Each is read when it is asked for.

    `used` matches those tensors' names: group 1 is the name to keep, and group 2 any layer number.
    `layers_key` names the number of layers in config.json, and `auto` takes those that lie between
    the two shares of them in `best_depths`.
    """

    def __init__(
        self,
        wanted: EncoderIdentity,
        used: re.Pattern[str],
        layers_key: str,
        best_depths: tuple[float, float],
    ):
        folder = _fetch(wanted.name, wanted.revision)
        self._path = folder / _WEIGHTS
        with reading(wanted.name), self._open() as file:
            self.settings: dict[str, Any] = json.loads((folder / _CONFIG).read_bytes())
            layers = self.settings[layers_key]
            layer = wanted.layer
            if layer == "auto":
                first, last = (max(round(depth * layers), 1) for depth in best_depths)
                layer = last if first == last else (first, last)
            self.first_layer, self.layer = sorted(np.broadcast_to(layer, 2).tolist())
            if self.layer > layers:
                raise AarError(f"{wanted.name}: it has {layers} layers; lower `encoder.layer`")
            matches = filter(None, map(used.fullmatch, file.keys()))
            self._names = {m[1]: m[0] for m in matches if int(m[2] or 0) < self.layer}
            sha256 = remembered(self._stamp(), self._digest)
        local = folder == Path(wanted.name)
        name, revision = (str(folder.resolve()), "") if local else (wanted.name, folder.name)
        self.identity = replace(wanted, name=name, layer=layer, revision=revision, sha256=sha256)

    def __getitem__(self, name: str) -> np.ndarray:
        with self._open() as file:  # pages that were read stay in memory until the map is closed
            return file.get_tensor(self._names[name]).astype(np.float32, copy=False)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._names))

    def __len__(self) -> int:
        return len(self._names)

    def _open(self) -> Any:
        import ml_dtypes  # noqa: F401  (it teaches NumPy bfloat16)
        from safetensors import safe_open

        return safe_open(self._path, "numpy")

    def _stamp(self) -> str:
        """Changes when the file is written to, replaced or moved, or other tensors are used."""
        status = self._path.stat()
        times = (status.st_mtime_ns, status.st_ctime_ns)
        return f"{self._path.resolve()} {status.st_ino} {status.st_size} {times} {list(self)}"

    def _digest(self) -> str:
        digest = hashlib.sha256()
        for tensor in self.values():
            digest.update(tensor.data)
        return digest.hexdigest()


@contextmanager
def reading(
    name: str, faults: tuple[type[Exception], ...] = (OSError, KeyError, ValueError, TypeError)
) -> Iterator[None]:
    """Report any fault in an encoder's files in one line."""
    require_extra()
    from safetensors import SafetensorError

    faults += (SafetensorError,)
    try:
        yield
    except faults as error:
        raise AarError(
            f"{name}: not a speech encoder ({error}); give one with {' and '.join(_FILES)}"
        ) from None


def _fetch(name: str, revision: str) -> Path:
    """The folder that holds the encoder's files. A download that is there already is used."""
    require_extra()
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
