import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import aar


def test_a_model_survives_saving_whole(model, model_path, tmp_path):
    aar.save_model(model, tmp_path / "copy")
    assert aar.load_model(tmp_path / "copy").config == model.config
    with (
        np.load(next(model_path.glob("*.npz"))) as first,
        np.load(next(tmp_path.glob("copy/*.npz"))) as second,
    ):
        assert first.files == second.files
        assert all(np.array_equal(first[name], second[name]) for name in first.files)


def test_overwriting_keeps_the_users_other_files(model, model_path, tmp_path):
    folder = shutil.copytree(model_path, tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    aar.save_model(replace(model, feature_mean=model.feature_mean + 1), folder, overwrite=True)
    assert sorted(path.suffix for path in folder.iterdir()) == [".npz", ".txt", ".yaml"]
    np.testing.assert_allclose(aar.load_model(folder).feature_mean, model.feature_mean + 1)


def test_a_save_that_fails_leaves_the_old_model_or_nothing(
    model, model_path, tmp_path, monkeypatch
):
    folder, move = shutil.copytree(model_path, tmp_path / "model"), Path.replace

    def fail_on_the_description(path, target):
        if path.name == "model.yaml":
            raise OSError("disk full")
        return move(path, target)

    monkeypatch.setattr(Path, "replace", fail_on_the_description)
    with pytest.raises(OSError, match="disk full"):
        aar.save_model(replace(model, feature_mean=model.feature_mean + 1), folder, overwrite=True)
    np.testing.assert_allclose(aar.load_model(folder).feature_mean, model.feature_mean)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("*.npz", lambda data: data[:-100], "damaged"),
        ("model.yaml", lambda data: data[: data.index(b"summary")], "damaged"),
        ("model.yaml", lambda data: data.replace(b"format: 1", b"format: 99"), "upgrade aar"),
        ("model.yaml", lambda data: data.replace(b"cepstra: ", b"cepstra: 9"), "cepstra"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(model_path, tmp_path, file, change, message):
    folder = shutil.copytree(model_path, tmp_path / "model")
    (path,) = folder.glob(file)
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(aar.AarError, match=message):
        aar.load_model(folder)
