"""Align a whole corpus, and write a file for each recording."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from aar.config import DEFAULT_MODEL, Overrides
from aar.corpus.corpus import Corpora, announced, read_corpus
from aar.corpus.utterance import Utterance
from aar.errors import AarError
from aar.files.audio import read_header
from aar.files.names import output_paths
from aar.files.text import PathName, check_new, write_new
from aar.files.writers import ALIGNMENT_WRITERS, suffix_of
from aar.model.model import Model
from aar.model.storage import open_model
from aar.progress import log, track
from aar.recognition.aligner import align_text
from aar.recognition.scores import AcousticModel
from aar.transcript import Transcript, join_alignments
from aar.workers import count_cores, parallel_map


def align_corpus(
    corpus: Corpora,
    output: PathName,
    model: PathName | Model = DEFAULT_MODEL,
    *,
    format: str = "textgrid",
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    preset: str | None = None,
    config: Overrides = None,
    jobs: int | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Align each recording as `align` does, into the folder `output`. Returns the faults.

    An utterance that has times is aligned within them. A fault stops no other recording.
    """
    if format not in ALIGNMENT_WRITERS:
        raise AarError(f"there is no format `{format}`; choose from {', '.join(ALIGNMENT_WRITERS)}")
    listed, cores = announced(read_corpus(corpus, tiers=tier, channel=channel)), count_cores(jobs)
    model, faults = open_model(model, preset, config), list(listed.faults)
    AcousticModel(model).load()  # a missing encoder is named once

    def fail(error: AarError) -> None:
        log.error("%s", error)
        faults.append(str(error))

    files = _by_file(listed.utterances)
    targets = output_paths(files, Path(output), suffix_of(format))
    for name, target in targets.items():
        try:
            beside = Path(name).with_suffix(target.suffix)  # it may be the transcript
            check_new(target, overwrite, [beside])
        except AarError as error:
            fail(error)
            del files[name]
    utterances = [utterance for own in files.values() for utterance in own]

    def align(utterance: Utterance) -> Transcript | AarError:
        try:
            spare = max(cores // len(utterances), 1)
            aligned = align_text(utterance.source, utterance.text, utterance.source, model, spare)
        except AarError as error:
            return error
        return aligned.shifted(utterance.limits[0])

    results = iter(track(parallel_map(align, utterances, cores), "Aligning", len(utterances)))
    for name, own in files.items():
        parts, audio = list(islice(results, len(own))), own[0].audio
        for fault in (part for part in parts if isinstance(part, AarError)):
            fail(fault)
        try:
            if aligned := [part for part in parts if isinstance(part, Transcript)]:
                whole = join_alignments(aligned, str(audio), read_header(audio)[0])
                text = ALIGNMENT_WRITERS[format](whole)
                write_new(targets[name], [text.encode(errors="surrogateescape")], overwrite)
        except AarError as error:
            fail(error)
    return faults


def _by_file(utterances: list[Utterance]) -> dict[str, list[Utterance]]:
    """A recording's, in time order. A tier holds no overlap, so such speech goes to NAME.2."""
    files: dict[str, list[Utterance]] = {}
    for utterance in sorted(utterances, key=lambda u: (u.audio, u.limits)):
        name, number = str(utterance.audio), 1
        while name in files and files[name][-1].limits[1] > utterance.limits[0]:
            number += 1
            name = str(utterance.audio.with_stem(f"{utterance.audio.stem}.{number}"))
        files.setdefault(name, []).append(utterance)
    return files
