"""The examples in the docs run as they are written."""

import re
from pathlib import Path

import pytest

from aar.config import load_config
from aar.text.g2p_rules import choose_rules
from aar.text.syllables import Syllabifier

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(
        rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert found
    return "\n".join(found)


@pytest.mark.parametrize("page", ["docs/commands.md", "docs/maxent.md"])
def test_python_examples(page, corpus, test_corpus, wav, monkeypatch, capsys):
    pytest.importorskip("hmmlearn")
    (wav.parent / "corpus").symlink_to(corpus.parent)
    (wav.parent / "test-corpus").symlink_to(test_corpus.parent)
    monkeypatch.chdir(wav.parent)
    code = blocks(page, "python")
    exec(code, {})
    assert len(capsys.readouterr().out.splitlines()) >= code.count("print(")


def test_yaml_examples(tmp_path):
    for page in ("config", "languages"):
        (tmp_path / f"{page}.yaml").write_text(blocks(f"docs/{page}.md", "yaml"))
    assert load_config(tmp_path / "config.yaml").search.beam == 15
    cut = Syllabifier(choose_rules("Latin", str(tmp_path / "languages.yaml")))
    assert [syllable.sounds for syllable in cut("hace")] == [("a",), ("s", "e")]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
