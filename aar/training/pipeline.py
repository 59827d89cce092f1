"""Train a model from a corpus: the stages in order."""

import os
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median_low

from msgspec import structs

from aar.acoustic.topology import Topology
from aar.errors import AarError
from aar.files.config import Overrides, load_config, override
from aar.files.corpus import read_corpus
from aar.model.model import Acoustics, Model, Summary
from aar.model.storage import check_destination, save_model
from aar.progress import log
from aar.signal.features import FrontEnd
from aar.text.normalise import normalise
from aar.training import texts
from aar.training.ladder import Rung, climb, label_newcomers, take_in
from aar.training.line_search import measure_shares
from aar.training.passes import Passes
from aar.training.refinement import refine
from aar.training.selection import hold_back, usable_recordings
from aar.training.tuning import tune
from aar.training.voices import Analyser, TrainingVoice, normalise_voices
from aar.workers import count_cores

PathName = str | os.PathLike[str]
_FEWEST_SPEECH_SECONDS = 5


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
    text for the language model, and `pronunciations` a list that overrides the rules.
    `scorer` is the one that the weights are tuned for, and that the model then uses.
    """
    began, settings, cores = time.monotonic(), load_config(config, preset), count_cores(jobs)
    settings = override(settings, {"search": {"scorer": scorer}} if scorer else None)
    if output is not None:
        check_destination(Path(output), overwrite)
    listed = read_corpus(corpus)
    extra = texts.read_sentences(Path(text)) if text else []
    transcripts = [normalise(utterance.text) for utterance in listed.utterances]
    syllabifier = texts.make_syllabifier(
        transcripts, language, Path(pronunciations) if pronunciations else None, corpus
    )
    log.info("Using the %s rules", syllabifier.rules.name)
    recordings = usable_recordings(listed.utterances, syllabifier)
    if not recordings:
        raise AarError(f"{corpus}: no recording can be used; mend the faults named above")
    sentences = [recording.words for recording in recordings]
    lexicon = texts.make_lexicon(sentences, extra, syllabifier, settings.language_model.most_words)
    texts.report(lexicon, sentences, extra, text, syllabifier.rules.script)
    language_data = texts.LanguageData(lexicon, sentences, extra, settings.language_model.order)
    topology, front_end = Topology(lexicon, settings.units), FrontEnd.design(settings.features)
    split = hold_back(recordings, settings.training)

    with tempfile.TemporaryDirectory(prefix="aar-") as folder:
        log.info("Segmenting and analysing %d recordings", len(recordings))
        analyser = Analyser(settings, front_end, topology, Path(folder), cores)
        main, tuning, spare = (
            analyser.analyse(getattr(split, part), part) for part in ("main", "tuning", "spare")
        )
        if sum(voice.speech_frames for voice in main) * front_end.step < _FEWEST_SPEECH_SECONDS:
            raise AarError(
                f"{corpus}: under {_FEWEST_SPEECH_SECONDS} s of usable speech; add recordings"
            )
        voices = main + tuning + spare
        feature_mean = normalise_voices(voices)
        passes = Passes(main, topology, settings, cores)
        rung = climb(passes)
        log.info("Refining each syllable's examples, and measuring their entropy")
        model = Model(
            preset,
            settings,
            _summarise(voices, len(listed.utterances) + len(listed.faults)),
            syllabifier.rules,
            [" ".join([word, *sounds]) for word, sounds in syllabifier.pronunciations.items()],
            front_end.mel_filters,
            feature_mean,
            lexicon,
            language_data.complete(None),
            refine(passes, rung),
        )
        if tuning:
            log.info("Tuning on %s held back", split.description)
            model = _tuned(model, language_data, tuning, cores)
        else:
            log.info("Nothing was held back, so the weights keep their configured values")
        model = replace(model, acoustics=_finished(passes, tuning + spare, model.acoustics))

    if output is not None:
        save_model(model, output, overwrite)
    summary = model.summary
    log.info(
        "Trained in %.0f s on %d recordings (%.2f h); %d left out",
        time.monotonic() - began, summary.recordings, summary.hours, summary.left_out,
    )  # fmt: skip
    return model


def _tuned(
    model: Model, data: texts.LanguageData, voices: Sequence[TrainingVoice], cores: int
) -> Model:
    ngrams, shares = data.for_tuning([item.words for voice in voices for item in voice.recordings])
    blind = replace(model, ngrams=ngrams)
    if not blind.recognizable.any():
        log.info("The held-back sentences are all the text there is, so nothing was tuned")
        return model
    weights, edits = tune(blind, voices, cores)
    tuned = (
        f"{name} {getattr(weights, name):g}"
        for name in ("language", "word_penalty", *model.config.training.tuned)
    )
    log.info(
        "Held-back WER %.1f%% on %d words, with %s",
        100 * (edits.rate or 0),
        edits.length,
        ", ".join(tuned),
    )
    return replace(
        model,
        config=structs.replace(model.config, weights=weights),
        summary=structs.replace(
            model.summary, held_back_words=edits.length, held_back_wer=edits.rate
        ),
        ngrams=data.complete(shares),
    )


def _finished(passes: Passes, held: list[TrainingVoice], acoustics: Acoustics) -> Acoustics:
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


def _summarise(voices: Sequence[TrainingVoice], listed: int) -> Summary:
    used = [recording for voice in voices for recording in voice.recordings]
    return Summary(
        recordings=len(used),
        left_out=listed - len(used),
        speakers=len({recording.speaker for recording in used} - {""}),
        hours=round(sum(recording.seconds for recording in used) / 3600, 3),
        recorded_rate=median_low(recording.rate for recording in used),
    )
