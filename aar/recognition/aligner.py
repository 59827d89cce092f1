"""Align a recording of any length with its text: the automatic annotation."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from aar.acoustic.topology import Topology
from aar.config import DEFAULT_MODEL, override
from aar.corpus.transcripts import read_transcript
from aar.errors import AarError
from aar.files.audio import Audio, Source, as_source, read_header
from aar.files.text import PathName
from aar.model.model import Model
from aar.model.storage import load_model
from aar.progress import log, track
from aar.recognition.listening import analyse_pieces, read_pieces
from aar.recognition.scores import Hearing
from aar.search.long_alignment import ScoreBlock, WordAlignment, align_long
from aar.search.mismatches import describe, find_mismatches, mismatched_words, with_outliers
from aar.search.word_hmms import build_word_hmms
from aar.signal.chunks import Chunk
from aar.signal.timeline import Timeline
from aar.text.written import WrittenText
from aar.transcript import TimedSyllable, TimedWord, Transcript
from aar.workers import count_cores, parallel_map

_FILLER = 0.45  # see `search.following`; lenient, since `with_outliers` then judges each word


def align(
    audio: Audio,
    text: str | os.PathLike[str] | None = None,
    model: PathName | Model = DEFAULT_MODEL,
    rate: int | None = None,
    *,
    transcript: str | None = None,
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    jobs: int | None = None,
) -> Transcript:
    """Time the words of the file `text`, or of the string `transcript`, as they are written.

    The file may be in any annotation format; `tier` names the tiers to use, and its times are not
    used. A word that is not heard gets no duration. `doubtful` lists where audio and text disagree.
    """
    if (text is None) == (transcript is None):
        raise AarError("give either a file as `text`, or a string as `transcript`")
    source, cores = as_source(audio, rate, channel), count_cores(jobs)
    seconds = read_header(source)[0]
    path = os.fspath(audio) if isinstance(audio, str | os.PathLike) else None
    written, faults = transcript or "", list[str]()
    if text is not None:
        file = Path(path) if path and os.path.isfile(path) else None
        written, faults = read_transcript(Path(text), tier, file, channel)
    for fault in faults:
        log.warning("%s", fault)
    loaded = model if isinstance(model, Model) else load_model(model)
    script = WrittenText.parse(written, loaded.rules)
    if not script.words:
        raise AarError(f"{text or 'the transcript'}: it holds no words; write what is said")
    lexicon = loaded.lexicon.for_words(script.words, loaded.syllabifier)
    if not lexicon.spoken.any():
        raise AarError(
            f"{text or 'the transcript'}: no word is in {loaded.rules.script} script; "
            "choose a --model of its language"
        )
    topology = Topology(lexicon, loaded.config.units)
    numbers = lexicon.encode(script.words)
    placements, timeline = place_words(source, numbers, topology, loaded, _FILLER, cores)
    doubts = find_mismatches(placements, timeline.speech)
    doubts = with_outliers(doubts, placements, lexicon.spoken[numbers])
    words = list(_timed_words(script, placements, mismatched_words(doubts), timeline, loaded))
    return Transcript(
        path, seconds, words, [describe(doubt, timeline.seconds, script) for doubt in doubts]
    )


def place_words(
    source: Source, words: np.ndarray, topology: Topology, model: Model, filler: float, cores: int
) -> tuple[list[WordAlignment | None], Timeline]:
    """Where each of these words of the topology's lexicon is said, in the timeline's frames."""
    models = build_word_hmms(topology, model.acoustics.tree, model.acoustics.self_loops)
    clips: list[Chunk] = []
    placements = align_long(models, words, _pieces(source, model, clips, cores), filler)
    return placements, Timeline(clips, model.front_end.step)


def _pieces(source: Source, model: Model, clips: list[Chunk], cores: int) -> Iterator[ScoreBlock]:
    """Scores for the recording, piece by piece. Each piece's clip is added to `clips`."""
    hearing = Hearing(model.configured(override(model.config, {"weights": {"encoder": 0}})))
    shares = list(hearing.mean_shares().values())

    def score(piece: tuple[float, np.ndarray]) -> list[tuple[Chunk, np.ndarray]]:
        scored = []
        for voice in analyse_pieces([piece], model):
            (heard,) = hearing.hear(voice, one_speaker=False)
            parts = [share * own.scores() for share, own in zip(shares, heard.scorers, strict=True)]
            scored.append((heard.clip, sum(parts[1:], parts[0])))
        return scored

    for scored in track(parallel_map(score, read_pieces(source, model), cores), "Aligning"):
        for clip, scores in scored:
            clips.append(clip)
            yield ScoreBlock(scores, np.bincount(clip.speech, minlength=clip.frames) > 0)


def _timed_words(
    script: WrittenText,
    placements: list[WordAlignment | None],
    doubted: set[int],
    timeline: Timeline,
    model: Model,
) -> Iterator[TimedWord]:
    """One for each written token, which may hold several words: `well-known`."""
    reached = 0.0
    for token, group in groupby(range(len(placements)), script.owners.__getitem__):
        syllables: list[TimedSyllable] = []
        places, confidence = list(group), 1.0
        for place in places:
            placement = placements[place]
            confidence = min(
                confidence, 0.5 + 0.5 * float(np.tanh(2 * placement.margin)) if placement else 0.0
            )
            syllables += (
                model.timed_syllables(script.words[place], timeline.seconds(placement.syllables))
                if placement
                else []
            )
        start, reached = (
            (syllables[0].start, syllables[-1].end) if syllables else (reached, reached)
        )
        yield TimedWord(
            script.written[token],
            start,
            reached,
            round(confidence, 3),
            syllables,
            not doubted.isdisjoint(places),
        )
