"""What goes with a model to other people, and what does not."""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import soundfile
from conftest import listed_phrases
from msgspec import structs
from test_released_models import FROZEN
from toy_speech import RATE

import aar
from aar.encoders import base, hub


def test_a_phrase_said_once_cannot_be_read_back(corpus, tmp_path):
    said = [line.split("\t")[2] for line in corpus.read_text().splitlines()[1:]]
    (tmp_path / "text.txt").write_text(
        "\n".join([*said, "kiki lolo sese tutu", *["mimi koko susu"] * 2])
    )
    model = aar.train(corpus, text=tmp_path / "text.txt", config={"weights": {"network": 0}})
    listed = listed_phrases(model, tmp_path / "model.arpa")
    assert "kiki lolo" in listed and "mi koko su" in listed
    assert "ki lolo se" not in listed and "lo sese tu" not in listed
    runs = Counter(" ".join(w[n : n + 3]) for w in map(str.split, said) for n in range(len(w) - 2))
    once = [run for run, count in runs.items() if count == 1]
    assert once and not any(f"\n{run}\n" in listed for run in once)


def test_adapting_carries_the_card_and_the_licence(tmp_path):
    (tmp_path / "words.txt").write_text("banana")
    old = aar.load_model("en-spelling")
    aar.adapt(old, tmp_path / "once", words=tmp_path / "words.txt")
    aar.adapt(tmp_path / "once", tmp_path / "twice", words=tmp_path / "words.txt")
    assert (tmp_path / "twice/LICENSE-AN4.txt").read_bytes() == old.documents["LICENSE-AN4.txt"]
    card = (tmp_path / "twice/README.md").read_bytes()
    assert card.endswith(old.documents["README.md"]) and card.count(b"`aar adapt`") == 1


def test_adapting_the_standard_preset_needs_no_extra(cli, test_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "find_spec", lambda _: None)
    monkeypatch.setitem(sys.modules, "aar.encoders.kinds.whisper", None)
    monkeypatch.setattr(base, "_LOADED", {})
    run = cli("adapt", FROZEN / "accurate", "-o", tmp_path / "new", "--corpus", test_corpus)
    assert run.status == 1 and "aar[accurate]" in run.err

    old = aar.load_model(FROZEN / "accurate").with_preset("standard")
    before, after = (m.acoustics.nnets for m in (old, aar.adapt(old, corpus=test_corpus)))
    assert np.array_equal(before["encoder"].layers.last, after["encoder"].layers.last)
    assert not np.array_equal(before["cepstra"].layers.last, after["cepstra"].layers.last)


def test_a_telephone_model_adapts_to_the_band_that_it_will_hear(model, test_corpus, tmp_path):
    narrow = replace(model, summary=structs.replace(model.summary, recorded_rate=8000))
    for path in test_corpus.parent.glob("*/*.wav"):  # the same speech, under a whistle at 7 kHz
        samples = soundfile.read(path)[0]
        whistle = 0.05 * np.sin(2 * np.pi * 7000 * np.arange(len(samples)) / RATE)
        copy = tmp_path / path.relative_to(test_corpus.parent)
        copy.parent.mkdir(exist_ok=True)
        soundfile.write(copy, samples + whistle, RATE)
        copy.with_suffix(".txt").write_text(path.with_suffix(".txt").read_text())
    plain, whistled = (aar.adapt(narrow, corpus=own) for own in (test_corpus.parent, tmp_path))
    np.testing.assert_allclose(whistled.feature_mean, plain.feature_mean, atol=0.05)
