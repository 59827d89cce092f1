"""Read a Kaldi data folder: wav.scp and text, and perhaps segments and utt2spk."""

import os
from pathlib import Path

from aar.errors import AarError
from aar.files.audio import read_header
from aar.files.plain import read_lines
from aar.files.utterance import Corpus, Utterance


def read_kaldi(folder: Path) -> Corpus:
    recordings, texts = _pairs(folder / "wav.scp"), _pairs(folder / "text")
    segments, speakers = (
        _pairs(folder / n) if (folder / n).exists() else {} for n in ("segments", "utt2spk")
    )
    corpus = Corpus()
    for name, text in texts.items():
        try:
            recording, *times = segments.get(name, "").split() or [name]
            if recording not in recordings:
                raise AarError(f"{folder / 'wav.scp'}: no audio for `{name}`; add a line for it")
            audio = _audio(recordings[recording], recording, folder)
            span = _span(times, audio, name, folder) if name in segments else None
            speaker = speakers.get(name, name)  # by custom, its own id means that it is unknown
            corpus.utterances.append(
                Utterance(name, audio, "" if speaker == name else speaker, text, span)
            )
        except AarError as error:
            corpus.faults.append(str(error))
    untexted = [name for name in segments or recordings if name not in texts]
    corpus.faults.extend(
        f"{folder / 'text'}: no text for `{name}`; add a line for it" for name in untexted
    )
    return corpus


def _pairs(path: Path) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            key, *rest = line.strip().split(None, 1)
            if pairs.setdefault(key, "".join(rest)) != "".join(rest):
                raise AarError(f"{path}: line {number} repeats the id `{key}`; give each its own")
    return pairs


def _audio(entry: str, name: str, folder: Path) -> Path:
    if entry.endswith("|"):
        raise AarError(
            f"{folder / 'wav.scp'}: `{name}` is a command, which is never run; give the file's path"
        )
    # Kaldi's paths are relative to the recipe's folder, which is some way above the data.
    places = [base / entry.strip('"') for base in (folder, *folder.absolute().parents[:3], Path())]
    return next((path for path in places if os.path.isfile(path)), places[0])


def _span(times: list[str], audio: Path, name: str, folder: Path) -> tuple[float, float]:
    try:
        start, end = map(float, times[:2])
    except ValueError:
        raise AarError(
            f"{folder / 'segments'}: `{name}` needs a start and an end in seconds"
        ) from None
    return start, read_header(audio)[0] if end == -1 else end
