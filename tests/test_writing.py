"""Outputs are whole, have names of their own, and keep text as text."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import SAID

import aar
from aar.files.names import output_paths, recording_ids
from aar.files.text import write_new
from aar.files.writers import ALIGNMENT_WRITERS
from aar.transcript import TimedWord, Transcript


def test_a_full_disk_leaves_the_old_file(tmp_path):
    def parts():
        yield b"half"
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "a.txt").write_text("mine")
    with pytest.raises(aar.AarError, match=r"a\.txt: not written \(No space"):
        write_new(path, parts(), overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    def parts():
        (tmp_path / "a.txt").write_text("mine")
        yield b"new"

    with pytest.raises(aar.AarError, match="exists"):
        write_new(tmp_path / "a.txt", parts(), overwrite=False)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_writing_keeps_modes_links_and_pipes(tmp_path, capfd):
    plain, new, link, pipe = (tmp_path / name for name in ("plain", "new", "link", "pipe"))
    plain.write_text("old")
    write_new(new, [b"new"], overwrite=False)
    assert new.stat().st_mode == plain.stat().st_mode
    plain.chmod(0o600)
    link.symlink_to(plain)
    write_new(link, [b"new"], overwrite=True)
    assert link.is_symlink() and (plain.read_text(), plain.stat().st_mode & 0o777) == ("new", 0o600)
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        pool.submit(write_new, pipe, [b"new"], False)
        assert pipe.read_text() == "new" and pipe.is_fifo()
    write_new(Path("/dev/stdout"), [b"shown"], overwrite=False)
    assert capfd.readouterr().out == "shown"


def test_no_two_inputs_share_an_output_or_an_id():
    names = [
        "x/a.wav",
        "y/a.wav",
        "y/A.wav",
        "y/a.flac",
        "y/a.wav.flac",
        "x_a.wav",
        "x/only one.wav",
    ]
    names += ["é.wav", "e\u0301.wav", "b c.wav", "b_c.wav", "d.wav", "d.txt/e.wav"]
    ids, paths = recording_ids(names), output_paths(names, Path("out"), ".txt")
    for given in (ids, paths):
        folded = {str(name).lower().replace("e\u0301", "é") for name in given.values()}
        assert len(folded) == len(names)
    assert ids["x/only one.wav"] == "only_one" and paths["x/a.wav"] == Path("out/x/a.txt")
    assert paths["d.wav"] == Path("out/d.wav.txt") and ids == recording_ids(names[::-1])


def test_odd_names_stay_in_their_cells(cli, model_path, wav, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [shutil.copy(wav, name) for name in ("=1+1.wav", "a\tb\nc.wav", "a b c.wav")]
    rows = [row.split("\t") for row in cli("recognize", *names, "-m", model_path).out.splitlines()]
    assert rows == [[name, " ".join(SAID)] for name in ("'=1+1.wav", "a b c.wav", "a b c.wav")]
    ctm = cli("recognize", *names, f"./{names[0]}", "-m", model_path, "--format", "ctm").out
    ids = [row.split()[0] for row in ctm.splitlines()]
    assert len(ids) == 3 * len(SAID) and len(set(ids)) == 3 and ids[0] == "_=1+1"


def test_labels_mark_formulas_and_leave_words_alone():
    written = ["'ala", "-ka", '"Yes', "=A1", "@SUM(A1)", "[a\tb]"]
    labels = ALIGNMENT_WRITERS["txt"](
        Transcript(None, 1, [TimedWord(word, 0, 1, 1, []) for word in written])
    )
    cells = [row.split("\t")[2] for row in labels.splitlines()]
    assert cells == ["'ala", "-ka", '"Yes', "'=A1", "'@SUM(A1)", "[a b]"]


def test_a_batch_spares_its_inputs_and_outlives_a_failed_write(cli, model_path, wav, tmp_path):
    disguised = shutil.copy(wav, tmp_path / "own.txt")
    too_long = shutil.copy(wav, tmp_path / ("n" * 253))
    run = cli(
        "recognize", disguised, too_long, wav, "-m", model_path, "-o", tmp_path, "--overwrite"
    )
    assert run.status == 1 and "one of the inputs" in run.err and "not written" in run.err
    assert disguised.read_bytes() == wav.read_bytes()
    assert (tmp_path / "said.txt").read_text().split() == SAID
