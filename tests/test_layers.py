import ast
from pathlib import Path

import aar

LAYERS = [
    "files",
    "text",
    "signal",
    "language",
    "acoustic",
    "maxent",
    "neural",
    "search",
    "model",
    "jobs",
    "training",
    "reports",
    "commands",
]
PACKAGE = Path(aar.__file__).parent


def imports(layer):
    for path in (PACKAGE / layer).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("aar."):
                yield node.module.removeprefix("aar.")


def test_imports_point_down_the_layers():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    for height, layer in enumerate(LAYERS):
        assert not {name.split(".")[0] for name in imports(layer)} & set(LAYERS[height + 1 :]), (
            layer
        )


def test_the_search_knows_nothing_of_features_or_scorers():
    used = {
        name
        for name in imports("search")
        if name.startswith(("acoustic", "maxent", "neural", "signal"))
    }
    assert used == {"acoustic.topology", "acoustic.tying"}
