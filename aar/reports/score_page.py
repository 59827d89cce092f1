"""A score as a page: its intervals, the worst speakers, common confusions and every error."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from aar.evaluation.confusions import count_confusions
from aar.evaluation.edit_distance import Pair
from aar.evaluation.score import Score, ScoredUtterance
from aar.files.text import PathName, write_new
from aar.reports.page import MOST_AUDIO_SECONDS, page, percent, players, section, table

MOST_UTTERANCES = 2000  # keeps the page to a few megabytes
_ROWS = 20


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
        *_confusions(score),
        section(
            "Errors",
            f"{min(len(worst), MOST_UTTERANCES)} of the {len(worst)} utterances with errors, worst "
            "first. What was said is above, and what was recognized below. Yellow is substituted, "
            f"red deleted and blue inserted. The first {MOST_AUDIO_SECONDS // 60} minutes can be "
            "played, where there is audio.",
            *map(_article, worst[:MOST_UTTERANCES], players(u.source for u in worst), strict=False),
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


def _confusions(score: Score) -> list[Markup]:
    counted = count_confusions((u.reference, u.hypothesis) for u in score.utterances)
    parts = [_confusion_section("Confused letters", counted.letters, _letter_name)]
    if any(said != found for said, found in counted.marks):
        heading = "Confused tones and marks, on letters that are right"
        parts.append(_confusion_section(heading, counted.marks, _mark_name))
    return parts


def _confusion_section(heading: str, counts: Counter[Pair], name: Callable[[str], str]) -> Markup:
    chances = Counter[str]()
    for (said, _), count in counts.items():
        chances[said] += count
    wrong = Counter({pair: count for pair, count in counts.items() if pair[0] != pair[1]})
    rows = (
        [name(said), name(found), count, percent(count / chances[said] if said else None)]
        for (said, found), count in wrong.most_common(_ROWS)
    )
    header = ["Said", "Recognized", "Times", "Of the times it was said"]
    return section(heading, f"{wrong.total()} errors in all.", table(header, rows))


def _letter_name(letter: str) -> str:
    if letter and unicodedata.category(letter)[0] == "M":
        return _mark_name(letter)
    return {"": "(nothing)", " ": "(word break)"}.get(letter, letter)


def _mark_name(marks: str) -> str:
    return f"\N{DOTTED CIRCLE}{marks}" if marks else "(none)"
