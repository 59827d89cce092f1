"""Recognize recordings into ELAN files, for people to correct."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from aar.config import DEFAULT_MODEL
from aar.corpus.annotations.intervals import fold
from aar.corpus.elan_draft import ElanDraft
from aar.errors import AarError
from aar.files.audio import Source, as_source
from aar.files.text import PathName, check_new, write_new
from aar.model.model import Model
from aar.progress import log
from aar.recognition.recognizer import Recognizer
from aar.transcript import Transcript


class _Job(NamedTuple):
    audio: Path
    output: Path | None
    base: Path | None  # the ELAN file that it starts from
    saved: int | None  # when the output was last saved
    draft: ElanDraft


def draft(
    audio: PathName,
    output: PathName,
    model: PathName | Model | Recognizer = DEFAULT_MODEL,
    *,
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    speaker_count: int | None = None,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Write the ELAN file `output`, with each recognized sentence marked as a draft.

    It starts from `output` if that exists, or else from the ELAN file beside the audio. Of such a
    file, only empty segments and untouched drafts change. `options` are those of `Recognizer`.
    """
    check_new(Path(output), overwrite, [audio])
    recognizer = model if isinstance(model, Recognizer) else Recognizer(model, **options)
    files = [(Path(audio), Path(output))]
    (result,) = draft_all(recognizer, files, tier, channel, speaker_count)
    if isinstance(result, AarError):
        raise result
    write_new(Path(output), [result.encode()], overwrite)


def draft_all(
    recognizer: Recognizer,
    files: Sequence[tuple[Path, Path | None]],
    tier: str | Sequence[str],
    channel: int | None,
    speaker_count: int | None,
) -> Iterator[str | AarError]:
    """For each recording and its output, in order, the ELAN file's text or the error."""
    folders = {audio.parent for audio, _ in files}
    beside = {(f, fold(path.stem)): path for f in folders for path in f.glob("*.[eE][aA][fF]")}
    jobs = [
        _prepare(audio, output, beside.get((audio.parent, fold(audio.stem))), tier, channel)
        for audio, output in files
    ]
    sources, speakers = list[Source](), list[str]()
    for number, job in enumerate(jobs):
        if isinstance(job, AarError):
            continue
        if job.draft.segments is None:
            sources.append(as_source(job.audio, None, channel))
            speakers.append("")
        for segment in job.draft.segments or []:
            sources.append(segment.audio)
            speakers.append(f"{number} {segment.tier.get('TIER_ID')}")
    results = recognizer.recognize_all(sources, speakers=speakers, speaker_count=speaker_count)
    for job in jobs:
        yield job if isinstance(job, AarError) else _finish(job, results)


def _prepare(
    audio: Path,
    output: Path | None,
    beside: Path | None,
    tier: str | Sequence[str],
    channel: int | None,
) -> _Job | AarError:
    base = output if output and output.is_file() else beside
    try:
        return _Job(audio, output, base, _saved(output), ElanDraft(audio, base, tier, channel))
    except AarError as error:
        return error


def _finish(job: _Job, results: Iterator[Transcript | AarError]) -> str | AarError:
    segments = job.draft.segments
    if segments is None:
        if isinstance(result := next(results), AarError):
            return result
        job.draft.add_transcript(result)
    else:
        found = list(islice(results, len(segments)))
        for fault in (result for result in found if isinstance(result, AarError)):
            log.warning("%s (that segment stays as it is)", fault)
        transcripts = [result if isinstance(result, Transcript) else None for result in found]
        job.draft.fill(transcripts)
        filled = sum(bool(transcript and transcript.words) for transcript in transcripts)
        log.info("%s: drafted %d of its %d open segments", job.base, filled, len(segments))
    if _saved(job.output) != job.saved:
        return AarError(f"{job.output}: it was saved meanwhile, and is left alone; run this again")
    return job.draft.to_text((job.output or job.audio).parent)


def _saved(path: Path | None) -> int | None:
    return path.stat().st_mtime_ns if path and path.is_file() else None
