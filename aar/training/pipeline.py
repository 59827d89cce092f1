"""Train a model from a corpus: the stages in order."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median_low

import msgspec
import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from aar.acoustic.topology import Topology
from aar.errors import AarError
from aar.files.config import Overrides, Weights, load_config, override
from aar.files.writers import doubts_table
from aar.model.model import Acoustics, Model, Summary
from aar.model.storage import LEFT_OUT, check_destination, save_model
from aar.progress import log
from aar.signal.features import FrontEnd
from aar.text.edits import Edits
from aar.training import texts
from aar.training.bulletins import LONG_SECONDS, Cut, cut_bulletins
from aar.training.checks import Check, check
from aar.training.ladder import Rung, climb, label_newcomers, take_in
from aar.training.line_search import measure_shares
from aar.training.passes import Passes
from aar.training.refinement import refine
from aar.training.selection import Recording, hold_back
from aar.training.tuning import tune
from aar.training.voices import Analyser, TrainingVoice, normalise_voices
from aar.training.workspace import Workspace, open_workspace
from aar.workers import count_cores

PathName = str | os.PathLike[str]
_FEWEST_SPEECH_SECONDS = 5
_WARNINGS_SHOWN = 5


@dataclass(frozen=True)
class _Voices:
    main: list[TrainingVoice]
    tuning: list[TrainingVoice]
    spare: list[TrainingVoice]
    held_back: str  # in words
    mean: np.ndarray


@dataclass(frozen=True)
class _Trained:
    main: list[TrainingVoice]  # now labelled and adapted
    acoustics: Acoustics


@dataclass(frozen=True)
class _Tuned:
    weights: Weights
    text_shares: list[float] | None = None
    edits: Edits = field(default_factory=Edits)


def train(
    corpus: PathName,
    output: PathName | None = None,
    *,
    language: str | None = None,
    text: PathName | None = None,
    pronunciations: PathName | None = None,
    preset: str = "standard",
    scorer: str | None = None,
    config: Overrides = None,
    jobs: int | None = None,
    overwrite: bool = False,
) -> Model:
    """Train a recognizer from recordings and their transcripts, and save it in `output`.

    `language` is a code or a YAML file of rules; without it the script chooses. `text` is more
    text for the language model, and `pronunciations` a list that overrides the rules. `scorer` is
    the one that the weights are tuned for, and that the model then uses.
    """
    began, cores, folder = (
        time.monotonic(),
        count_cores(jobs),
        None if output is None else Path(output),
    )
    settings = override(
        load_config(config, preset), {"search": {"scorer": scorer}} if scorer else None
    )
    if folder:
        check_destination(folder, overwrite)
    extra = texts.read_sentences(Path(text)) if text else []
    checked = check(
        corpus,
        language=language,
        pronunciations=pronunciations,
        config=msgspec.to_builtins(settings),
        jobs=jobs,
    )
    _announce(checked, corpus)
    syllabifier, transcripts = (
        checked.syllabifier,
        [recording.words for recording in checked.recordings],
    )
    lexicon = texts.make_lexicon(
        transcripts, extra, syllabifier, settings.language_model.most_words
    )
    texts.report(lexicon, transcripts, extra, text, syllabifier.rules.script)

    stamps = [
        (s.st_size, s.st_mtime_ns) for s in (r.utterance.audio.stat() for r in checked.recordings)
    ]
    inputs = [
        checked.recordings,
        stamps,
        extra,
        settings,
        syllabifier.rules,
        syllabifier.pronunciations,
    ]
    # BLAS rounds differently on more threads, and the model should not depend on the cores.
    with open_workspace(folder, inputs) as work, threadpool_limits(1, "blas"):
        topology = Topology(lexicon, settings.units)
        analyser = Analyser(
            settings, FrontEnd.design(settings.features), topology, work.folder, cores
        )
        model, cut = _run_stages(work, analyser, checked, extra, preset, corpus)
        if folder:
            save_model(model, folder, overwrite, doubts_table(cut.doubts) if cut.doubts else "")
    _conclude(model, checked, cut, folder, time.monotonic() - began)
    return model


def _run_stages(
    work: Workspace,
    analyser: Analyser,
    checked: Check,
    extra: list[list[str]],
    preset: str,
    corpus: object,
) -> tuple[Model, Cut]:
    settings, syllabifier, lexicon = analyser.config, checked.syllabifier, analyser.topology.lexicon
    long = [item for item in checked.recordings if item.seconds > LONG_SECONDS]
    short = [item for item in checked.recordings if item.seconds <= LONG_SECONDS]
    cut = (
        work.stage("bulletins", Cut, lambda: cut_bulletins(long, short, analyser))
        if long
        else Cut([], [])
    )
    voices = work.stage(
        "analysis", _Voices, lambda: _analyse(short + cut.recordings, analyser, corpus)
    )
    trained = work.stage(
        "acoustic",
        _Trained,
        lambda: _train(Passes(voices.main, analyser.topology, settings, analyser.cores)),
    )

    sentences = [item.words for item in short] + [
        words for item in long for words in texts.script_sentences(item.utterance.text)
    ]
    language = texts.LanguageData(lexicon, sentences, extra, settings.language_model.order)
    held = voices.tuning + voices.spare
    model = Model(
        preset,
        settings,
        _summarise(trained.main + held, checked, short, long),
        syllabifier.rules,
        [" ".join([word, *sounds]) for word, sounds in syllabifier.pronunciations.items()],
        analyser.front_end.mel_filters,
        voices.mean,
        lexicon,
        language.complete(None),
        trained.acoustics,
    )
    tuned = work.stage("tuning", _Tuned, lambda: _tune(model, language, voices, analyser.cores))
    passes = Passes(trained.main, analyser.topology, settings, analyser.cores)
    return replace(
        model,
        config=structs.replace(settings, weights=tuned.weights),
        summary=structs.replace(
            model.summary, held_back_words=tuned.edits.length, held_back_wer=tuned.edits.rate
        ),
        ngrams=language.complete(tuned.text_shares),
        acoustics=_finish(passes, held, trained.acoustics),
    ), cut


def _analyse(recordings: list[Recording], analyser: Analyser, corpus: object) -> _Voices:
    log.info("Segmenting and analysing %d utterances", len(recordings))
    split = hold_back(recordings, analyser.config.training)
    main, tuning, spare = (
        analyser.analyse(getattr(split, part), part) for part in ("main", "tuning", "spare")
    )
    if (
        sum(voice.speech_frames for voice in main) * analyser.front_end.step
        < _FEWEST_SPEECH_SECONDS
    ):
        raise AarError(
            f"{corpus}: under {_FEWEST_SPEECH_SECONDS} s of speech fits its text; "
            "add recordings, or check the text"
        )
    return _Voices(main, tuning, spare, split.description, normalise_voices(main + tuning + spare))


def _train(passes: Passes) -> _Trained:
    rung = climb(passes)
    log.info("Refining each syllable's examples, and measuring their entropy")
    return _Trained(list(passes.voices), refine(passes, rung))


def _tune(model: Model, language: texts.LanguageData, voices: _Voices, cores: int) -> _Tuned:
    if voices.tuning:
        ngrams, shares = language.for_tuning(
            [item for voice in voices.tuning for item in voice.recordings]
        )
        model = replace(model, ngrams=ngrams)
    if not voices.tuning or not model.recognizable.any():
        log.info("There is too little to hold back, so the weights keep their configured values")
        return _Tuned(model.config.weights)
    log.info("Tuning on %s held back", voices.held_back)
    weights, edits = tune(model, voices.tuning, cores)
    values = (
        f"{name} {getattr(weights, name):g}"
        for name in ("language", "word_penalty", *model.config.training.tuned)
    )
    log.info(
        "Held-back WER %.1f%% on %d words, with %s",
        100 * (edits.rate or 0),
        edits.length,
        ", ".join(values),
    )
    return _Tuned(weights, shares, edits)


def _finish(passes: Passes, held: list[TrainingVoice], acoustics: Acoustics) -> Acoustics:
    """Try the stream balances on the held-back voices, and then learn from those voices too."""
    judges, rung = (
        replace(passes, voices=held or passes.voices),
        Rung(acoustics.tying, acoustics.streams),
    )
    if held:
        log.info("Adding the held-back speech to the models")
        label_newcomers(judges, rung, acoustics.loops)
    trials = measure_shares(judges, acoustics)
    if held:
        everyone = replace(passes, voices=[*passes.voices, *held])
        acoustics = refine(everyone, take_in(everyone, rung))
    return replace(acoustics, evidence=replace(acoustics.evidence, trials=trials))


def _summarise(
    voices: Sequence[TrainingVoice], checked: Check, short: list[Recording], long: list[Recording]
) -> Summary:
    used = [recording for voice in voices for recording in voice.recordings]
    files = {recording.utterance.audio for recording in used}
    recordings = sum(not item.voice for item in used) + sum(
        item.utterance.audio in files for item in long
    )
    return Summary(
        recordings=recordings,
        left_out=len(short) + len(long) + len(checked.faults) - recordings,
        speakers=len(checked.speakers),
        hours=round(sum(recording.seconds for recording in used) / 3600, 3),
        recorded_rate=median_low(recording.rate for recording in used),
    )


def _announce(checked: Check, corpus: object) -> None:
    log.info("Using the %s rules", checked.syllabifier.rules.name)
    for fault in checked.faults:
        log.warning("%s (left out)", fault)
    for warning in checked.warnings[:_WARNINGS_SHOWN]:
        log.warning("%s", warning)
    if len(checked.warnings) > _WARNINGS_SHOWN:
        log.warning(
            "`aar check` lists %d more such warnings", len(checked.warnings) - _WARNINGS_SHOWN
        )
    if not checked.recordings:
        raise AarError(f"{corpus}: no recording can be used; mend the faults named above")


def _conclude(model: Model, checked: Check, cut: Cut, folder: Path | None, seconds: float) -> None:
    if cut.doubts and folder:
        log.warning(
            "%d stretches do not match their text; %s lists them",
            len(cut.doubts),
            folder / LEFT_OUT,
        )
    for name, doubt in [] if folder else cut.doubts:
        log.warning(
            "%s: %.2f to %.2f s: %s %s", name, doubt.start, doubt.end, doubt.reason, doubt.text
        )
    summary = model.summary
    log.info(
        "Trained in %.0f s on %.2f of %.2f hours, from %d recordings; %d recordings left out",
        seconds, summary.hours, checked.hours, summary.recordings, summary.left_out,
    )  # fmt: skip
