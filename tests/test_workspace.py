import os

import pytest

from aar import AarError
from aar.training.checkpoints import open_workspace


def first(result) -> int:
    return result


def test_a_second_run_is_refused_and_the_first_is_unharmed(tmp_path):
    with open_workspace(tmp_path / "model", "inputs") as work:
        work.stage(first, 1)
        (tmp_path / "link").symlink_to(tmp_path / "model")
        for name in ("model", "link"):
            with pytest.raises(AarError, match="another run"), open_workspace(tmp_path / name, ""):
                pass
        assert work.stage(first, 2) == 1
    assert os.listdir(tmp_path) == ["link"]


def test_an_error_keeps_the_finished_stages(tmp_path):
    with pytest.raises(AarError), open_workspace(tmp_path / "model", "inputs") as work:
        work.stage(first, 1)
        raise AarError("a file has gone for a moment")
    with open_workspace(tmp_path / "model", "inputs") as work:
        assert work.stage(first, 2) == 1


def test_an_error_before_any_stage_leaves_nothing(tmp_path):
    with pytest.raises(AarError), open_workspace(tmp_path / "model", "inputs") as work:
        (work.folder / "features.npy").touch()
        raise AarError("too little speech")
    assert not os.listdir(tmp_path)
