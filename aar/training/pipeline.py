"""Train a model from a corpus: the stages in order."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from threadpoolctl import threadpool_limits

from aar.acoustic.topology import Topology
from aar.config import Overrides, load_config, override
from aar.encoders.base import Encoder
from aar.encoders.cache import forget_unused
from aar.errors import AarError
from aar.files.text import PathName
from aar.model.model import Acoustics, Model, Tuned
from aar.model.storage import check_destination, save_model
from aar.neural.tdnn import Tdnn
from aar.progress import log
from aar.signal.features import CepstralExtractor
from aar.training import reporting, texts
from aar.training.accumulate import Passes
from aar.training.baum_welch import refine
from aar.training.bulletins.bootstrap import LONG_SECONDS, Cut, cut_bulletins, split_by_length
from aar.training.checkpoints import Workspace, open_workspace
from aar.training.dataset import Analyser, SpeakerBatch
from aar.training.gmm import Aligning, Rung, climb, label_newcomers, take_in
from aar.training.left_out import report_left_out
from aar.training.lm import Language, learn_language
from aar.training.nnet import Teacher
from aar.training.preparation import Prepared, prepare
from aar.training.stream_weights import measure_shares
from aar.training.tuning import tune_presets
from aar.training.validate import Check, check
from aar.workers import Workers

_FIRST_SHARE = 0.75  # of a network's epochs come before tuning; the rest add the held-back speech
_LATER_RATE = 0.4


@dataclass(frozen=True)
class _Trained:
    voices: list[SpeakerBatch]  # now labelled and adapted
    acoustics: Acoustics


def train(
    corpus: PathName,
    output: PathName | None = None,
    *,
    language: str | None = None,
    text: PathName | None = None,
    pronunciations: PathName | None = None,
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    preset: str = "standard",
    scorer: str | None = None,
    config: Overrides = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Model:
    """Train a recognizer from recordings and their transcripts, and save it in `output`.

    `language` is a code or a YAML file of rules; without it the script chooses. `text` is more
    text for the language model, and `pronunciations` a list that overrides the rules. `scorer` is
    the one that the weights are tuned for, and that the model then uses. `tier` names the
    annotation tiers to use, and `channel` the audio channel, from 1.
    """
    began, folder = time.monotonic(), None if output is None else Path(output)
    settings = override(
        load_config(config, preset), {"search": {"scorer": scorer}} if scorer else None
    )
    if preset == "accurate" and not settings.weights.encoder:
        raise AarError(
            "the accurate preset is its encoder, but `weights.encoder` is 0; "
            "remove that key, or choose the standard preset"
        )
    if folder:
        check_destination(folder, overwrite)
    workers = Workers.start(jobs, scheduler)
    checked = check(
        os.path.abspath(corpus) if scheduler else corpus,  # workers have other current folders
        language=language,
        pronunciations=pronunciations,
        tier=tier,
        channel=channel,
        config=msgspec.to_builtins(settings),
        jobs=jobs,
    )
    reporting.announce(checked, corpus)
    syllabifier = checked.syllabifier
    lexicon = texts.heard_lexicon([item.words for item in checked.recordings], syllabifier)
    extra = texts.read_sentences(Path(text), syllabifier.rules) if text else []
    texts.check_script(extra, syllabifier, text)
    encoder = None
    if settings.weights.encoder:
        encoder = Encoder.find(settings.encoder.name, settings.encoder.layer)
        settings = override(settings, {"encoder": {"name": encoder.name}})
        forget_unused()

    stats = [item.utterance.audio.stat() for item in checked.recordings]
    inputs = [checked.recordings, [(s.st_size, s.st_mtime_ns) for s in stats], extra, settings]
    inputs += [syllabifier.rules, syllabifier.pronunciations, encoder]
    # BLAS rounds differently on more threads, and the model should not depend on the cores.
    with open_workspace(folder, inputs) as work, threadpool_limits(1, "blas"):
        if folder:  # again, since another run may have finished meanwhile
            check_destination(folder, overwrite)
        topology, front_end = (
            Topology(lexicon, settings.units),
            CepstralExtractor.design(settings.features),
        )
        analyser = Analyser(settings, syllabifier.rules, front_end, topology, work.folder, workers)
        cut, voices = _prepare(work, analyser, checked, corpus)
        model = _learn(work, analyser, checked, voices, extra, preset, encoder)
        if folder:
            save_model(model, folder, overwrite)
        report_left_out(checked.left_out + cut.left_out + voices.left_out, folder, overwrite)
    reporting.conclude(model, checked, time.monotonic() - began)
    return model


def _prepare(
    work: Workspace, analyser: Analyser, checked: Check, corpus: object
) -> tuple[Cut, Prepared]:
    short, long = split_by_length(checked.for_model_of(checked.recorded_rate))
    cut = Cut([], [])
    if long:
        cut = work.stage("bulletins", Cut, lambda: cut_bulletins(long, short, analyser))
    return cut, work.stage(
        "analysis", Prepared, lambda: prepare(short + cut.recordings, analyser, corpus)
    )


def _learn(
    work: Workspace,
    analyser: Analyser,
    checked: Check,
    voices: Prepared,
    extra: list[texts.Sentence],
    preset: str,
    encoder: Encoder | None,
) -> Model:
    settings, syllabifier, held = analyser.config, checked.syllabifier, voices.tuning + voices.spare
    passes = Passes(voices.main, analyser.topology, settings, analyser.workers, [*voices.curve])
    trained = work.stage("acoustic", _Trained, lambda: _train(passes, voices.aligning))
    passes, acoustics = replace(passes, voices=trained.voices), trained.acoustics
    inputs = {"cepstra": None} if settings.weights.network else dict[str, Encoder | None]()
    inputs |= {"encoder": encoder} if encoder else {}
    teachers = {name: Teacher(acoustics, own, work.folder) for name, own in inputs.items()}

    def teach(name: str) -> Tdnn:
        log.info("Training the network on the %s", name)
        return work.stage(
            name, Tdnn, lambda: teachers[name].teach(passes, None, _FIRST_SHARE if held else 1)
        )

    acoustics = replace(acoustics, networks={name: teach(name) for name in teachers})
    language = work.stage(
        "language",
        Language,
        lambda: learn_language(
            [texts.transcript_sentences(checked.recordings, LONG_SECONDS, analyser.rules), extra],
            [item for voice in voices.tuning for item in voice.recordings],
            analyser.topology.lexicon,
            syllabifier,
            settings.language_model,
        ),
    )
    model = Model(
        preset,
        settings,
        [],
        reporting.summarise(trained.voices + held, checked, voices.transcripts_fit),
        syllabifier.rules,
        [" ".join([word, *sounds]) for word, sounds in syllabifier.pronunciations.items()],
        analyser.front_end.mel_filters,
        voices.mean,
        language.lexicon,
        language.for_tuning,
        acoustics,
        encoder,
    )
    tuned = work.stage(
        "tuning",
        list[Tuned],
        lambda: tune_presets(model, voices.tuning, voices.held_back, analyser.workers.cores),
    )
    acoustics = work.stage("final", Acoustics, lambda: _finish(passes, held, acoustics, teachers))
    model = replace(model, tuned=tuned, ngrams=language.ngrams, acoustics=acoustics)
    return model.rounded().with_preset(tuned[-1].preset)  # with an encoder, the one that uses it


def _train(passes: Passes, start: Aligning) -> _Trained:
    rung = climb(passes, start)
    log.info("Refining each syllable's examples, and measuring their entropy")
    return _Trained(list(passes.voices), refine(passes, rung))


def _finish(
    passes: Passes, held: list[SpeakerBatch], acoustics: Acoustics, teachers: dict[str, Teacher]
) -> Acoustics:
    """Try the stream balances on the held-back voices, and then learn from those voices too."""
    judges = replace(passes, voices=held or passes.voices, curve=[])
    rung = Rung(acoustics.tree, acoustics.streams)
    if held:
        log.info("Adding the held-back speech to the models")
        label_newcomers(judges, rung, acoustics.self_loops)
    line_search = measure_shares(judges, acoustics)
    if held:
        everyone = replace(passes, voices=[*passes.voices, *held])
        twice = replace(passes, voices=[*everyone.voices, *held])  # they have catching up to do
        networks = {
            name: teachers[name].teach(twice, n, 1 - _FIRST_SHARE, _LATER_RATE)
            for name, n in acoustics.networks.items()
        }
        refined = refine(everyone, take_in(everyone, rung))
        acoustics = replace(refined, networks=networks, curve=acoustics.curve)
    return replace(acoustics, statistics=replace(acoustics.statistics, line_search=line_search))
