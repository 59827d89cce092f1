"""Save and load a model: a folder with model.yaml and its arrays. Loading runs no code."""

import dataclasses
import hashlib
import os
import tempfile
import types
import typing
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import yaml

from aar.errors import AarError
from aar.files.plain import read_yaml, to_record
from aar.files.resources import DEFAULT_MODEL, MODELS
from aar.model.model import Model

FORMAT = 1
LEFT_OUT = "left-out.tsv"
_DESCRIPTION = "model.yaml"

ModelName = str | os.PathLike[str]


def find_model(name: ModelName) -> Path:
    """The folder of a model given by path or by bundled name. A model at that path wins."""
    bundled = {path.parent.name: path.parent for path in sorted(MODELS.glob(f"*/{_DESCRIPTION}"))}
    path = Path(name)
    if (path / _DESCRIPTION).is_file():
        return path
    if str(name) in bundled:
        return bundled[str(name)]
    fault = f"not a model (it has no {_DESCRIPTION})" if path.exists() else "no such model"
    raise AarError(
        f"{name}: {fault}; give a folder made by `aar train`, or one of: {', '.join(bundled)}"
    )


def load_model(name: ModelName = DEFAULT_MODEL) -> Model:
    """Open a model folder, or a bundled model by its name."""
    folder = find_model(name)
    plain = read_yaml(folder / _DESCRIPTION)
    version = plain.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise AarError(
            f"{folder}: model format {version} is newer than this aar reads; upgrade aar"
        )
    try:
        path = folder / _arrays_name(str(plain["arrays_sha256"]))
        if version != FORMAT or _digest(path) != plain["arrays_sha256"]:
            raise ValueError(f"{path.name} does not match {_DESCRIPTION}")
        with np.load(path, allow_pickle=False) as arrays:
            model: Model = _assemble(Model, "", plain, arrays, folder / _DESCRIPTION)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise AarError(
            f"{folder}: the model is damaged ({error}); copy or train it again"
        ) from None
    return model


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a place where saving would fail, or would replace something unasked."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise AarError(f"{existing}: not a folder that can be written to; choose another place")
    if existing != folder or all(path.name.startswith(".") for path in folder.iterdir()):
        return
    if not ((folder / _DESCRIPTION).exists() and any(folder.glob("arrays-*.npz"))):
        raise AarError(f"{folder}: the folder holds other files; choose a new or empty one")
    if not overwrite:
        raise AarError(
            f"{folder}: a model is there already; choose another name, or use --overwrite"
        )


def save_model(
    model: Model, folder: ModelName, overwrite: bool = False, left_out: str = ""
) -> None:
    """Write the model whole or not at all, with the table `left_out`. Other files there stay."""
    folder = Path(os.path.realpath(folder))
    check_destination(folder, overwrite)
    arrays: dict[str, Any] = {}
    plain = _dismantle(model, "", arrays)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".saving-", dir=folder if folder.exists() else folder.parent
    ) as name:
        (aside := Path(name, "model")).mkdir()
        np.savez_compressed(aside / "new.npz", **arrays)
        digest = _digest(aside / "new.npz")
        (aside / "new.npz").rename(aside / _arrays_name(digest))
        description = {"format": FORMAT, "arrays_sha256": digest, **plain}
        text = yaml.safe_dump(
            description, allow_unicode=True, sort_keys=False, default_flow_style=None
        )
        (aside / _DESCRIPTION).write_text(text, encoding="utf-8")
        if left_out:
            (aside / LEFT_OUT).write_text(left_out, encoding="utf-8")
        if not folder.exists():
            aside.rename(folder)
            return
        # The arrays are named by their digest, so the old model stands until model.yaml moves.
        new = sorted(aside.iterdir(), key=lambda path: path.name == _DESCRIPTION)
        old = {path.name for path in folder.glob("arrays-" + "[0-9a-f]" * 12 + ".npz")} | {LEFT_OUT}
        for path in new:
            path.replace(folder / path.name)
        for stale in old - {path.name for path in new}:
            (folder / stale).unlink(missing_ok=True)


def _arrays_name(digest: str) -> str:
    return f"arrays-{digest[:12]}.npz"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _narrow(values: np.ndarray) -> np.ndarray:
    """Half the bytes, where that loses nothing. `Model.rounded` makes it so for large arrays."""
    with np.errstate(over="ignore"):
        halves = values.astype(np.float16) if values.dtype == np.float32 else values
    return halves if np.array_equal(halves, values) else values


def _widen(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32) if values.dtype == np.float16 else values


def _is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")


def _dismantle(record: Any, prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    """Put a record's arrays and word lists in `arrays` under dotted names; return the rest."""
    plain: dict[str, Any] = {}
    for name, kind in typing.get_type_hints(type(record)).items():
        value, key = getattr(record, name), prefix + name
        if value is None:
            plain[name] = None
        elif kind is np.ndarray:
            arrays[key] = _narrow(value)
        elif kind == list[str]:
            arrays[key] = np.frombuffer("\n".join(value).encode(), np.uint8)
        elif typing.get_origin(kind) is dict:
            plain[name] = {k: _dismantle(v, f"{key}.{k}.", arrays) for k, v in value.items()}
        elif not _is_record(type(value)):
            plain[name] = msgspec.json.decode(msgspec.json.encode(value))
        elif rest := _dismantle(value, f"{key}.", arrays):
            plain[name] = rest
    return plain


def _assemble(record: Any, prefix: str, plain: dict[str, Any], arrays: Any, source: Path) -> Any:
    fields: dict[str, Any] = {}
    for name, kind in typing.get_type_hints(record).items():
        key, optional = prefix + name, isinstance(kind, types.UnionType)
        kind = typing.get_args(kind)[0] if optional else kind
        if optional and plain[name] is None:
            fields[name] = None
        elif kind is np.ndarray:
            fields[name] = _widen(arrays[key])
        elif kind == list[str]:
            fields[name] = arrays[key].tobytes().decode().splitlines()
        elif typing.get_origin(kind) is dict:
            inner = typing.get_args(kind)[1]
            fields[name] = {
                k: _assemble(inner, f"{key}.{k}.", v, arrays, source)
                for k, v in dict(plain[name]).items()
            }
        elif _is_record(kind):
            fields[name] = _assemble(kind, f"{key}.", dict(plain.get(name, {})), arrays, source)
        else:
            fields[name] = to_record(plain[name], kind, source)
    return record(**fields)
