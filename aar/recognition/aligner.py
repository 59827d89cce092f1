"""Align a recording of any length with its text: the automatic annotation."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from aar.acoustic.topology import Topology
from aar.config import DEFAULT_MODEL, Overrides
from aar.corpus.transcripts import read_transcript
from aar.decoding.long_alignment import ScoreBlock, WordAlignment, align_long
from aar.decoding.mismatches import describe, find_mismatches, mismatched_words, with_outliers
from aar.decoding.word_hmms import build_word_hmms
from aar.errors import AarError
from aar.files.audio import Audio, Source, as_source, read_header
from aar.files.text import PathName
from aar.model.model import Model
from aar.model.storage import open_model
from aar.progress import log, track
from aar.recognition.batching import windows
from aar.recognition.scores import AcousticModel, AcousticScores
from aar.recognition.sentences import sentence_spans
from aar.signal.chunks import Chunk, Timeline
from aar.signal.frontend import Block
from aar.signal.non_speech import Span
from aar.text.written import WrittenText
from aar.transcript import Sentence, TimedPhone, TimedSyllable, TimedWord, Transcript
from aar.workers import count_cores, parallel_map

_FILLER = 0.45  # see `align_long`; lenient, since `with_outliers` then judges each word


def align(
    audio: Audio,
    text: PathName | None = None,
    model: PathName | Model = DEFAULT_MODEL,
    rate: int | None = None,
    *,
    transcript: str | None = None,
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    preset: str | None = None,
    config: Overrides = None,
    jobs: int | None = None,
) -> Transcript:
    """Time the words of the file `text`, or of the string `transcript`, as they are written.

    The file may be in any annotation format; `tier` names the tiers to use, and its times are not
    used. A word that is not heard gets no duration. `doubtful` lists where audio and text disagree.
    `preset` and `config` choose the scores, as for `Recognizer`.
    """
    if (text is None) == (transcript is None):
        raise AarError("give either a file as `text`, or a string as `transcript`")
    source, cores = as_source(audio, rate, channel), count_cores(jobs)
    read_header(source)  # a slip is named before the model loads
    path = os.fspath(audio) if isinstance(audio, str | os.PathLike) else None
    content, faults = transcript or "", list[str]()
    if text is not None:
        file = Path(path) if path and os.path.isfile(path) else None
        content, faults = read_transcript(Path(text), tier, file, channel)
    for fault in faults:
        log.warning("%s", fault)
    model, name = open_model(model, preset, config), text or "the transcript"
    return replace(align_text(source, content, name, model, cores), path=path)


def align_text(source: Source, content: str, name: object, model: Model, cores: int) -> Transcript:
    """`name` is the text's, for messages."""
    written = WrittenText.parse(content, model.rules)
    if not written.words:
        raise AarError(f"{name}: it holds no words; write what is said")
    lexicon = model.lexicon.for_words(written.words, model.syllabifier)
    if not lexicon.spoken.any():
        raise AarError(
            f"{name}: no word is in {model.rules.script} script; choose a --model of its language"
        )
    topology, numbers = Topology(lexicon, model.config.units), lexicon.encode(written.words)
    aligned, timeline = align_recording(source, numbers, topology, model, _FILLER, cores)
    mismatches = find_mismatches(aligned, timeline.speech)
    mismatches = with_outliers(mismatches, aligned, lexicon.spoken[numbers])
    words = list(_timed_words(written, aligned, mismatched_words(mismatches), timeline, model))
    doubtful = [describe(mismatch, timeline.seconds, written) for mismatch in mismatches]
    seconds = read_header(source)[0]
    return Transcript(None, seconds, words, doubtful, segments=_sentences(written, words))


def _sentences(written: WrittenText, words: list[TimedWord]) -> list[Sentence]:
    """They end where the text's own lines and sentences do."""
    opens = written.breaks[written.owners.searchsorted(np.arange(len(words)))]
    pauses = [0.0, *(b.start - a.end for a, b in pairwise(words))]
    odds = np.where(opens, np.inf, np.tanh(pauses) - 1)  # if one is too long, at its longest pause
    return [Sentence(words[span]) for span in sentence_spans(words, odds)]


def align_recording(
    source: Source,
    words: np.ndarray,
    topology: Topology,
    model: Model,
    filler: float,
    cores: int,
    non_speech: list[Span] | None = None,
) -> tuple[list[WordAlignment | None], Timeline]:
    """Where each of these words of the topology's lexicon is said, in the timeline's frames."""
    hmms = build_word_hmms(topology, model.acoustics.tree, model.acoustics.self_loops)
    acoustic_model, chunks = AcousticModel(model).load(), list[Chunk]()
    front_end, weights = acoustic_model.front_end, list(acoustic_model.mean_weights().values())

    def score(window: list[Block]) -> deque[AcousticScores]:
        return deque(acoustic_model.score(front_end.chunks(window), one_speaker=False))

    def one_by_one() -> Iterator[AcousticScores]:
        grouped = windows(front_end.read(source, non_speech), read_header(source)[0])
        for scored in track(parallel_map(score, grouped, cores), "Aligning"):
            while scored:  # each chunk's scores are freed once they are used
                chunks.append(scored[0].chunk)
                yield scored.popleft()

    blocks = parallel_map(
        lambda s: ScoreBlock(s.table(weights), s.chunk.speech), one_by_one(), cores
    )
    return align_long(hmms, words, blocks, filler), Timeline(chunks)


def _timed_words(
    written: WrittenText,
    aligned: list[WordAlignment | None],
    mismatched: set[int],
    timeline: Timeline,
    model: Model,
) -> Iterator[TimedWord]:
    """One for each written token, which may hold several words: `well-known`."""
    end = 0.0
    for token, group in groupby(range(len(aligned)), written.owners.__getitem__):
        places, confidence, syllables = list(group), 1.0, list[TimedSyllable]()
        phones = list[TimedPhone]()
        for place in places:
            if word := aligned[place]:
                confidence = min(confidence, 0.5 + 0.5 * float(np.tanh(2 * word.margin)))
                times = timeline.seconds(word.syllables)
                syllables += model.timed_syllables(written.words[place], times)
                phones += model.timed_phones(written.words[place], timeline.seconds(word.phones))
            else:
                confidence = 0.0
        start, end = (syllables[0].start, syllables[-1].end) if syllables else (end, end)
        text, doubtful = written.written[token], not mismatched.isdisjoint(places)
        yield TimedWord(text, start, end, round(confidence, 3), syllables, doubtful, phones)
