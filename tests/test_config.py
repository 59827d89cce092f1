import pytest

from aar.config import DEFAULT_CONFIG, load_config, override
from aar.errors import AarError


def test_a_config_overrides_only_its_keys(tmp_path):
    (tmp_path / "own.yaml").write_text("Search:\n  beam: 1e2\n  streams: MFCC\nunits:\n")
    config, default = load_config(tmp_path / "own.yaml"), load_config()
    assert (config.search.beam, config.search.streams) == (100, "mfcc")
    assert config.search.word_beam == default.search.word_beam and config.units == default.units
    assert load_config(DEFAULT_CONFIG) == default


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("search: {baem: 3}", r"unknown key `search.baem`; did you mean `search.beam`"),
        ("search: {beam: wide}", "search.beam"),
        ("search: {beam: .nan}", "search.beam"),
        ("units: {states: 0}", "units.states"),
        ("search: 3", "search"),
        ("search:\n\tbeam: 3", "line 2"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: " + "[" * 5000, "nest"),
        ("a: &x [1]\nb: [*x, *x]", "alias"),
    ],
)
def test_a_faulty_config_names_its_fault(tmp_path, content, message):
    (tmp_path / "own.yaml").write_text(content)
    with pytest.raises(AarError, match=f"own.yaml: .*{message}"):
        load_config(tmp_path / "own.yaml")


@pytest.mark.parametrize("preset", ["standard", "accurate", "paper"])
@pytest.mark.parametrize("part", ["whole", "without presets", "one section"])
def test_an_edited_copy_of_the_defaults_changes_only_what_was_edited(tmp_path, preset, part):
    text = DEFAULT_CONFIG.read_text().replace("pause_penalty: 5 ", "pause_penalty: 3 ")
    if part != "whole":
        text = text[: text.index("presets:")]
    if part == "one section":
        text = text[text.index("\nweights:") :]
    (tmp_path / "copy.yaml").write_text(text)
    edit = {"weights": {"pause_penalty": 3}}
    assert load_config(tmp_path / "copy.yaml", preset) == load_config(edit, preset)
    tuned = load_config({"weights": {"language": 13.61}}, preset)
    assert override(tuned, tmp_path / "copy.yaml") == override(tuned, edit)


def test_a_short_file_can_set_a_key_back_to_its_default():
    assert load_config({"units": {"tied": True}}, "paper").units.tied
