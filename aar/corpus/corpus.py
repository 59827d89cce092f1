"""Read a corpus in whichever layout it comes: a folder of pairs, a manifest, or Kaldi's."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aar.corpus.annotations.reader import ANNOTATION_SUFFIXES
from aar.corpus.drafts import describe_drafts, set_drafts_aside
from aar.corpus.folders import list_files, read_pairs
from aar.corpus.kaldi import read_kaldi
from aar.corpus.manifests import MANIFEST_SUFFIXES, read_manifests
from aar.corpus.tiers.report import TierReport
from aar.corpus.utterance import Corpus, Utterance
from aar.errors import AarError
from aar.files.audio import AUDIO_SUFFIXES
from aar.files.text import PathName, file_identity
from aar.progress import log

_OPENSLR_INDEXES = ("line_index", "utt_spk_text")
_PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
}


Corpora = PathName | Sequence[PathName]


def corpus_paths(corpora: Corpora) -> list[Path]:
    """One that is named twice counts once."""
    names = [corpora] if isinstance(corpora, str | os.PathLike) else corpora
    if not names:
        raise AarError("no corpus is given; name a folder or a manifest")
    return list({file_identity(name): Path(name) for name in names}.values())


def corpus_name(corpora: Corpora) -> str:
    """For messages."""
    return ", ".join(map(str, corpus_paths(corpora)))


def read_corpus(
    corpora: Corpora,
    part: str = "train",
    *,
    tiers: Sequence[str] = (),
    channel: int | None = None,
) -> Corpus:
    """List a corpus, or several as one. Of a folder's manifests, `part` names the one.

    `tiers` names the tiers that hold the speech. `channel`, from 1, overrides the corpus's own.
    """
    report, place, corpus = TierReport(tiers), corpus_name(corpora), Corpus()
    each = {path: set_drafts_aside(_read(path, part, report)) for path in corpus_paths(corpora)}
    report.check_wanted(place)
    for path, own in each.items():
        if not own.utterances and not own.drafts:
            causes = own.faults + own.warnings
            cause = f"the first fault is {causes[0]}" if causes else "add some"
            raise AarError(f"{path}: no recording with a transcript is listed; {cause}")
        for name in ("utterances", "faults", "warnings", "drafts"):
            getattr(corpus, name).extend(getattr(own, name))
    drafted = [f"{place}: {describe_drafts(corpus.drafts)}"] if corpus.drafts else []
    if not corpus.utterances:
        raise AarError(drafted[0])
    warnings = drafted + report.warnings() + corpus.warnings
    if channel and (moved := sum(u.channel not in (None, channel) for u in corpus.utterances)):
        warnings.append(
            f"{place}: channel {channel} is heard for {moved:,} utterances that are on another; "
            "leave --channel out to hear each on its own"
        )
    utterances = [_normalised(utterance, channel) for utterance in corpus.utterances]
    return replace(corpus, utterances=utterances, tiers=report.lines(), warnings=warnings)


def announced(corpus: Corpus) -> Corpus:
    """The corpus, after logging what was and was not read of it."""
    for line in corpus.tiers:
        log.info("%s", line)
    for line in corpus.warnings:
        log.warning("%s", line)
    for fault in corpus.faults:
        log.warning("%s (left out)", fault)
    return corpus


def _read(place: Path, part: str, report: TierReport) -> Corpus:
    if place.is_dir():
        return _read_folder(place, part, report)
    if place.suffix.lower() in AUDIO_SUFFIXES:
        raise AarError(f"{place}: audio is not a corpus; give its folder, or a manifest")
    if place.suffix.lower() in ANNOTATION_SUFFIXES:
        raise AarError(f"{place}: time marks are not a corpus; give their folder, with the audio")
    return read_manifests([place])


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
