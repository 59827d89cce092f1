"""Read a corpus in whichever layout it comes: a folder of pairs, a manifest, or Kaldi's."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aar.corpus.annotations.reader import ANNOTATION_SUFFIXES
from aar.corpus.folders import list_files, read_pairs
from aar.corpus.kaldi import read_kaldi
from aar.corpus.manifests import MANIFEST_SUFFIXES, read_manifests
from aar.corpus.tiers.report import TierReport
from aar.corpus.utterance import Corpus, Utterance
from aar.errors import AarError
from aar.files.audio import AUDIO_SUFFIXES

_OPENSLR_INDEXES = ("line_index", "utt_spk_text")
_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
}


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
    report = TierReport(tiers)
    if place.is_dir():
        corpus = _read_folder(place, part, report)
    elif place.suffix.lower() in AUDIO_SUFFIXES:
        raise AarError(f"{place}: audio is not a corpus; give its folder, or a manifest")
    elif place.suffix.lower() in ANNOTATION_SUFFIXES:
        raise AarError(f"{place}: time marks are not a corpus; give their folder, with the audio")
    else:
        corpus = read_manifests([place])
    report.check_wanted(place)
    if not corpus.utterances:
        causes = corpus.faults + corpus.warnings
        cause = f"the first fault is {causes[0]}" if causes else "add some"
        raise AarError(f"{place}: no recording with a transcript is listed; {cause}")
    warnings = report.warnings() + corpus.warnings
    if channel and (moved := sum(u.channel not in (None, channel) for u in corpus.utterances)):
        warnings.append(
            f"{place}: channel {channel} is heard for {moved:,} utterances that are on another; "
            "leave --channel out to hear each on its own"
        )
    utterances = [_normalised(utterance, channel) for utterance in corpus.utterances]
    return Corpus(utterances, corpus.faults, tiers=report.lines(), warnings=warnings)


def _normalised(utterance: Utterance, channel: int | None) -> Utterance:
    """With one name for each speaker, however it was typed, and on the channel asked for."""
    speaker = unicodedata.normalize("NFC", " ".join(utterance.speaker.split()))
    channel = utterance.channel if channel is None else channel
    return replace(utterance, speaker=speaker, channel=channel)


def _read_folder(folder: Path, part: str, report: TierReport) -> Corpus:
    for place in (folder, folder / part):
        if (place / "wav.scp").exists():
            return read_kaldi(place)
    files = list_files(folder)
    tables = [path for path in files if path.suffix.lower() in MANIFEST_SUFFIXES]
    manifests = [path for path in tables if path.parent == folder]
    if named := [path for path in manifests if path.stem.lower() == part]:
        return read_manifests(named[:1])
    if corpus := read_pairs(folder, files, report):
        return corpus
    if metadata := [path for path in tables if path.stem.lower() == "metadata"]:
        return _read_hugging_face(folder, metadata, part)
    indexes = [p for p in files if p.name.lower().startswith(_OPENSLR_INDEXES)]
    other_part = len(manifests) == 1 and manifests[0].stem.lower() in ("train", "test")
    if indexes or (len(manifests) == 1 and not other_part):
        return read_manifests(indexes or manifests)
    fix = "put NAME.txt beside NAME.wav"
    if manifests:
        fix = f"give a manifest, such as {manifests[0]}"
    raise AarError(f"{folder}: no audio file has a transcript of the same name; {fix}")


def _read_hugging_face(folder: Path, metadata: list[Path], part: str) -> Corpus:
    """Hugging Face's layout: metadata files, and perhaps a folder for each part."""

    def part_of(path: Path) -> str | None:
        inside = path.parent.parts[len(folder.parts) :] if path.is_relative_to(folder) else ()
        words = re.split(r"[-._ \d/]+", "/".join(inside).lower())
        return next((_PARTS[word] for word in words if word in _PARTS), None)

    by_folder = {path.parent: path for path in reversed(metadata) if part_of(path) in (part, None)}
    if not by_folder:
        raise AarError(
            f"{folder}: it has no {part} part; give a part, such as {metadata[0].parent}"
        )
    corpus = read_manifests(sorted(by_folder.values()))
    parts = [part_of(utterance.audio) for utterance in corpus.utterances]
    if part not in parts:
        return corpus
    kept = [u for u, name in zip(corpus.utterances, parts, strict=True) if name in (part, None)]
    return replace(corpus, utterances=kept)
