"""A score as a page: its intervals, the worst speakers, common confusions and every error."""

import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import soundfile
from markupsafe import Markup

from aar.errors import AarError
from aar.evaluation.score import Score, ScoredUtterance
from aar.files.audio import read_header, read_samples
from aar.files.text import PathName, write_new
from aar.reports.page import embed, page, percent, section, table

MOST_AUDIO_SECONDS, MOST_UTTERANCES = 1200, 2000  # keep the page to a few megabytes
_ROWS = 20
_RATE = 16_000


def score_report(score: Score, path: PathName, *, overwrite: bool = False) -> None:
    """Write the page. It holds the text and some of the audio, so share it as you would those."""
    worst = [u for u in score.utterances if u.word_edits.errors]
    worst.sort(key=lambda u: -u.word_edits.errors)
    confusions = Counter(pair for u in worst for pair in u.pairs if pair[0] != pair[1])
    speakers = sorted(score.speakers.items(), key=lambda item: -(item[1].wer or 0))
    header = ["", "Words", "WER", "95% interval", "Substituted", "Deleted", "Inserted", "CER"]
    note = f"{len(score.utterances)} utterances; intervals come from resampling them."
    if score.unseen_rate is not None:
        note += f" The model cannot give {percent(score.unseen_rate)} of the words."
    parts = [section("Totals", note, table(header, [_row("All", score)]))]
    if speakers:
        rows = (_row(*speaker) for speaker in speakers[:_ROWS])
        parts.append(section("Worst speakers", f"Of {len(speakers)}.", table(header, rows)))
    common = (
        [a or "(nothing)", b or "(nothing)", n] for (a, b), n in confusions.most_common(_ROWS)
    )
    parts += [
        section("Common confusions", "", table(["Said", "Recognized", "Times"], common)),
        section(
            "Errors",
            f"{min(len(worst), MOST_UTTERANCES)} of the {len(worst)} utterances with errors, worst "
            "first. What was said is above, and what was recognized below. Yellow is substituted, "
            f"red deleted and blue inserted. The first {MOST_AUDIO_SECONDS // 60} minutes can be "
            "played, where there is audio.",
            *map(_article, worst[:MOST_UTTERANCES], _players(worst), strict=False),
        ),
    ]
    write_new(Path(path), [page("Recognition errors", parts)], overwrite)


def _row(name: str, score: Score) -> list[object]:
    interval = " to ".join(map(percent, score.wer_interval or ()))
    counts = (score.substitutions, score.deletions, score.insertions)
    return [name, score.words, percent(score.wer), interval, *counts, percent(score.cer)]


def _article(utterance: ScoredUtterance, player: Markup) -> Markup:
    def shown(ref: str, hyp: str) -> Markup:
        if ref == hyp:
            return Markup('<span class="pair"><span>{}</span></span>').format(ref)
        kind = "substituted" if ref and hyp else "deleted" if ref else "inserted"
        both = Markup('<span class="pair {}"><span>{}</span><span>{}</span></span>')
        return both.format(kind, ref or "–", hyp or "–")

    words = Markup().join(shown(*pair) for pair in utterance.pairs)
    article = Markup('<article>{} <span class="note">{}</span><div dir="auto">{}</div></article>')
    return article.format(player, utterance.path, words)


def _players(utterances: list[ScoredUtterance]) -> Iterator[Markup]:
    left = float(MOST_AUDIO_SECONDS)
    for source in (utterance.source for utterance in utterances):
        try:
            if source is None or (seconds := read_header(source)[0]) > left:
                yield Markup()
                continue
            samples = read_samples(source, _RATE)
        except AarError:  # scoring has named it
            yield Markup()
            continue
        left -= seconds
        soundfile.write(data := io.BytesIO(), samples.clip(-1, 1), _RATE, format="MP3")
        tag = Markup('<audio controls preload="none" src="{}"></audio>')
        yield tag.format(embed(data.getvalue(), "audio/mpeg"))
