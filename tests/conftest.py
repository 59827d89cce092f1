import json
import logging
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
import soundfile
from hypothesis import settings
from toy_speech import RATE, say, write_corpus

import aar
from aar.commands.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None
)
settings.load_profile("seeded")

SAID = ["tiku", "sama", "mu", "solate"]
NO_COPIES = {"training": {"degraded_copies": 0}}  # halves the time, where noise is not the subject
BRIEF = {"training": {"degraded_copies": 1}, "network": {"epochs": 0.5}}  # where accuracy is not


def pytest_xdist_setupnodes():
    """Compile once, before the workers start, so that they all round alike."""
    with tempfile.TemporaryDirectory() as folder:
        corpus = write_corpus(Path(folder), range(3), 7)
        aar.train(corpus, config=BRIEF)


def listed_phrases(model, path):
    """The n-grams of its ARPA file, a line for each, with the pieces of each word joined."""
    aar.save_arpa(model, path)
    grams = (line.split("\t")[1] for line in path.read_text().splitlines() if "\t" in line)
    return "\n".join(["", *(re.sub(r"\+ \+|[-+]", "", gram) for gram in grams), ""])


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        logging.getLogger("aar").setLevel(logging.INFO)
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def brief(tmp_path_factory):
    """The options that give a command those settings."""
    (path := tmp_path_factory.mktemp("config") / "brief.yaml").write_text(json.dumps(BRIEF))
    return ["--config", path]


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("train"), range(8), 12)


@pytest.fixture(scope="session")
def test_corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("test"), [8, 9], 6, seed=1)


@pytest.fixture(scope="session")
def model_path(corpus, tmp_path_factory):
    """Trained on toy speech. "kuma" and "salo" are only in the extra text; nobody says "lo"."""
    folder = tmp_path_factory.mktemp("model")
    (folder / "more.txt").write_text("sama kuma\nkuma mu\nmu salo ta\n")
    aar.train(corpus, folder / "toy", text=folder / "more.txt")
    return folder / "toy"


@pytest.fixture(scope="session")
def model(model_path):
    return aar.load_model(model_path)


@pytest.fixture(scope="session")
def recognizer(model):
    return aar.Recognizer(model)


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "said.wav", say(SAID, speaker=11)[0], RATE)
    return tmp_path / "said.wav"
