"""Run the front end over the training utterances once, and keep what it gives on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aar.errors import AarError
from aar.language.lexicon import FIRST_PHONE
from aar.progress import log, track
from aar.ragged import ranges, starts_of
from aar.signal.chunks import CEPSTRA, Chunk, Timeline, group_by_speaker
from aar.training.dataset import ExtraFraming, SpeakerBatch, TrainingSet, TrainingUtterance
from aar.training.left_out import LeftOut, refused
from aar.training.run import TrainingRun

_SLOWEST_SYLLABLE = 1.0  # seconds, on average; slower speech has words that its text lacks
LEAST_SPEECH = 5  # seconds


@dataclass(frozen=True)
class Extracted:
    data: TrainingSet
    left_out: list[LeftOut]


class _Example(NamedTuple):
    utterance: TrainingUtterance
    words: np.ndarray
    chunk: Chunk
    cepstra: list[np.ndarray]  # with the base framing, then with any extra ones
    inputs: dict[str, Path]


def extract_features(
    run: TrainingRun, utterances: Sequence[TrainingUtterance], least: float = LEAST_SPEECH
) -> Extracted:
    log.info("Segmenting and analysing %d utterances", len(utterances))
    data, faults = extract_batches(run, utterances, "all")
    for _, error in faults:
        log.warning("%s (left out)", error)
    require_speech(run, data, least)
    left_out = [refused(item.utterance, error) for item, error in faults]
    return Extracted(data.with_cmn(data.speech_mean()), left_out)


def extract_batches(
    run: TrainingRun, utterances: Sequence[TrainingUtterance], label: str
) -> tuple[TrainingSet, list[tuple[TrainingUtterance, AarError]]]:
    """The utterances whose audio can hold their text, before CMN, and the others' faults."""

    def extract(job: tuple[str, list[TrainingUtterance]]) -> tuple[list[SpeakerBatch], dict]:
        (name, group), examples, errors = job, [], {}
        for place, item in enumerate(group):
            try:
                examples.append(_extract(run, item, f"{name}-{place}"))
            except AarError as error:
                errors[place] = error
        return [_save_batch(run, name, examples)] if examples else [], errors

    jobs, batches, faults = _named_batches(utterances, label), [], []
    results = track(run.workers.map(extract, jobs), "Analysing", len(jobs))
    for (_, group), (saved, errors) in zip(jobs, results, strict=True):
        batches += saved
        faults += [(group[place], error) for place, error in errors.items()]
    return TrainingSet(batches), faults


def subset(
    run: TrainingRun, data: TrainingSet, utterances: Sequence[TrainingUtterance], label: str
) -> TrainingSet:
    """New batches of some of the utterances, before CMN. The front end is not run again."""
    places = {item: (batch, n) for batch in data.batches for n, item in enumerate(batch.utterances)}
    jobs = _named_batches(utterances, label)
    examples = ((name, [_read_back(*places[item]) for item in group]) for name, group in jobs)
    return TrainingSet([_save_batch(run, *batch) for batch in examples])


def require_speech(run: TrainingRun, data: TrainingSet, seconds: float = LEAST_SPEECH) -> None:
    if data.speech_frames * run.front_end.extractor.step < seconds:
        raise AarError(
            f"{run.corpus}: under {seconds} s of speech fits its text; "
            "add recordings, or check the text"
        )


def _extract(run: TrainingRun, item: TrainingUtterance, name: str) -> _Example:
    source, lexicon, settings = item.utterance.source, run.topology.lexicon, run.config.training
    words = lexicon.encode(item.words)
    firsts = lexicon.word_starts[words]
    syllables = lexicon.word_syllables[ranges(firsts, lexicon.word_starts[words + 1] - firsts)]
    rare = (lexicon.examples[syllables] < settings.rare_examples) & (syllables >= FIRST_PHONE)
    extra = settings.extra_analyses if rare.any() else []
    framings = {f"{CEPSTRA} {number}": framing for number, framing in enumerate(extra)}
    chunks = run.front_end.chunks([run.front_end.read_whole(source)], framings=framings)
    if not chunks:
        raise AarError(f"{source}: no speech was found in it; check the recording")
    (chunk,) = chunks
    spoken = np.count_nonzero(chunk.speech) * chunk.step
    little = chunk.frames < run.topology.sizes[syllables].sum()
    much = spoken > _SLOWEST_SYLLABLE * (len(syllables) + 3) and syllables.min() >= FIRST_PHONE
    if little or much:
        raise AarError(
            f"{source}: {spoken:.1f} s of speech is too {'little' if little else 'much'} for "
            f"{len(words)} words; check its text"
        )
    cepstra = [chunk.inputs[key] for key in (CEPSTRA, *framings)]
    return _Example(item, words, chunk.without_inputs(), cepstra, run.save_inputs(chunk, name))


def _save_batch(run: TrainingRun, name: str, examples: list[_Example]) -> SpeakerBatch:
    utterances, transcripts, chunks, by_framing, inputs = map(list, zip(*examples, strict=True))
    cepstra = np.concatenate([framings[0] for framings in by_framing])
    np.save(path := run.folder / f"{name}.npy", cepstra)
    speech_sum = cepstra[Timeline(chunks).speech].sum(axis=0, dtype=np.float64)
    extras = _save_extras(run, name, by_framing)
    return SpeakerBatch(utterances, transcripts, chunks, path, speech_sum, inputs, extras)


def _save_extras(
    run: TrainingRun, name: str, cepstra: list[list[np.ndarray]]
) -> list[ExtraFraming]:
    chunks = np.flatnonzero([len(framings) > 1 for framings in cepstra])
    if not len(chunks):
        return []
    base, extras = np.concatenate([cepstra[chunk][0] for chunk in chunks]), []
    mean, std, hop = base.mean(axis=0), base.std(axis=0), run.front_end.extractor.step_samples
    for number, (_, step_ms) in enumerate(run.config.training.extra_analyses, 1):
        parts = [cepstra[chunk][number] for chunk in chunks]
        joined = np.concatenate(parts)
        # Group delay follows the window and deltas follow the step, so match the base's scale.
        scaled = (joined - joined.mean(axis=0)) * (std / joined.std(axis=0)) + mean
        np.save(path := run.folder / f"{name}-{number}.npy", scaled)
        speed = hop(run.config.features.step_ms) / hop(step_ms)
        extras.append(ExtraFraming(path, chunks, starts_of(np.array([*map(len, parts)])), speed))
    return extras


def _read_back(batch: SpeakerBatch, number: int) -> _Example:
    places = [(batch.path, batch.timeline.starts, number)]
    for extra in batch.extras:
        if number in extra.chunks:
            places.append((extra.path, extra.starts, int(extra.chunks.searchsorted(number))))
    cepstra = [
        np.array(np.load(path, mmap_mode="r")[starts[at] : starts[at + 1]])
        for path, starts, at in places
    ]
    utterance, words = batch.utterances[number], batch.transcripts[number]
    return _Example(utterance, words, batch.chunks[number], cepstra, batch.inputs[number])


def _named_batches(
    utterances: Sequence[TrainingUtterance], label: str
) -> list[tuple[str, list[TrainingUtterance]]]:
    speakers = [item.bulletin_part or item.speaker for item in utterances]
    groups = group_by_speaker(speakers, [item.seconds for item in utterances])
    return [(f"{label}-{n}", [utterances[i] for i in group]) for n, group in enumerate(groups)]
