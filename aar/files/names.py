"""Give each input of a batch an output file and an id that no other input has."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path


def output_paths(names: Iterable[str], folder: Path, suffix: str) -> dict[str, Path]:
    """A file for each input. Inputs keep their subfolders, and twins their own suffix too."""
    paths = _relative(names)
    choices = {path: [str(path.parent / path.stem), str(path)] for path in paths.values()}
    subfolders = {_key(str(parent)) for path in paths.values() for parent in path.parents}
    reserved = {key.removesuffix(_key(suffix)) for key in subfolders if key.endswith(_key(suffix))}
    chosen = _distinct(choices, reserved)
    return {name: folder / (chosen[path] + suffix) for name, path in paths.items()}


def recording_ids(names: Iterable[str]) -> dict[str, str]:
    """An id for each input: its stem, with its folders and then its suffix if that is shared."""
    paths = _relative(names)
    choices = {
        path: [as_id(path.stem), as_id(*path.parent.parts, path.stem), as_id(*path.parts)]
        for path in paths.values()
    }
    chosen = _distinct(choices, set())
    return {name: chosen[path] for name, path in paths.items()}


def as_id(*parts: str) -> str:
    """One field of CTM or SLF, which starts neither a comment nor a spreadsheet formula."""
    joined = "_".join(re.findall(r"[^\s\x00-\x1f\x7f]+", " ".join(parts)))
    return re.sub(r'^(?=[=+\-@";]|$)', "_", joined)


def _relative(names: Iterable[str]) -> dict[str, Path]:
    paths = {name: Path(os.path.abspath(name)) for name in names}
    common = os.path.commonpath([path.parent for path in paths.values()])
    return {name: path.relative_to(common) for name, path in paths.items()}


def _key(name: str) -> str:
    """Some file systems, and sclite, tell neither letter case nor Unicode forms apart."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def _distinct(choices: dict[Path, list[str]], reserved: set[str]) -> dict[Path, str]:
    """For each path, the first of its names that is not contested, or else its last, numbered."""
    while True:
        claims = Counter([*reserved, *(_key(names[0]) for names in choices.values())])
        contested = sorted(path for path, names in choices.items() if claims[_key(names[0])] > 1)
        if not (movable := [path for path in contested if len(choices[path]) > 1]):
            break
        for path in movable:
            choices[path] = choices[path][1:]
    chosen = {path: names[0] for path, names in choices.items()}
    for path in contested:
        numbered = (f"{chosen[path]}-{number}" for number in count(1))
        chosen[path] = next(name for name in numbered if _key(name) not in claims)
        claims[_key(chosen[path])] = 1
    return chosen
