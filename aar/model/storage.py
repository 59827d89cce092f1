"""Save and load a model: a folder with model.yaml and its arrays. Loading runs no code."""

import hashlib
import os
import re
import tempfile
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import yaml

from aar.config import DEFAULT_MODEL, MODELS, Overrides, override
from aar.errors import AarError
from aar.files.text import PathName, read_yaml, write_new
from aar.model.migrations import FORMAT, migrate
from aar.model.model import Model
from aar.model.schema import from_stored, to_stored
from aar.model.validation import validate
from aar.text.g2p_rules import check_rules

_DESCRIPTION = "model.yaml"
_DOCUMENT = re.compile(r"readme|licen[cs]e|copying|notice|credits|(model.?)?card\b", re.IGNORECASE)
_DAMAGE = (
    OSError, EOFError, BadZipFile, zlib.error, MemoryError,  # of the arrays' file
    ValueError, TypeError, AttributeError,  # of what either file holds
)  # fmt: skip


def find_model(name: PathName) -> Path:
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


def load_model(name: PathName = DEFAULT_MODEL) -> Model:
    """Open a model folder, or a bundled model by its name."""
    folder = find_model(name)
    plain = read_yaml(folder / _DESCRIPTION)
    version = plain.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise AarError(
            f"{folder}: model format {version} is newer than this aar reads; upgrade aar"
        )
    try:
        if not isinstance(version, int) or version < 1:
            raise ValueError(f"{_DESCRIPTION} gives no format number")
        path = folder / _arrays_name(plain["arrays_sha256"])
        if _digest(path) != plain["arrays_sha256"]:
            raise ValueError(f"{path.name} does not match {_DESCRIPTION}")
        with np.load(path, allow_pickle=False) as arrays:
            model = from_stored(*migrate(version, plain, dict(arrays)), folder / _DESCRIPTION)
        model = replace(model, documents=_read_documents(folder))
        check_rules(model.rules, folder / _DESCRIPTION)
        validate(model)
    except (KeyError, *_DAMAGE) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise AarError(
            f"{folder}: the model is damaged ({cause}); copy or train it again"
        ) from None
    return model


def open_model(model: PathName | Model, preset: str | None = None, *changes: Overrides) -> Model:
    """The model, loaded if need be, with one of its presets and then these settings."""
    opened = model if isinstance(model, Model) else load_model(model)
    opened = opened.with_preset(preset) if preset else opened
    return opened.configured(reduce(override, changes, opened.config))


def holds_model(folder: Path) -> bool:
    return (folder / _DESCRIPTION).exists() and any(folder.glob("arrays-*.npz"))


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a place where saving would fail, or would replace something unasked."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise AarError(f"{existing}: not a folder that can be written to; choose another place")
    if existing != folder or all(path.name.startswith(".") for path in folder.iterdir()):
        return
    if not holds_model(folder):
        raise AarError(f"{folder}: the folder holds other files; choose a new or empty one")
    if not overwrite:
        raise AarError(
            f"{folder}: a model is there already; choose another name, or use --overwrite"
        )


def save_model(model: Model, folder: PathName, overwrite: bool = False) -> None:
    """Write the model whole or not at all. Other files in the folder stay."""
    folder = Path(os.path.realpath(folder))
    check_destination(folder, overwrite)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".saving-", dir=folder if folder.exists() else folder.parent
    ) as name:
        aside = Path(name, "model")
        _write_files(model, aside, _document_names(model, folder))
        check_destination(folder, overwrite)  # another run may have saved meanwhile
        if folder.exists():
            _move_in(aside, folder)
        else:
            aside.rename(folder)


def _write_files(model: Model, folder: Path, documents: dict[str, bytes]) -> None:
    plain, arrays = to_stored(model)
    folder.mkdir()
    with (folder / "new.npz").open("wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
        file.flush()
        os.fsync(file.fileno())
    digest = _digest(folder / "new.npz")
    (folder / "new.npz").rename(folder / _arrays_name(digest))
    description = yaml.safe_dump(
        {"format": FORMAT, "arrays_sha256": digest, **plain},
        allow_unicode=True,
        sort_keys=False,
        default_flow_style=None,
    )
    for name, content in (documents | {_DESCRIPTION: description.encode()}).items():
        write_new(folder / name, [content], overwrite=False)


def _move_in(aside: Path, folder: Path) -> None:
    """The arrays are named by their digest, so the old model stands until model.yaml moves."""
    stale = {"left-out.tsv"}  # format 1 kept these quotations of the transcripts inside
    with suppress(AarError, KeyError):  # only the old model's arrays: others may be another run's
        stale.add(_arrays_name(read_yaml(folder / _DESCRIPTION)["arrays_sha256"]))
    for path in sorted(aside.iterdir(), key=lambda path: path.name == _DESCRIPTION):
        path.replace(folder / path.name)
        stale.discard(path.name)
    for name in stale:
        (folder / name).unlink(missing_ok=True)


def _read_documents(folder: Path) -> dict[str, bytes]:
    """Links are passed over: through one, a model from elsewhere could take in a private file."""
    return {
        path.name: path.read_bytes()
        for path in sorted(folder.iterdir())
        if _DOCUMENT.match(path.name) and path.is_file() and not path.is_symlink()
    }


def _document_names(model: Model, folder: Path) -> dict[str, bytes]:
    """The model's documents, each under a name that replaces no different file in the folder."""
    named: dict[str, bytes] = {}
    for name, content in model.documents.items():
        path, number = folder / name, 1
        while path.name in named or (path.exists() and path.read_bytes() != content):
            number += 1
            path = path.with_stem(f"{Path(name).stem}-{number}")
        named[path.name] = content
    return named


def _arrays_name(digest: object) -> str:
    return f"arrays-{re.sub('[^0-9a-f]', '', str(digest))[:12]}.npz"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
