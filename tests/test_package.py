"""The bundled models, the wheel and the demo. The example audio is synthetic."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from espeak import speak

import aar
from aar.config import MODELS

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/synthetic-malayalam.wav"
EXAMPLE_TEXT = "ഞാൻ നാളെ രാവിലെ വീട്ടിലേക്ക് പോകും"
needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")


def test_bundled_models_open_and_have_cards_and_stay_small():
    assert {path.name for path in MODELS.iterdir()} == {"ml", "ta", "en-spelling"}
    for folder in MODELS.iterdir():
        assert aar.load_model(folder.name).recognizable.any()
        assert "Licence" in (folder / "README.md").read_text(encoding="utf-8")
    assert sum(path.stat().st_size for path in MODELS.rglob("*")) < 60e6


def test_a_wheel_recognizes_the_example_from_another_folder_without_the_slow_imports(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "aar", "recognize", EXAMPLE],
        cwd=tmp_path / "site",
        env=os.environ | {"LC_ALL": "C"},
        capture_output=True,
        encoding="utf-8",
    )
    heard = run.stdout.replace("പോവും", "പോകും")  # "will go" has two spellings
    assert heard == EXAMPLE_TEXT + "\n" and "Model ml" in run.stderr
    assert list((tmp_path / "site/aar").rglob("*.nbi"))  # it was this copy that ran
    slow = ("librosa", "hmmlearn", "sklearn", "networkx", "torch", "huggingface", "matplotlib")
    assert not any(name in run.stderr for name in slow)


@needs_espeak
def test_the_english_model_hears_synthetic_digits(tmp_path):
    speak("seven three six five", tmp_path / "digits.wav", "en-us+f2")
    assert aar.recognize(tmp_path / "digits.wav", "en-spelling").text == "seven three six five"


@needs_espeak
def test_the_tamil_demo_trains_recognizes_and_scores():
    run = subprocess.run(
        [sys.executable, ROOT / "recipes/synthetic_tamil.py"], capture_output=True, encoding="utf-8"
    )
    (total,) = [line.split() for line in run.stdout.splitlines() if line.startswith("all ")]
    assert run.returncode == 0 and "Tamil rules" in run.stderr and float(total[5]) < 10


HOMELESS = """
import os, pwd, sys, tempfile
import numba, platformdirs

tempfile.tempdir, allowed = sys.argv[1], os.access
os.access = lambda path, mode: str(path).startswith(sys.argv[1]) and allowed(path, mode)
pwd.getpwuid = {}.__getitem__
import aar.kernel, aar.reports

print(numba.config.CACHE_DIR, os.environ["MPLCONFIGDIR"], sep="\\n")
print(platformdirs.user_cache_dir("pooch"))
"""


@pytest.mark.parametrize("taken", [False, True])
def test_with_nowhere_else_to_write_caches_go_to_a_private_folder(tmp_path, taken):
    usual = tmp_path / f"aar-cache-{os.geteuid()}"
    if taken:
        usual.mkdir()
        usual.chmod(0o777)
    settings = {k: v for k, v in os.environ.items() if not k.endswith(("HOME", "DIR"))}
    command = [sys.executable, "-c", HOMELESS, tmp_path]
    run = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True)
    (folder,) = {Path(line).parent for line in run.stdout.splitlines()}
    assert folder.parent == tmp_path and run.stderr == ""
    if taken:
        assert folder != usual and not folder.exists() and not list(usual.iterdir())
    else:
        assert folder == usual and folder.stat().st_mode & 0o777 == 0o700
