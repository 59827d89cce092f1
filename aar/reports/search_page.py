"""A search's hits as a page that plays each one."""

from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from markupsafe import Markup

from aar.errors import AarError
from aar.files.audio import Excerpt, read_header
from aar.files.text import PathName, write_new
from aar.keywords.search import Found, Hit
from aar.reports.page import MOST_AUDIO_SECONDS, page, players, section, table

MOST_ROWS = 1000  # for one query
_AROUND = 1.0  # seconds played before and after a hit


def search_report(found: Found, path: PathName, *, overwrite: bool = False) -> None:
    """Write the page. It holds some of the audio, so share it as you would the recordings."""
    by_query: dict[str, list[Hit]] = {query: [] for query in found.queries}
    for hit in found.hits:
        by_query[hit.query].append(hit)
    by_rank = zip_longest(*(hits[:MOST_ROWS] for hits in by_query.values()))
    shown = [hit for hits in by_rank for hit in hits if hit]  # so each query's best get audio
    player = dict(zip(shown, players(_clip(hit, found.channel) for hit in shown), strict=True))
    about = (
        f"Each clip has {_AROUND:g} s before and after the hit. A score of 1 is a sure and exact "
        f"match. The page holds up to {MOST_AUDIO_SECONDS // 60} minutes of audio, best hits first."
    )
    parts = [Markup('<p class="note">{}</p>').format(about)]
    for query, hits in by_query.items():
        rows = ([h.path, _clock(h.start), f"{h.score:.2f}", player[h]] for h in hits[:MOST_ROWS])
        note = f"The best {min(len(hits), MOST_ROWS)} of {len(hits)} hits."
        listing = table(["Recording", "At", "Score", "Listen"], rows)
        parts.append(section(query, note, listing) if hits else section(query, "No hits."))
    write_new(Path(path), [page("Search results", parts)], overwrite)


def _clip(hit: Hit, channel: int | None) -> Excerpt | None:
    path, start = Path(hit.path), max(hit.start - _AROUND, 0)
    with suppress(AarError):  # the recording has gone since the search
        return Excerpt(path, start, min(hit.end + _AROUND, read_header(path)[0]), channel)
    return None


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
