"""A model as a page: syllable coverage, stream weights, training curves and what to record next."""

from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from aar.files.text import PathName, write_new
from aar.model.model import Model
from aar.recognition.scores import AcousticModel
from aar.reports.inspection import Inspection
from aar.reports.page import page, percent, picture, section, table


def model_report(inspection: Inspection, path: PathName, *, overwrite: bool = False) -> None:
    model = inspection.model
    wanted = (
        [syllable.sounds, syllable.examples, f"{syllable.share:.2%}", ", ".join(syllable.words)]
        for syllable in inspection.to_record
    )
    parts = [
        table(["Model", ""], inspection.facts().items()),
        section(
            "Syllable coverage",
            "How much of new speech, as the language model expects it, is in syllables that "
            "training heard often. The others borrow states from similar sounds.",
            _coverage(inspection),
        ),
        section("Stream weights", "Each scorer's mean share of the score.", *_weights(model)),
        section(
            "Training",
            "On the training speech. The fit is against a background model that improves too, so "
            "it may dip. The networks learn sequences, so their frame errors stay high.",
            _curves(model),
        ),
        section(
            "What to record next",
            "The rare syllables that new speech will need most. The words were drawn from the "
            "language model, so check them."
            if inspection.to_record
            else "No syllable is rare. Record more speakers, with your usual microphones.",
            table(["Syllable", "Examples", "Share of speech", "Words to say"], wanted),
        ),
    ]
    write_new(Path(path), [page(f"A recognizer for {model.rules.name}", parts)], overwrite)


def _figure() -> Figure:
    return Figure((8, 2.8), layout="constrained")


def _coverage(inspection: Inspection) -> Markup:
    figure, counts = _figure(), [1, 3, 10, 30, 100, 300, 1000]
    axes = figure.subplots()
    shares = [100 * inspection.coverage(count) for count in counts]
    axes.bar_label(axes.bar([f"{count}+" for count in counts], shares), fmt="%.0f%%")
    axes.set(xlabel="examples in training", ylabel="% of expected syllables", ylim=(0, 112))
    return picture(figure, "Share of expected syllables by their number of examples")


def _weights(model: Model) -> list[Markup]:
    rows = [
        [tuning.preset, name, percent(share)]
        for tuning in model.tuned
        for name, share in AcousticModel(model.with_preset(tuning.preset)).mean_weights().items()
    ]
    figure, statistics = _figure(), model.acoustics.statistics
    axes, trained = figure.subplots(), statistics.examples > 0
    axes.hist(
        statistics.mfcc_weights("entropy", model.config.weights)[trained], np.linspace(0, 1, 51)
    )
    axes.set(xlabel="MFCC's share against MODGDF, by entropy", ylabel="syllables")
    return [table(["Preset", "Scorer", "Share"], rows), picture(figure, "MFCC's share by syllable")]


def _curves(model: Model) -> Markup:
    figure, acoustics = _figure(), model.acoustics
    first, *others = figure.subplots(1, 1 + bool(acoustics.nnets), squeeze=False)[0]
    first.plot(1 + np.arange(len(acoustics.curve)), acoustics.curve, marker="o")
    first.set(xlabel="alignment", ylabel="fit, nats a frame", title="Gaussian models")
    for axes in others:
        for name, nnet in acoustics.nnets.items():
            axes.plot(np.linspace(0, 100, len(nnet.curve)), 100 * nnet.curve, label=name)
        axes.set(xlabel="% of the training", ylabel="% of frames wrong", title="Networks")
        axes.legend()
    return picture(figure, "Training curves")
