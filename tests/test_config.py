import pytest

from aar.errors import AarError
from aar.files.config import load_config
from aar.files.resources import DEFAULT_CONFIG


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
