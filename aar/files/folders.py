"""Read a folder of audio files that have transcripts of the same name beside them."""

import os
import unicodedata
from pathlib import Path

from aar.errors import AarError
from aar.files.audio import AUDIO_SUFFIXES
from aar.files.marked_speech import marked_utterances
from aar.files.marks import MARK_SUFFIXES, read_marks
from aar.files.plain import read_text
from aar.files.utterance import Corpus, Utterance

_TRANSCRIPT_SUFFIXES = (*MARK_SUFFIXES, ".lab", ".txt")  # best first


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


def read_pairs(folder: Path, files: list[Path]) -> Corpus | None:
    """None if no audio has a transcript. A recording's subfolder names its speaker."""
    beside = {(_key(path), path.suffix.lower()): path for path in files}
    recordings = {
        audio: [
            beside[key]
            for suffix in _TRANSCRIPT_SUFFIXES
            if (key := (_key(audio), suffix)) in beside
        ]
        for audio in files
        if audio.suffix.lower() in AUDIO_SUFFIXES
    }
    if not any(recordings.values()):
        return None
    corpus, taken = Corpus(), dict[tuple[Path, str], Path]()
    for audio, transcripts in sorted(
        recordings.items(),
        key=lambda pair: (_key(pair[0]), pair[0].suffix.lower() not in (".wav", ".flac")),
    ):
        name = os.fsencode(audio.relative_to(folder).as_posix()).decode(errors="replace")
        try:
            if not transcripts:
                raise AarError(f"{audio}: no transcript; put {audio.stem}.txt beside it")
            if (twin := taken.setdefault(_key(audio), audio)) != audio:
                raise AarError(
                    f"{audio}: {twin.name} has the same transcript; rename or remove one"
                )
            _add(corpus, Utterance(name, audio, name.rpartition("/")[0], ""), transcripts)
        except AarError as error:
            corpus.faults.append(str(error))
    homes = {audio.parent for audio in recordings}
    for (
        path
    ) in files:  # a lone .txt may well be a note, unless it is numbered as its neighbours are
        lone = path.suffix.lower() in _TRANSCRIPT_SUFFIXES and _key(path) not in taken
        if (
            lone
            and path.parent in homes
            and (path.suffix.lower() != ".txt" or any(map(str.isdigit, path.stem)))
        ):
            corpus.faults.append(f"{path}: no audio; put {path.stem}.wav beside it")
    return corpus


def _add(corpus: Corpus, whole: Utterance, transcripts: list[Path]) -> None:
    marked, plain = None, None
    for path in transcripts:
        if (tiers := read_marks(path)) is None:
            plain = plain or read_text(path)
        else:
            marked = marked or (path, tiers)
    if marked:
        found = marked_utterances(whole, *marked, plain)
        corpus.utterances.extend(found.utterances)
        corpus.faults.extend(found.faults)
    else:
        corpus.utterances.append(Utterance(whole.name, whole.audio, whole.speaker, plain or ""))


def _key(path: Path) -> tuple[Path, str]:
    return path.parent, unicodedata.normalize("NFC", path.stem).casefold()
