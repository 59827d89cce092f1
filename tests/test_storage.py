import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from test_released_models import FROZEN, arrays_in, assert_same

import aar
from aar.model import storage


def edit(folder, change):
    description = yaml.safe_load((folder / "model.yaml").read_text())
    change(description)
    (folder / "model.yaml").write_text(yaml.safe_dump(description))


def put_arrays(folder, arrays):
    """As someone would who edits the arrays, and knows of their digest."""
    np.savez(folder / "new.npz", **arrays)
    digest = hashlib.sha256((folder / "new.npz").read_bytes()).hexdigest()
    (folder / "new.npz").replace(folder / f"arrays-{digest[:12]}.npz")
    edit(folder, lambda description: description.update(arrays_sha256=digest))


@pytest.fixture
def small():
    return aar.load_model(FROZEN / "standard")


@pytest.fixture
def folder(small, tmp_path):
    aar.save_model(small, tmp_path / "model")
    return tmp_path / "model"


def test_a_model_survives_saving_whole(model, tmp_path):
    aar.save_model(model, tmp_path / "copy")
    assert_same(model, aar.load_model(tmp_path / "copy"))


def test_overwriting_keeps_the_users_other_files(small, folder):
    (folder / "notes.txt").write_text("mine")
    (folder / "README.md").write_text("my card")
    new = replace(small, feature_mean=small.feature_mean + 1, documents={"README.md": b"its card"})
    aar.save_model(new, folder, overwrite=True)
    assert len(list(folder.glob("*.npz"))) == 1 and (folder / "notes.txt").read_text() == "mine"
    loaded = aar.load_model(folder)
    assert loaded.documents == {"README.md": b"my card", "README-2.md": b"its card"}
    np.testing.assert_allclose(loaded.feature_mean, small.feature_mean + 1)


def test_a_save_that_fails_leaves_the_old_model_or_nothing(small, folder, monkeypatch):
    move = Path.replace

    def fail_on_the_description(path, target):
        if target == folder / "model.yaml":
            raise OSError("disk full")
        return move(path, target)

    monkeypatch.setattr(Path, "replace", fail_on_the_description)
    with pytest.raises(OSError, match="disk full"):
        aar.save_model(replace(small, feature_mean=small.feature_mean + 1), folder, overwrite=True)
    np.testing.assert_allclose(aar.load_model(folder).feature_mean, small.feature_mean)


def test_a_save_in_the_middle_of_another_leaves_a_whole_model(small, folder, monkeypatch):
    move = Path.replace

    def let_the_other_in(path, target):
        if target == folder / "model.yaml":
            monkeypatch.undo()
            aar.save_model(replace(small, feature_mean=small.feature_mean + 2), folder, True)
        return move(path, target)

    monkeypatch.setattr(Path, "replace", let_the_other_in)
    aar.save_model(replace(small, feature_mean=small.feature_mean + 1), folder, overwrite=True)
    np.testing.assert_allclose(aar.load_model(folder).feature_mean, small.feature_mean + 1)


def test_a_model_that_appears_during_a_save_is_not_replaced(small, tmp_path, monkeypatch):
    write = storage._write_files

    def let_the_other_in(*arguments):
        shutil.copytree(FROZEN / "paper", tmp_path / "model")
        write(*arguments)

    monkeypatch.setattr(storage, "_write_files", let_the_other_in)
    with pytest.raises(aar.AarError, match="there already"):
        aar.save_model(small, tmp_path / "model")
    assert aar.load_model(tmp_path / "model").preset == "paper"


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("*.npz", lambda data: data[:-100], "damaged"),
        ("model.yaml", lambda data: data[: data.index(b"summary")], "summary"),
        ("model.yaml", lambda data: data.replace(b"format: ", b"format: 9"), "upgrade aar"),
        ("model.yaml", lambda data: data.replace(b"cepstra: 12", b"cepstra: 13"), "edited"),
        ("model.yaml", lambda data: data.replace(b"step_ms: 10", b"step_ms: 12"), "edited"),
        ("model.yaml", lambda data: data.replace(b" beam: ", b" beam: -"), "search.beam"),
        ("model.yaml", lambda data: data.replace(b"preset: s", b"preset: x"), "xtandard"),
        ("model.yaml", lambda data: data.replace(b"encoder: 0.0", b"encoder: 0.5"), "encoder"),
    ],
)
def test_a_damaged_edited_or_newer_model_is_refused(folder, file, change, message):
    (path,) = folder.glob(file)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(aar.AarError, match=message):
        aar.load_model(folder)


def test_a_setting_that_the_model_lacks_has_its_presets_default(tmp_path, capsys):
    aar.save_model(aar.load_model(FROZEN / "paper"), tmp_path / "model")

    def change(description):
        del description["settings"]["mec"], description["settings"]["search"]["boundaries"]
        del description["presets"][0]["weights"]["entropy"]
        description["settings"]["search"] |= {"beam": 7, "from_a_later_release": 1}

    edit(tmp_path / "model", change)
    config = aar.load_model(tmp_path / "model").config
    assert (config.search.boundaries, config.weights.entropy, config.search.beam) == ("fixed", 1, 7)
    assert config.mec.neighbours == 30 and "from_a_later_release" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("preset", "old", "new"),
    [
        ("standard", "cepstra: 12", "cepstra: 11"),
        ("standard", "mel_bands: 30", "mel_bands: 24"),
        ("standard", "rate: 16000", "rate: 8000"),
        ("standard", "tied: true", "tied: false"),
        ("standard", "size: 89", "size: 88"),
        ("standard", "context: 2", "context: 0"),
        ("paper", "states: 5", "states: 7"),
        ("paper", "adapt: false", "adapt: true"),
    ],
)
def test_a_format_1_setting_that_does_not_fit_the_arrays_is_refused(preset, old, new, tmp_path):
    path = shutil.copytree(FROZEN / preset, tmp_path / "model") / "model.yaml"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(aar.AarError, match="does not fit"):
        aar.load_model(path.parent)


@pytest.mark.parametrize("preset", ["accurate", "paper"])
def test_every_array_is_checked(preset, tmp_path):
    folder = shutil.copytree(FROZEN / preset, tmp_path / "model")
    arrays = arrays_in(folder)
    for name, values in arrays.items():
        if not values.size or values.dtype == np.uint8 or ".joint." in name:
            continue
        wrong = [values[None]]
        for value in {"i": [-(10**6)], "f": [np.nan], "b": []}[values.dtype.kind]:
            wrong.append(values.copy())
            wrong[-1].flat[-1] = value
        if values.dtype.kind == "i" and name != "lexicon.examples":
            wrong += [values + 10**4, values.astype(float)]
        for changed in wrong:
            put_arrays(folder, arrays | {name: changed})
            with pytest.raises(aar.AarError, match="damaged"):
                aar.load_model(folder)


def test_a_cycle_is_refused(folder):
    arrays = arrays_in(folder)
    for name in ("acoustics.tying.links", "ngrams.suffix"):
        changed = arrays[name].copy()
        changed[-1] = len(changed) - 1
        put_arrays(folder, arrays | {name: changed})
        with pytest.raises(aar.AarError, match=name.removeprefix("acoustics.")):
            aar.load_model(folder)
