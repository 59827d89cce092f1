"""Make a new model from an old one: with more words or text, other n-grams, or a new speaker."""

import codecs
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs
from threadpoolctl import threadpool_limits

from aar.adaptation import lm
from aar.adaptation.acoustic import adapt_acoustics
from aar.config import Overrides
from aar.errors import AarError
from aar.files.text import PathName, read_lines
from aar.model.model import Model
from aar.model.storage import check_destination, open_model, save_model
from aar.training import messages, texts
from aar.training.bulletins.bootstrap import LONG_SECONDS
from aar.training.left_out import LeftOut, report_left_out
from aar.training.validate import check_with
from aar.workers import Workers

_ADAPTED = (
    b"> This model was made by `aar adapt` from the one described below. The credits and licences\n"
    b"> hold for it too. The figures were measured before it was adapted.\n\n"
)


def adapt(
    model: PathName | Model,
    output: PathName | None = None,
    *,
    corpus: PathName | None = None,
    text: PathName | None = None,
    words: PathName | None = None,
    arpa: PathName | None = None,
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    config: Overrides = None,
    jobs: int | None = None,
    overwrite: bool = False,
) -> Model:
    """The model with each of these taken in, saved in `output`. The old one stays as it is.

    `corpus` is transcribed speech of the new speaker, `text` has sentences like those to come,
    `words` lists words, and `arpa` is a language model to use in place of the model's own.
    `tier` and `channel` choose within the corpus, as for `train`.
    """
    if not (corpus or text or words or arpa):
        raise AarError("there is nothing to adapt to; give --corpus, --text, --words or --arpa")
    if output is not None:
        check_destination(Path(output), overwrite)
    workers = Workers.start(jobs, None)
    new = open_model(model, None, config)
    if arpa:
        new = lm.use_arpa(new, Path(arpa))
    lines = read_lines(Path(text)) if text else []
    if text:
        new = lm.add_text(new, texts.to_sentences(lines, new.rules, text), text)
    if words:
        listed = [word for line in texts.read_sentences(Path(words), new.rules) for word in line]
        new = lm.add_words(new, listed, words)
    left_out, recordings = list[LeftOut](), []
    if corpus:
        checked = check_with(
            corpus, lambda _: new.syllabifier, new.config, workers.cores, tier, channel
        )
        messages.announce(checked, corpus)
        with tempfile.TemporaryDirectory(prefix="aar-") as folder, threadpool_limits(1, "blas"):
            new, dropped = adapt_acoustics(new, checked.recordings, Path(folder), workers, corpus)
        left_out, recordings = checked.left_out + dropped, checked.recordings
        sentences = texts.transcript_sentences(checked.recordings, LONG_SECONDS, new.rules)
        new = lm.add_text(new, sentences, corpus)
    conventions = new.conventions + texts.conventions_of(recordings, lines, new.rules)
    new = replace(new, conventions=conventions)
    tuned = [
        structs.replace(tuning, weights=new.config.weights) if tuning is new.tuning else tuning
        for tuning in new.tuned
    ]
    new = replace(new, tuned=tuned, documents=_marked_as_adapted(new.documents)).rounded()
    if output is not None:
        save_model(new, output, overwrite)
    report_left_out(left_out, None if output is None else Path(output), overwrite)
    return new


def _marked_as_adapted(documents: dict[str, bytes]) -> dict[str, bytes]:
    """The card and licences go with the new model, but the card's figures are the old one's."""
    marked = dict(documents)
    if not documents.get("README.md", _ADAPTED).startswith(_ADAPTED):
        marked["README.md"] = _ADAPTED + documents["README.md"].removeprefix(codecs.BOM_UTF8)
    return marked
