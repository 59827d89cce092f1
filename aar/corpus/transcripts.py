"""Read what is said in a recording, from a plain transcript or from any annotation file."""

from collections.abc import Sequence
from pathlib import Path

from aar.corpus.annotations.intervals import letters
from aar.corpus.annotations.reader import read_annotations
from aar.corpus.drafts import with_guesses_flagged
from aar.corpus.tiers.choice import choose_tiers
from aar.corpus.tiers.report import TierReport, quote_names
from aar.corpus.tiers.utterances import annotation_faults, group_intervals
from aar.errors import AarError
from aar.files.notes import without_draft_marks
from aar.files.text import MOST_LINE_CHARACTERS
from aar.progress import log


def read_transcript(
    path: Path, tiers: Sequence[str] = (), audio: Path | None = None, channel: int | None = None
) -> tuple[str, list[str]]:
    """The text, with one utterance on a line, and its faults. The tiers in use are logged.

    Given a `channel` of `audio`, speakers who have another channel are left out.
    """
    report = TierReport(tiers)
    annotations = read_annotations(path)
    if isinstance(annotations, str):
        report.check_wanted(path)
        return without_draft_marks(annotations), []
    choice = choose_tiers(with_guesses_flagged(annotations.tiers), report.wanted, audio)
    report.add(path, choice)
    report.check_wanted(path)
    faults = annotation_faults(path, annotations, choice)
    if not choice.used:
        raise AarError(faults[0])
    timed_lines: list[tuple[float, str]] = []
    for candidate in choice.used:
        if channel and not tiers and choice.channels.get(candidate, channel) != channel:
            name = quote_names([candidate.tier.name])
            faults.append(f"{path}: tier {name} is left out, as it is not on channel {channel}")
            continue
        passages = list(group_intervals(candidate.intervals))
        timed_lines += [(passage.intervals[0].start, passage.text) for passage in passages]
        # A note alone still takes up audio, and words whose times are wrong were still said.
        grouped = {interval.start for passage in passages for interval in passage.intervals}
        timed_lines += [
            (interval.start, interval.text)
            for interval in candidate.intervals
            if interval.problem or not (letters(interval.text) or max(interval.start, 0) in grouped)
        ]
    lines = [without_draft_marks(text) for _, text in sorted(timed_lines, key=lambda line: line[0])]
    if any(len(line) > MOST_LINE_CHARACTERS for line in lines):
        raise AarError(
            f"{path}: an annotation is over the limit of {MOST_LINE_CHARACTERS:,} characters; "
            "break it"
        )
    for line in report.lines():
        log.info("%s", line)
    return "\n".join(lines), report.warnings() + faults
