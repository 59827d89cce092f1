"""Read a corpus: a manifest, or a folder of audio files with transcripts beside them."""

import os
from dataclasses import dataclass
from pathlib import Path

from aar.errors import AarError
from aar.files.audio import AUDIO_SUFFIXES
from aar.files.plain import read_lines, read_text
from aar.files.tables import read_table
from aar.progress import log

_TRANSCRIPT_SUFFIXES = (".txt", ".lab")


@dataclass(frozen=True)
class Utterance:
    name: str  # the path as the corpus gives it
    audio: Path
    speaker: str  # empty where the corpus does not say
    text: str


@dataclass(frozen=True)
class Corpus:
    utterances: list[Utterance]
    faults: list[str]  # one line for each entry that was left out


def read_corpus(path: str | os.PathLike[str]) -> Corpus:
    """List a corpus without opening its audio. Faulty entries are reported and left out."""
    place = Path(path)
    corpus = _read_folder(place) if place.is_dir() else _read_manifest(place)
    for fault in corpus.faults:
        log.warning(fault)
    if not corpus.utterances:
        raise AarError(f"{place}: no recording with a transcript is listed; add some")
    return corpus


def _read_manifest(path: Path) -> Corpus:
    if path.suffix.lower() in AUDIO_SUFFIXES:
        raise AarError(f"{path}: audio is not a corpus; give its folder, or a manifest")
    rows = read_table(read_lines(path), path)
    if rows is None:
        raise AarError(
            f"{path}: no header row found; start it with the columns path, speaker and text, "
            "parted by tabs or commas"
        )
    corpus = Corpus([], [])
    for number, row in rows:
        if not row["path"]:
            corpus.faults.append(f"{path}: line {number} has no path; fill it in")
            continue
        audio = path.parent / row["path"].replace("\\", "/")
        corpus.utterances.append(Utterance(row["path"], audio, row.get("speaker", ""), row["text"]))
    return corpus


def _read_folder(folder: Path) -> Corpus:
    files = sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    transcripts = {
        _pairing_key(path): path for path in files if path.suffix.lower() in _TRANSCRIPT_SUFFIXES
    }
    recordings = [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]
    if not any(_pairing_key(audio) in transcripts for audio in recordings):
        tables = [path for path in files if path.suffix.lower() in (".tsv", ".csv")]
        fix = f"give a manifest, such as {tables[0]}" if tables else "put NAME.txt beside NAME.wav"
        raise AarError(f"{folder}: no audio file has a transcript of the same name; {fix}")
    corpus = Corpus([], [])
    for audio in recordings:
        name = audio.relative_to(folder)
        try:
            if _pairing_key(audio) not in transcripts:
                raise AarError(f"{audio}: no transcript; put {audio.stem}.txt beside it")
            text = read_text(transcripts[_pairing_key(audio)])
        except AarError as error:
            corpus.faults.append(str(error))
            continue
        speaker = "/".join(name.parts[:-1])
        corpus.utterances.append(Utterance(name.as_posix(), audio, speaker, text))
    return corpus


def _pairing_key(path: Path) -> tuple[Path, str]:
    return path.parent, path.stem.casefold()
