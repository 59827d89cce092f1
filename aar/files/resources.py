"""Where the bundled settings, language rules and models are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout keeps them at its top level.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

DEFAULT_CONFIG = _ROOT / "config.yaml"
LEXICONS = _ROOT / "lexicons"
MODELS = _ROOT / "models"
DEFAULT_MODEL = "ml"
