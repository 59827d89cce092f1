"""The Tamil recipe, on tiny synthetic corpora in each publisher's layout."""

import numpy as np
import pytest
import soundfile
import tamil_corpus
from toy_speech import RATE, say

import aar

WORDS = {"sama": "ஸம", "tiku": "திக்கு", "mosa": "மொஸ", "kume": "குமெ", "mu": "மு", "lika": "லிக்க"}


def recordings():
    """(speaker, number, samples, text) for five speakers."""
    random = np.random.default_rng(0)
    for speaker in range(5):
        for number in range(4):
            words = random.choice(list(WORDS), 6)
            yield speaker, number, say(words, speaker, number)[0], " ".join(map(WORDS.get, words))


def save(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)


def add_line(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        print(*cells, sep="\t", file=file)


def openslr_65(folder):
    for speaker, number, samples, text in recordings():
        sex, name = ("female", "taf") if speaker % 2 else ("male", "tag")
        name += f"_{speaker:05}_{number:011}"
        save(folder / f"ta_in_{sex}/{name}.wav", samples)
        for index in (f"line_index_{sex}.tsv", f"ta_in_{sex}/line_index.tsv"):
            add_line(folder / index, name, text)


def openslr_127(folder):
    for speaker, number, samples, text in recordings():
        part = folder / "mile_tamil_asr_corpus" / ("train" if speaker else "test")
        name = f"ISTL_{speaker:07}_{number:07}"
        save(part / f"audio_files/{name}.wav", samples)
        add_line(part / f"trans_files/{name}.txt", text)


def common_voice(folder):
    folder /= "cv-corpus-21.0/ta"
    for part in ("train", "test"):
        add_line(folder / f"{part}.tsv", "client_id", "path", "sentence", "up_votes", "locale")
    for speaker, number, samples, text in recordings():
        save(folder / "clips" / (name := f"common_voice_ta_{speaker}{number}.mp3"), samples)
        add_line(
            folder / ("train.tsv" if speaker else "test.tsv"), speaker, name, text + ".", 2, "ta"
        )


@pytest.mark.parametrize("layout", [openslr_65, openslr_127, common_voice])
def test_a_download_becomes_a_scored_model(layout, tmp_path, capsys):
    layout(tmp_path / "download")
    assert tamil_corpus.main([str(tmp_path / "download"), str(tmp_path / "work")]) == 0
    (total,) = [line.split() for line in capsys.readouterr().out.splitlines() if line[:4] == "all "]
    summary = aar.load_model(tmp_path / "work/model").summary
    assert (summary.recordings, summary.speakers, total[1]) == (16, 4, "24")
    assert float(total[5]) < 20 and (tmp_path / "work/errors.html").exists()
