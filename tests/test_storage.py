import shutil

import numpy as np
import pytest

import aar


def test_a_model_survives_saving_whole(model, model_path, tmp_path):
    aar.save_model(model, tmp_path / "copy")
    assert aar.load_model(tmp_path / "copy").config == model.config
    with (
        np.load(model_path / "arrays.npz") as first,
        np.load(tmp_path / "copy/arrays.npz") as second,
    ):
        assert first.files == second.files
        assert all(np.array_equal(first[name], second[name]) for name in first.files)


def test_overwriting_keeps_the_users_other_files(model, model_path, tmp_path):
    folder = shutil.copytree(model_path, tmp_path / "model")
    (folder / "notes.txt").write_text("mine")
    aar.save_model(model, folder, overwrite=True)
    assert sorted(path.name for path in folder.iterdir()) == [
        "arrays.npz",
        "model.yaml",
        "notes.txt",
    ]


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("arrays.npz", lambda data: data[:-100], "damaged"),
        ("model.yaml", lambda data: data[: data.index(b"summary")], "damaged"),
        ("model.yaml", lambda data: data.replace(b"format: 1", b"format: 99"), "upgrade aar"),
        ("model.yaml", lambda data: data.replace(b"cepstra: ", b"cepstra: 9"), "cepstra"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(model_path, tmp_path, file, change, message):
    folder = shutil.copytree(model_path, tmp_path / "model")
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    with pytest.raises(aar.AarError, match=message):
        aar.load_model(folder)
