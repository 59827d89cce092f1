"""Read a Kaldi data folder: wav.scp and text, and the files that add times, channels, speakers."""

import os
import unicodedata
from functools import cache
from pathlib import Path

from aar.corpus.audio_paths import AudioFinder
from aar.corpus.excerpt_columns import channel_number
from aar.corpus.kaldi_commands import Entry, read_entry
from aar.corpus.utterance import Corpus, Utterance
from aar.errors import AarError
from aar.files.audio import count_channels, read_header
from aar.files.text import read_lines


def read_kaldi(folder: Path) -> Corpus:
    recordings, texts = _read_table(folder / "wav.scp"), _read_table(folder / "text")
    segments, speakers, sides = (
        _read_table(folder / name) if (folder / name).exists() else {}
        for name in ("segments", "utt2spk", "reco2file_and_channel")
    )
    # Kaldi's paths are relative to the recipe's folder, which is some way above the data.
    finders = [AudioFinder(base) for base in (folder, *folder.absolute().parents[:3], Path())]

    @cache
    def find_recording(name: str) -> tuple[Path, Entry]:
        entry = read_entry(recordings[name], f"{folder / 'wav.scp'}: `{name}`")
        places = (finder.at(entry.file) for finder in finders)
        audio = next(filter(os.path.isfile, places), folder / entry.file)
        # A side is often a mono file already, and then its letter serves for scoring alone.
        if name in sides and not entry.is_mono and count_channels(audio) > 1:
            place = f"{folder / 'reco2file_and_channel'}: `{name}`"
            side = sides[name].rpartition(" ")[2].rpartition("\t")[2]
            entry = entry._replace(channel=channel_number(side, 0 if side == "0" else 1, place))
        return audio, entry

    corpus = Corpus()
    for name, text in texts.items():
        try:
            recording, *fields = segments.get(name, "").split() or [name]
            recording = unicodedata.normalize("NFC", recording)
            if recording not in recordings:
                raise AarError(f"{folder / 'wav.scp'}: no audio for `{name}`; add a line for it")
            audio, entry = find_recording(recording)
            place = f"{folder / 'segments'}: `{name}`"
            span = _span(fields[:2], audio, place) if name in segments else None
            channel = entry.channel
            if len(fields) > 2 and not entry.is_mono:
                channel = channel_number(fields[2], 0, place)
            speaker = speakers.get(name, name)  # by custom, its own id means that it is unknown
            speaker = "" if speaker == name else speaker
            corpus.utterances.append(Utterance(name, audio, speaker, text, span, channel=channel))
        except AarError as error:
            corpus.faults.append(str(error))
    for name in segments or recordings:
        if name not in texts:
            corpus.faults.append(f"{folder / 'text'}: no text for `{name}`; add a line for it")
    return corpus


def _read_table(path: Path) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            key, *rest = line.strip().split(None, 1)
            key = unicodedata.normalize("NFC", key)
            if pairs.setdefault(key, "".join(rest)) != "".join(rest):
                raise AarError(f"{path}: line {number} repeats the id `{key}`; give each its own")
    return pairs


def _span(times: list[str], audio: Path, place: str) -> tuple[float, float]:
    try:
        start, end = (float(time.replace(",", ".")) for time in times)
    except ValueError:
        raise AarError(f"{place} needs a start and an end in seconds") from None
    return start, read_header(audio)[0] if end == -1 else end
