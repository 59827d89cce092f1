"""Read a corpus in whichever layout it comes: a folder of pairs, a manifest, or Kaldi's."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aar.errors import AarError
from aar.files.audio import AUDIO_SUFFIXES
from aar.files.folders import list_files, read_pairs
from aar.files.kaldi import read_kaldi
from aar.files.manifests import MANIFEST_SUFFIXES, read_manifests
from aar.files.utterance import Corpus


def read_corpus(
    path: str | os.PathLike[str],
    part: str = "train",
    *,
    tiers: Sequence[str] = (),
    channel: int | None = None,
) -> Corpus:
    """List a corpus. Of a folder's manifests, `part` names the one.

    `tiers` names the tiers that hold the speech. `channel`, from 1, overrides the corpus's own.
    """
    place = Path(path)
    if place.suffix.lower() in AUDIO_SUFFIXES and not place.is_dir():
        raise AarError(f"{place}: audio is not a corpus; give its folder, or a manifest")
    corpus = _read_folder(place, part) if place.is_dir() else read_manifests([place])
    if not corpus.utterances:
        cause = f"the first fault is {corpus.faults[0]}" if corpus.faults else "add some"
        raise AarError(f"{place}: no recording with a transcript is listed; {cause}")
    if channel is not None:
        corpus.utterances[:] = [replace(item, channel=channel) for item in corpus.utterances]
    return corpus


def _read_folder(folder: Path, part: str) -> Corpus:
    if (folder / "wav.scp").exists():
        return read_kaldi(folder)
    files = list_files(folder)
    manifests = [p for p in files if p.parent == folder and p.suffix.lower() in MANIFEST_SUFFIXES]
    if named := [path for path in manifests if path.stem.lower() == part]:
        return read_manifests(named[:1])
    if corpus := read_pairs(folder, files):
        return corpus
    indexes = [
        p for p in files if p.name.lower().startswith(("line_index", "utt_spk_text"))
    ]  # OpenSLR
    other_part = len(manifests) == 1 and manifests[0].stem.lower() in ("train", "test")
    if indexes or (len(manifests) == 1 and not other_part):
        return read_manifests(indexes or manifests)
    fix = (
        f"give a manifest, such as {manifests[0]}" if manifests else "put NAME.txt beside NAME.wav"
    )
    raise AarError(f"{folder}: no audio file has a transcript of the same name; {fix}")
