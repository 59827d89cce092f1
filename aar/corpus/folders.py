"""Read a folder of audio files that have transcripts of the same name beside them."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

from aar.corpus.annotations.elan import linked_media
from aar.corpus.annotations.intervals import fold
from aar.corpus.annotations.reader import ANNOTATION_SUFFIXES, read_annotations
from aar.corpus.drafts import holds_accepted_text, split_drafts
from aar.corpus.tiers.choice import choose_tiers
from aar.corpus.tiers.report import TierReport
from aar.corpus.tiers.utterances import add_passages, annotation_faults
from aar.corpus.utterance import Corpus, Utterance
from aar.errors import AarError
from aar.files.audio import AUDIO_SUFFIXES
from aar.files.eaf import Eaf
from aar.files.text import read_text

_TRANSCRIPT_SUFFIXES = (*ANNOTATION_SUFFIXES, ".lab", ".txt")  # best first


def list_files(folder: Path) -> list[Path]:
    """Every file below `folder`, in order, but for hidden ones."""
    files, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = [
            f for f in folders if f[0] != "." and os.path.realpath(Path(parent, f)) not in seen
        ]
        files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(files)


def read_pairs(folder: Path, files: list[Path], report: TierReport) -> Corpus | None:
    """None if no audio has a transcript. A recording's subfolder names its speaker."""
    recordings = _pair(files)
    if not any(recordings.values()):
        return None
    corpus, inside = Corpus(), set(files)
    owners: dict[Path, Path] = {}  # the recording that each transcript is read with
    linked: set[tuple[Path, str]] = set()  # other media of the ELAN files that were read
    for audio, transcripts in sorted(recordings.items(), key=lambda pair: _order(*pair)):
        place = audio if audio in inside else transcripts[0].with_name(audio.name)
        name = os.fsencode(place.relative_to(folder).as_posix()).decode(errors="replace")
        is_taken = bool(transcripts) and owners.setdefault(transcripts[0], audio) != audio
        try:
            if transcripts and not is_taken:
                whole = Utterance(name, audio, speaker=name.rpartition("/")[0], text="")
                media = _add_recording(corpus, whole, transcripts, report)
                linked.update((audio.parent, fold(medium)) for medium in media)
            elif (audio.parent, fold(audio.name)) in linked:
                corpus.warnings.append(f"{audio}: not used, as its ELAN file links other audio too")
            elif is_taken:
                twin = owners[transcripts[0]].name
                raise AarError(f"{audio}: {twin} has the same transcript; rename or remove one")
            else:
                raise AarError(f"{audio}: no transcript; put {audio.stem}.txt beside it")
        except AarError as error:
            corpus.faults.append(str(error))
    homes = {audio.parent for audio in recordings}
    paired = {_key(path) for transcripts in recordings.values() for path in transcripts}
    for path in files:
        suffix = path.suffix.lower()
        # A lone .txt may well be a note, unless it is numbered as its neighbours are.
        is_transcript = suffix != ".txt" or any(map(str.isdigit, path.stem))
        is_lone = suffix in _TRANSCRIPT_SUFFIXES and _key(path) not in paired
        if is_lone and is_transcript and (path.parent in homes or suffix in ANNOTATION_SUFFIXES):
            corpus.faults.append(f"{path}: no audio; put {path.stem}.wav beside it")
    corpus.faults.sort(key=lambda fault: fault.partition(": ")[0])  # by file
    return corpus


def _pair(files: list[Path]) -> dict[Path, list[Path]]:
    """Each recording's transcripts, best first: of its name, or an ELAN file that links it."""
    beside = {(_key(path), path.suffix.lower()): path for path in files}
    recordings = {
        audio: [beside[key] for s in _TRANSCRIPT_SUFFIXES if (key := (_key(audio), s)) in beside]
        for audio in files
        if audio.suffix.lower() in AUDIO_SUFFIXES
    }
    stems = set(map(_key, recordings))
    unpaired: dict[str, list[Path]] = {}
    for audio, transcripts in recordings.items():
        if not transcripts:
            unpaired.setdefault(fold(audio.name), []).append(audio)
    for path in files:
        if unpaired and path.suffix.lower() == ".eaf" and _key(path) not in stems:
            with suppress(AarError):  # it is then named as having no audio
                annotations = read_annotations(path)
                for medium in [] if isinstance(annotations, str) else annotations.media:
                    named = unpaired.get(fold(medium), [])
                    named = [audio for audio in named if audio.parent == path.parent] or named
                    if len(named) == 1 and not recordings[named[0]]:
                        recordings[named[0]] = [path]
    paired = {_key(path) for transcripts in recordings.values() for path in transcripts}
    lone = [path for path in files if path.suffix.lower() == ".eaf" and _key(path) not in paired]
    listed = set(map(os.path.realpath, recordings)) if lone else set()
    for path in lone:  # a draft is often in another folder than its recording
        with suppress(AarError, ParseError):
            media = linked_media(Eaf.parse(read_text(path)).root, path.parent)
            media = [audio for audio in media if audio.suffix.lower() in AUDIO_SUFFIXES]
            if media and os.path.realpath(media[0]) not in listed:
                recordings.setdefault(media[0], [path])
    return recordings


def _order(audio: Path, transcripts: list[Path]) -> tuple[bool, tuple[Path, str], bool]:
    """By transcript, and lossless audio first where several recordings share one."""
    is_lossy = audio.suffix.lower() not in (".wav", ".flac")
    return not transcripts, _key(transcripts[0] if transcripts else audio), is_lossy


def _add_recording(
    corpus: Corpus, whole: Utterance, transcripts: list[Path], report: TierReport
) -> list[str]:
    """Add a recording's utterances, and give the names of the media that its annotations link."""
    annotated, drafted, plain = None, None, ""
    for path in transcripts:
        if annotated and path.suffix.lower() in ANNOTATION_SUFFIXES:
            continue
        content = read_annotations(path, whole.audio)
        if isinstance(content, str):
            plain = plain or content
            continue
        annotations, drafts = split_drafts(content, whole)
        if drafts and not holds_accepted_text(annotations):  # it must not hide a real transcript
            drafted = drafted or (path, annotations, drafts)
        else:
            annotated = annotated or (path, annotations, drafts)
    if not (best := annotated or (None if plain else drafted)):
        corpus.utterances.append(replace(whole, text=plain))
        return []
    path, annotations, drafts = best
    corpus.drafts.extend(drafts)
    choice = choose_tiers(annotations.tiers, report.wanted, whole.audio, plain)
    report.add(path, choice)
    add_passages(corpus, whole, path, choice, plain)
    if choice.used or not drafts:
        corpus.faults.extend(annotation_faults(path, annotations, choice))
    return annotations.media


def _key(path: Path) -> tuple[Path, str]:
    return path.parent, fold(path.stem)
