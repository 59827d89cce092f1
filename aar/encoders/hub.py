"""Fetch a pretrained encoder from Hugging Face or a folder, and read it. Needs the extra."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aar.errors import AarError
from aar.progress import log

if TYPE_CHECKING:
    from aar.encoders.base import EncoderIdentity

_CONFIG, _WEIGHTS = _FILES = ("config.json", "model.safetensors")


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "safetensors", "huggingface_hub"))):
        raise AarError(
            "the accurate preset needs its extra; run `pip install 'aar[accurate]'`, "
            "or `pip install '.[accurate]'` in aar's folder"
        )


def model_type(name: str) -> str:
    with _reading(name):
        return json.loads((_fetch(name, "") / _CONFIG).read_bytes())["model_type"].replace("-", "_")


def read_weights(
    wanted: "EncoderIdentity", used: re.Pattern[str], layers_key: str
) -> tuple["EncoderIdentity", dict[str, Any], dict[str, Any]]:
    """The identity of what is there, its config.json, and its tensors up to the wanted layer.

    `used` matches those tensors' names: group 1 is the name to keep, and group 2 any layer number.
    """
    folder = _fetch(wanted.name, wanted.revision)
    from safetensors import safe_open

    with _reading(wanted.name), safe_open(folder / _WEIGHTS, "pt") as file:
        settings = json.loads((folder / _CONFIG).read_bytes())
        if wanted.layer > (layers := settings[layers_key]):
            raise AarError(f"{wanted.name}: it has {layers} layers; lower `encoder.layer`")
        matches = filter(None, map(used.fullmatch, file.keys()))
        tensors = {m[1]: file.get_tensor(m[0]) for m in matches if int(m[2] or 0) < wanted.layer}
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].float().numpy().data)
    local = folder == Path(wanted.name)
    name, revision = (str(folder.resolve()), "") if local else (wanted.name, folder.name)
    found = replace(wanted, name=name, revision=revision, sha256=digest.hexdigest())
    return found, settings, tensors


@contextmanager
def _reading(name: str) -> Iterator[None]:
    require_extra()
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, KeyError, ValueError, TypeError, SafetensorError) as error:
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
