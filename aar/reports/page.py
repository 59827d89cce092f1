"""One self-contained HTML page. Text is escaped unless it is `Markup` already."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import soundfile
from markupsafe import Markup

from aar.errors import AarError
from aar.files.audio import Source, read_header, read_samples

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_AUDIO_SECONDS = 1200  # keeps a page to a few megabytes
_RATE = 16_000
_PAGE = Markup("""<!DOCTYPE html>
<html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:">
<title>{title}</title>
<style>{style}</style></head>
<body><h1>{title}</h1>
{body}
</body></html>
""")
_STYLE = Markup("""
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2228; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.2rem } img { max-width: 100% } audio { height: 2rem; vertical-align: middle }
table { border-collapse: collapse } th, td { padding: .2rem .8rem; border-bottom: 1px solid #dde }
th, td { text-align: right } th:first-child, td:first-child { text-align: left }
.note { color: #566 } article { border-top: 1px solid #dde; padding: .5rem 0 }
.pair { display: inline-flex; flex-direction: column; margin: .15rem; padding: 0 .3rem;
        vertical-align: top; border-radius: .25rem }
.substituted { background: #ffe9b8 } .deleted { background: #ffd6d6 }
.inserted { background: #d6e6ff } .pair > :last-child:not(:only-child) { font-weight: 600 }
""")


def page(title: str, parts: Iterable[Markup]) -> bytes:
    text = _PAGE.format(title=title, style=_STYLE, body=Markup("\n").join(parts))
    return text.encode(errors="replace")  # a file's name may not be valid text


def section(heading: str, note: str, *parts: Markup) -> Markup:
    body = Markup("\n").join(parts)
    return Markup('<h2>{}</h2>\n<p class="note">{}</p>\n{}').format(heading, note, body)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    def row(tag: str, cells: Sequence[object]) -> Markup:
        cell = Markup('<{0} dir="auto">{1}</{0}>')
        return Markup("<tr>{}</tr>").format(Markup().join(cell.format(tag, c) for c in cells))

    lines = [row("th", header), *(row("td", cells) for cells in rows)]
    return Markup("<table>\n{}\n</table>").format(Markup("\n").join(lines))


def picture(figure: Figure, description: str) -> Markup:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return Markup('<img alt="{}" src="{}">').format(description, embed(png.getvalue(), "image/png"))


def players(sources: Iterable[Source | None]) -> Iterator[Markup]:
    """One for each, which is empty where there is no audio or no more room for it."""
    left = float(MOST_AUDIO_SECONDS)
    for source in sources:
        try:
            if source is None or (seconds := read_header(source)[0]) > left:
                yield Markup()
                continue
            samples = read_samples(source, _RATE)
        except AarError:  # it was named when it was first read
            yield Markup()
            continue
        left -= seconds
        soundfile.write(data := io.BytesIO(), samples.clip(-1, 1), _RATE, format="MP3")
        tag = Markup('<audio controls preload="none" src="{}"></audio>')
        yield tag.format(embed(data.getvalue(), "audio/mpeg"))


def embed(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def percent(rate: float | None) -> str:
    return "–" if rate is None else f"{rate:.1%}"
