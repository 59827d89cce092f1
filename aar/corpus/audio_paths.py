"""Find the audio that a list names, though the name was typed or saved on another system."""

import os
from functools import cached_property
from pathlib import Path

from aar.corpus.annotations.intervals import fold
from aar.corpus.folders import list_files
from aar.files.audio import AUDIO_SUFFIXES


class AudioFinder:
    """Finds audio below `folder`. Of files with one name, that in a subfolder `part` is meant."""

    def __init__(self, folder: Path, part: str = ""):
        self._folder = folder
        self._part = part
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def __call__(self, name: str) -> Path:
        """By its path, or by a bare name or id."""
        path = self.at(name)
        if os.path.isfile(path) or path.parent != self._folder:
            return path
        key = path.stem if path.suffix.lower() in AUDIO_SUFFIXES else path.name
        matches = self._by_stem.get(fold(key), [])
        matches = [audio for audio in matches if fold(audio.name) == fold(path.name)] or matches
        matches = [audio for audio in matches if audio.parent.name == self._part] or matches
        return matches[0] if len(matches) == 1 else path

    def at(self, name: str) -> Path:
        """By its path, in any Unicode form or letter case that leaves no doubt."""
        written = self._folder / name.strip().replace("\\", "/").replace("\0", "")
        if os.path.isfile(written):
            return written
        path = Path()
        for part in written.parts:
            if not os.path.exists(path / part):
                alike = self._listing(path).get(fold(part), [])
                if len(alike) != 1:
                    return written
                part = alike[0]
            path /= part
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            _, folders, files = next(os.walk(folder), ("", [], []))
            for name in folders + files:
                listing.setdefault(fold(name), []).append(name)
        return self._listings[folder]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        by_stem: dict[str, list[Path]] = {}
        for path in list_files(self._folder):
            if path.suffix.lower() in AUDIO_SUFFIXES:
                by_stem.setdefault(fold(path.stem), []).append(path)
        return by_stem
