"""The Automatically Annotated Recognizer: train on speech and its text, recognize, and score."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aar.errors import AarError as AarError
    from aar.files.transcript import Transcript as Transcript
    from aar.jobs.aligner import align as align
    from aar.jobs.evaluation import Score as Score
    from aar.jobs.evaluation import score as score
    from aar.jobs.recognizer import Recognizer as Recognizer
    from aar.jobs.recognizer import recognize as recognize
    from aar.jobs.segmenter import segment as segment
    from aar.jobs.spelling import syllables as syllables
    from aar.maxent.estimators import MaxEntClassifier as MaxEntClassifier
    from aar.maxent.estimators import MaxEntRegressor as MaxEntRegressor
    from aar.maxent.estimators import leave_one_speaker_out as leave_one_speaker_out
    from aar.model.export import save_arpa as save_arpa
    from aar.model.export import syllable_hmm as syllable_hmm
    from aar.model.model import Model as Model
    from aar.model.storage import load_model as load_model
    from aar.model.storage import save_model as save_model
    from aar.reports.inspection import inspect as inspect
    from aar.reports.model_page import model_report as model_report
    from aar.reports.score_page import score_report as score_report
    from aar.reports.segment_plot import plot_segments as plot_segments
    from aar.training.adaptation import adapt as adapt
    from aar.training.checks import check as check
    from aar.training.pipeline import train as train

# Each name is imported when first used, so that a job loads only what it needs.
_HOMES = {
    "AarError": "errors",
    "Transcript": "files.transcript",
    "align": "jobs.aligner",
    "Score": "jobs.evaluation",
    "score": "jobs.evaluation",
    "Recognizer": "jobs.recognizer",
    "recognize": "jobs.recognizer",
    "segment": "jobs.segmenter",
    "MaxEntClassifier": "maxent.estimators",
    "MaxEntRegressor": "maxent.estimators",
    "leave_one_speaker_out": "maxent.estimators",
    "syllable_hmm": "model.export",
    "Model": "model.model",
    "load_model": "model.storage",
    "save_model": "model.storage",
    "adapt": "training.adaptation",
    "inspect": "reports.inspection",
    "syllables": "jobs.spelling",
    "score_report": "reports.score_page",
    "model_report": "reports.model_page",
    "plot_segments": "reports.segment_plot",
    "save_arpa": "model.export",
    "check": "training.checks",
    "train": "training.pipeline",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'aar' has no attribute {name!r}")
    return getattr(import_module(f"aar.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
