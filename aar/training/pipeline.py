"""Train a model from a corpus: the stages in order."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
from threadpoolctl import threadpool_limits

from aar.acoustic.topology import Topology
from aar.config import DEFAULT_PRESET, Config, Overrides, load_config, override
from aar.corpus.corpus import Corpora, corpus_name, corpus_paths
from aar.encoders.base import EncoderIdentity
from aar.encoders.cache import forget_unused
from aar.errors import AarError
from aar.files.text import PathName, read_lines
from aar.model.model import Acoustics, HeldOut, Model, make_front_end
from aar.model.storage import check_destination, save_model
from aar.progress import log
from aar.signal.features import CepstralExtractor
from aar.streams import NNET_STREAMS, STREAMS, added_streams
from aar.training import messages, texts
from aar.training.augmentation import add_degraded_copies
from aar.training.baum_welch import baum_welch
from aar.training.bulletins.bootstrap import LONG_SECONDS, cut_bulletins
from aar.training.checkpoints import Workspace, open_workspace
from aar.training.cleanup import clean_up
from aar.training.dataset import TrainingSet
from aar.training.encoder_alignment import align_on_encoder
from aar.training.features import extract_features
from aar.training.gmm import (
    align_fmllr,
    continue_training,
    mono_sample,
    tie_states,
    train_lda_mllt,
    train_mono,
    train_sat,
    train_tri,
)
from aar.training.holdout import hold_out
from aar.training.left_out import LeftOut, report_left_out
from aar.training.lm import train_lm
from aar.training.nnet import train_nnets
from aar.training.rounds import (
    read_test,
    replaced_model,
    report_to_correct,
    with_comparison,
    without_test,
)
from aar.training.run import TrainingRun
from aar.training.stream_weights import line_search
from aar.training.tuning import tune_presets
from aar.training.validate import Check, check
from aar.workers import Workers

_FIRST_SHARE = 0.75  # of a network's epochs come before tuning; the rest add the held-out speech
_LATER_RATE = 0.4


def train(
    corpus: Corpora,
    output: PathName | None = None,
    *,
    language: str | None = None,
    text: PathName | None = None,
    pronunciations: PathName | None = None,
    test: PathName | None = None,
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    preset: str = DEFAULT_PRESET,
    scorer: str | None = None,
    config: Overrides = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Model:
    """Train a recognizer from recordings and their transcripts, and save it in `output`.

    `corpus` may be a list of several. `language` is a code or a YAML file of rules; without it the
    script chooses. `text` is more text for the language model, and `pronunciations` a list that
    overrides the rules. `scorer` is the one that the weights are tuned for, and that the model
    then uses. `tier` names the annotation tiers to use, and `channel` the audio channel, from 1.
    The model's `summary` has its WER on the corpus `test`, and those of any model that it replaces.
    """
    began, folder = time.monotonic(), None if output is None else Path(output)
    chosen = {"search": {"scorer": scorer}} if scorer else None
    settings = override(load_config(config, preset), chosen)
    for stream in added_streams(preset):
        if not stream.is_on(settings.weights):
            raise AarError(
                f"the {preset} preset is its {stream.name}, but `weights.{stream.weight}` is 0; "
                f"remove that key, or choose the {DEFAULT_PRESET} preset"
            )
    if folder:
        check_destination(folder, overwrite)
    workers = Workers.start(jobs, scheduler)
    paths, name = corpus_paths(corpus), corpus_name(corpus)
    tested = read_test(test, tier, channel) if test else None
    checked = check(
        list(map(os.path.abspath, paths)) if scheduler else paths,  # workers are in other folders
        language=language,
        pronunciations=pronunciations,
        tier=tier,
        channel=channel,
        config=msgspec.to_builtins(settings),
        jobs=jobs,
    )
    checked = without_test(checked, tested) if tested else checked
    messages.announce(checked, name)
    old = replaced_model(folder)
    earlier = old.held_out if old and _holds_back_alike(old.config, settings) else HeldOut()
    syllabifier, rules = checked.syllabifier, checked.syllabifier.rules
    lexicon = texts.training_lexicon([item.words for item in checked.recordings], syllabifier)
    lines = read_lines(Path(text)) if text else []
    extra = texts.to_sentences(lines, rules, text) if text else []
    texts.check_script(extra, syllabifier, text)
    conventions = texts.conventions_of(checked.recordings, lines, rules)
    del lines
    sections = [s.input for s in NNET_STREAMS if s.encoded and s.is_on(settings.weights)]
    encoders = {name: EncoderIdentity.find(getattr(settings, name)) for name in sections}
    found = {section: {"name": e.name, "layer": e.layer} for section, e in encoders.items()}
    settings = override(settings, found)
    if encoders:
        forget_unused()
    extractor = CepstralExtractor.design(settings.features)
    front_end = make_front_end(extractor, settings, checked.recorded_rate, encoders, cached=True)

    stats = [item.utterance.audio.stat() for item in checked.recordings]
    inputs = [checked.recordings, [(s.st_size, s.st_mtime_ns) for s in stats], extra, settings]
    inputs += [rules, checked.syllabifier.pronunciations, encoders, earlier]
    # BLAS rounds differently on more threads, and the model should not depend on the cores.
    with open_workspace(folder, inputs) as work, threadpool_limits(1, "blas"):
        if folder:  # again, since another run may have finished meanwhile
            check_destination(folder, overwrite)
        topology = Topology(lexicon, settings.units)
        run = TrainingRun(name, settings, rules, front_end, topology, work.folder, workers)
        model, left_out = _run_stages(work, run, checked, extra, preset, encoders, earlier)
        model = with_comparison(replace(model, conventions=conventions), old, tested, workers.cores)
        if folder:
            save_model(model, folder, overwrite)
        report_left_out(left_out, folder, overwrite)
        report_to_correct(checked.drafts, folder, overwrite)
    messages.conclude(model, checked, time.monotonic() - began)
    return model


def _holds_back_alike(one: Config, other: Config) -> bool:
    names = ("held_back", "tuning_minutes")
    return all(getattr(one.training, name) == getattr(other.training, name) for name in names)


def _run_stages(
    work: Workspace,
    run: TrainingRun,
    checked: Check,
    extra_text: list[texts.Sentence],
    preset: str,
    encoders: dict[str, EncoderIdentity],
    earlier: HeldOut,
) -> tuple[Model, list[LeftOut]]:
    """Each stage's result is kept, so that a run that was cut short resumes after its last one."""
    stage, settings, syllabifier = work.stage, run.config, checked.syllabifier
    cut = stage(cut_bulletins, run, checked.recordings)
    extracted = stage(extract_features, run, cut.utterances)
    log.info("Pairing segments with syllables, and training the first models")
    mono = stage(train_mono, run, mono_sample(extracted.data))
    tri = stage(train_tri, run, extracted.data, mono)
    cleaned, tri = stage(clean_up, run, tri)
    split = stage(hold_out, run, extracted.data, cleaned.kept, earlier)
    extracted.data.delete_cepstra()
    lda_mllt, projections = stage(train_lda_mllt, run, split.train, tri)
    tied = stage(tie_states, run, lda_mllt)
    streams = [stream for stream in NNET_STREAMS if stream.is_on(settings.weights)]
    if aligning := [stream for stream in streams if stream.aligns]:
        tied = stage(align_on_encoder, run, tied, aligning[-1].input)
    sat = stage(train_sat, run, tied, projections)
    acoustics = stage(baum_welch, run, sat)

    held_out = split.dev + split.spare
    share = _FIRST_SHARE if held_out.batches else 1
    data = stage(add_degraded_copies, run, sat.data, acoustics) if streams else sat.data
    nnets = stage(train_nnets, run, data, acoustics, streams, share)
    sources = [texts.transcript_sentences(checked.recordings, LONG_SECONDS, run.rules), extra_text]
    lexicon, dev = run.topology.lexicon, split.dev.utterances
    lm = stage(train_lm, sources, dev, lexicon, syllabifier, settings.language_model)
    model = Model(
        preset=preset,
        config=settings,
        tuned=[],
        summary=messages.summarise(sat.data + held_out, checked, cleaned.transcripts_fit),
        rules=run.rules,
        pronunciations=[" ".join([w, *phones]) for w, phones in syllabifier.pronunciations.items()],
        mel_filters=run.front_end.extractor.mel_filters,
        feature_mean=split.mean,
        lexicon=lm.lexicon,
        ngrams=lm.for_tuning,
        acoustics=replace(acoustics, nnets=nnets),
        encoders=encoders,
        held_out=split.keys,
    )
    tuned = stage(tune_presets, model, split.dev, split.description, run.workers.cores)
    acoustics = stage(retrain_with_dev, run, data, held_out, model.acoustics)

    model = replace(model, tuned=tuned, ngrams=lm.ngrams, acoustics=acoustics)
    left_out = checked.left_out + cut.left_out + extracted.left_out + cleaned.left_out
    return model.rounded().with_preset(tuned[-1].preset), left_out  # the one with every stream


def retrain_with_dev(
    run: TrainingRun, train: TrainingSet, held_out: TrainingSet, acoustics: Acoustics
) -> Acoustics:
    """Run the line search on the held-out speech, and then learn from that speech too."""
    if held_out.batches:
        log.info("Adding the held-back speech to the models")
        held_out = align_fmllr(run, held_out, acoustics)
    if acoustics.nnets:
        held_out = add_degraded_copies(run, held_out, acoustics)
    tally = line_search(run, held_out if held_out.batches else train, acoustics)
    if held_out.batches:
        weighted = train + held_out + held_out  # the networks have seen only the rest so far
        streams = [STREAMS[name] for name in acoustics.nnets]
        nnets = train_nnets(run, weighted, acoustics, streams, 1 - _FIRST_SHARE, _LATER_RATE)
        acoustics = baum_welch(run, continue_training(run, train + held_out, acoustics))
        acoustics = replace(acoustics, nnets=nnets)
    return replace(acoustics, statistics=replace(acoustics.statistics, line_search=tally))
