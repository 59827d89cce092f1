import ast
from pathlib import Path

import aar

LAYERS = [
    "files",
    "corpus",
    "text",
    "signal",
    "language",
    "acoustic",
    "maxent",
    "neural",
    "encoders",
    "decoding",
    "model",
    "recognition",
    "keywords",
    "evaluation",
    "training",
    "adaptation",
    "reports",
    "commands",
]
PACKAGE = Path(aar.__file__).parent


def imports(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield from imported(node)


def imported(node):
    """The modules of aar that a statement names. Relative imports are not used."""
    names = []
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        assert not node.level
        names = [f"{node.module}.{alias.name}" for alias in node.names]
    return [".".join(name.split(".")[1:3]) for name in names if name.startswith("aar.")]


def test_every_form_of_import_is_seen():
    code = "import aar.recognition.live\nfrom aar import training\nfrom aar.neural import tdnn"
    seen = [name for node in ast.parse(code).body for name in imported(node)]
    assert seen == ["recognition.live", "training", "neural.tdnn"]


def test_imports_point_down_the_layers():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    for height, layer in enumerate(LAYERS):
        assert not {name.split(".")[0] for name in imports(layer)} & set(LAYERS[height + 1 :]), (
            layer
        )


def test_the_search_knows_nothing_of_features_or_scorers():
    used = {
        name
        for name in imports("decoding")
        if name.startswith(("acoustic", "maxent", "neural", "signal"))
    }
    assert used == {"acoustic.topology", "acoustic.tree"}


def test_recipes_and_benchmarks_import_only_names_that_exist():
    scripts = [p for name in ("recipes", "benchmarks") for p in PACKAGE.parent.glob(f"{name}/*.py")]
    assert scripts
    for script in scripts:
        for node in ast.walk(ast.parse(script.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("aar."):
                for alias in node.names:
                    found = __import__(node.module, fromlist=[alias.name])
                    assert hasattr(found, alias.name), f"{script.name}: {alias.name}"
