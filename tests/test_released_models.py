"""Models that earlier releases saved open whole, and recognize as they did."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest
import yaml

import aar
from aar.model.migrations import FORMAT

FROZEN = Path(__file__).parent / "data/format-1"
PRESETS = ["standard", "paper", "accurate"]


def arrays_in(folder):
    with np.load(next(folder.glob("*.npz"))) as arrays:
        return dict(arrays)


def assert_same(one, other):
    if is_dataclass(one):
        for field in fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, dict):
        assert list(one) == list(other)
        assert_same(tuple(one.values()), tuple(other.values()))
    elif isinstance(one, tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    elif isinstance(one, np.ndarray):
        np.testing.assert_array_equal(one, other, strict=True)
    else:
        assert one == other


@pytest.mark.parametrize("preset", PRESETS)
def test_a_format_1_model_recognizes_as_it_did(preset, monkeypatch):
    if preset == "accurate":
        pytest.importorskip("onnxruntime")
    monkeypatch.chdir(FROZEN)  # the model names its encoder's folder from here
    found = aar.recognize("said.flac", preset).words
    expected = json.loads(Path("outputs.json").read_text())[preset]
    for word, (text, start, end, confidence, syllables) in zip(found, expected, strict=True):
        assert (word.word, [s.syllable for s in word.syllables]) == (text, syllables)
        assert (word.start, word.end) == pytest.approx((start, end), abs=0.021)
        assert word.confidence == pytest.approx(confidence, abs=0.02)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_format_1_model_opens_whole_and_is_saved_whole_in_todays_format(preset, tmp_path):
    old = yaml.safe_load((FROZEN / preset / "model.yaml").read_text())
    model = aar.load_model(FROZEN / preset)
    if old["encoder"]:
        old["config"]["encoder"]["name"] = old["encoder"]["name"]
    for section, values in old["config"].items():
        for key, value in values.items():
            found = getattr(getattr(model.config, section), key)
            assert json.loads(json.dumps(found)) == value, key
    assert [(own.preset, list(own.calibration)) for own in model.tuned] == [
        (own["preset"], [*own["calibration"], 0]) for own in old["tuned"]
    ]
    assert model.pronunciations == ["25 t a . m u"]

    aar.save_model(model, tmp_path / "new")
    assert yaml.safe_load((tmp_path / "new/model.yaml").read_text())["format"] == FORMAT
    assert_same(model, aar.load_model(tmp_path / "new"))
    before, after = arrays_in(FROZEN / preset), arrays_in(tmp_path / "new")
    if "cepstra" in model.acoustics.nnets:  # it has gained inputs whose weights are zero
        prefix = "acoustics.networks.cepstra."
        used = after[prefix + "layers.first"].any(axis=1)
        for name in (prefix + part for part in ("layers.first", "mean", "spread")):
            after[name] = after[name][used[: len(after[name])]]
    assert_same(dict(sorted(before.items())), dict(sorted(after.items())))
