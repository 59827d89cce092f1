"""Write transcripts and segments in the formats that other programs open."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from aar.files.names import as_id
from aar.files.notes import as_draft
from aar.files.subtitles import srt, vtt
from aar.progress import CONTROL_CHARACTER
from aar.transcript import Doubtful, Segment, Transcript

CONFIDENCE_TIER = "confidences"  # only a recognizer's TextGrid has it
_Label = tuple[float, float, str]  # start, end and text


def _text(transcript: Transcript) -> str:
    return transcript.text + "\n"


def named_text(transcript: Transcript) -> str:
    """A row of the path and the text, for a list of several recordings."""
    return f"{inert_cell(transcript.path or '')}\t{_words_cell(transcript.text)}\n"


def _word_labels(transcript: Transcript) -> str:
    return _labels([(word.start, word.end, word.word) for word in transcript.words])


def _labels(labels: list[_Label]) -> str:
    """Audacity's label format: start, end and text, parted by tabs."""
    return "".join(f"{start:.3f}\t{end:.3f}\t{_words_cell(text)}\n" for start, end, text in labels)


def _json(transcript: Transcript) -> str:
    words = [{k: v for k, v in asdict(word).items() if v is not None} for word in transcript.words]
    content: dict[str, object] = {"path": transcript.path, "text": transcript.text, "words": words}
    content["segments"] = [
        {"start": s.start, "end": s.end, "speaker": s.speaker, "text": s.text}
        for s in transcript.segments
    ]
    content["turns"] = [asdict(turn) for turn in transcript.turns]
    if transcript.doubtful is not None:
        content["doubtful"] = [asdict(doubt) for doubt in transcript.doubtful]
    if transcript.alternatives is not None:
        content["alternatives"] = [asdict(other) for other in transcript.alternatives]
    return json_line(content)


def _nbest(transcript: Transcript) -> str:
    return "".join(
        f"{rank}\t{other.score:.3f}\t{_words_cell(other.text)}\n"
        for rank, other in enumerate(transcript.alternatives or [], 1)
    )


def _slf(transcript: Transcript) -> str:
    """HTK's Standard Lattice Format, with the words on the links."""
    lattice = transcript.lattice
    assert lattice
    lines = [
        "VERSION=1.0",
        f"UTTERANCE={_htk_string(_short_name(transcript))}",
        f"lmscale={lattice.language_weight:g}",
        f"wdpenalty={-lattice.word_penalty or 0:g}",
        "start=0",
        f"end={len(lattice.times) - 1}",
        f"N={len(lattice.times)}\tL={len(lattice.arcs)}",
        *(f"I={node}\tt={time:.2f}" for node, time in enumerate(lattice.times)),
        *(
            f"J={number}\tS={arc.source}\tE={arc.target}\tW={_htk_string(arc.word or '!NULL')}"
            f"\ta={arc.acoustic:.3f}\tl={arc.language:.4f}\tp={arc.posterior:.4g}"
            for number, arc in enumerate(lattice.arcs)
        ),
    ]
    return "\n".join(lines) + "\n"


def _htk_string(text: str) -> str:
    return re.sub(r"""^['"]|\\""", r"\\\g<0>", text)


def _short_name(transcript: Transcript) -> str:
    return transcript.id or as_id(Path(transcript.path or "audio").stem)


def json_line(content: object) -> str:
    return json.dumps(content, ensure_ascii=False) + "\n"


def _ctm(transcript: Transcript) -> str:
    name = _short_name(transcript)
    return "".join(
        f"{name} 1 {w.start:.3f} {w.end - w.start:.3f} "
        f"{''.join(w.word.split())} {w.confidence:.3f}\n"
        for w in transcript.words
    )


def _rttm(transcript: Transcript) -> str:
    """NIST's Rich Transcription Time Marked format."""
    name = _short_name(transcript)
    return "".join(
        f"SPEAKER {name} 1 {turn.start:.3f} {turn.end - turn.start:.3f} "
        f"<NA> <NA> {as_id(turn.speaker)} <NA> <NA>\n"
        for turn in transcript.turns
    )


def _transcript_textgrid(transcript: Transcript) -> str:
    words = transcript.words
    tiers = {
        "words": [(word.start, word.end, word.word) for word in words],
        "syllables": [(s.start, s.end, s.syllable) for word in words for s in word.syllables],
    }
    if transcript.doubtful is not None:
        tiers["doubtful"] = []
        for doubt in transcript.doubtful:  # a tier's intervals need a length, and must not overlap
            start, end, text = doubt.start, doubt.end, f"{doubt.reason} {doubt.text}".strip()
            while tiers["doubtful"] and start < tiers["doubtful"][-1][1]:
                first, last, earlier = tiers["doubtful"].pop()
                start, end, text = min(first, start), max(last, end), f"{earlier}; {text}"
            tiers["doubtful"].append((start, max(end, round(start + 0.01, 3)), text))
        tiers["sentences"] = [(s.start, s.end, s.text) for s in transcript.segments]
        tiers["phones"] = [(p.start, p.end, p.phone) for word in words for p in word.phones or []]
    else:
        tiers["speakers"] = [(turn.start, turn.end, turn.speaker) for turn in transcript.turns]
        tiers["sentences"] = [(s.start, s.end, as_draft(s.text)) for s in transcript.segments]
        tiers[CONFIDENCE_TIER] = [(w.start, w.end, f"{w.confidence:.2f}") for w in words]
    return _textgrid(tiers, transcript.seconds)


def _textgrid(tiers: dict[str, list[_Label]], seconds: float) -> str:
    """Praat's long text form, in which a tier's intervals cover the whole recording."""
    seconds = max([seconds, 0.001, *(tier[-1][1] for tier in tiers.values() if tier)])
    extent = ["xmin = 0", f"xmax = {seconds}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, labels) in enumerate(tiers.items(), 1):
        intervals, reached = [], 0.0
        for start, end, text in [*labels, (seconds, seconds, "")]:
            intervals += [(reached, start, ""), (start, end, text.replace('"', '""'))]
            reached = end
        intervals = [(start, end, text) for start, end, text in intervals if start < end]
        lines += _indented(1, f"item [{number}]:")
        lines += _indented(2, 'class = "IntervalTier"', f'name = "{name}"', *extent)
        lines += _indented(2, f"intervals: size = {len(intervals)}")
        for place, (start, end, text) in enumerate(intervals, 1):
            lines += _indented(2, f"intervals [{place}]:")
            lines += _indented(3, f"xmin = {start}", f"xmax = {end}", f'text = "{text}"')
    return "\n".join(lines) + "\n"


def _indented(depth: int, *lines: str) -> list[str]:
    return ["    " * depth + line for line in lines]


_WRITERS: dict[str, Callable[[Transcript], str]] = {
    "txt": _text,
    "json": _json,
    "srt": srt,
    "vtt": vtt,
    "ctm": _ctm,
    "textgrid": _transcript_textgrid,
}
ALIGNMENT_WRITERS = _WRITERS | {"txt": _word_labels}
RECOGNITION_WRITERS = _WRITERS | {"nbest": _nbest, "slf": _slf, "rttm": _rttm}
SEGMENT_FORMATS = ("txt", "json", "textgrid")


def suffix_of(form: str) -> str:
    return ".TextGrid" if form == "textgrid" else f".{form}"


def write_segments(segments: Sequence[Segment], form: str, path: str, seconds: float) -> str:
    if form == "json":
        return json_line({"path": path, "segments": [asdict(segment) for segment in segments]})
    intervals = [(s.start, s.end, str(number)) for number, s in enumerate(segments, 1)]
    if form == "textgrid":
        return _textgrid({"segments": intervals}, seconds)
    return _labels(intervals)


def inert_cell(text: str) -> str:
    """Text that stays in one cell of a TSV, and that a spreadsheet does not run as a formula."""
    return re.sub(r'^(?=\s*[=+\-@"])', "'", _one_line(text))


def _words_cell(text: str) -> str:
    """Words in a table that other programs read too: `-ka` stays, and only a formula is marked."""
    is_formula = re.match(r'["\s]*(=|[+\-@](\d|.*[(|=+*]))', _one_line(text))
    return inert_cell(text) if is_formula else _one_line(text)


def _one_line(text: str) -> str:
    return re.sub(f"{CONTROL_CHARACTER}+", " ", text)


def doubts_table(doubts: Sequence[tuple[str, Doubtful]]) -> str:
    """A TSV of each recording's doubtful intervals, safe to open in a spreadsheet."""
    rows = [
        f"{inert_cell(name)}\t{d.start:.2f}\t{d.end:.2f}\t"
        f"{inert_cell(d.reason)}\t{inert_cell(d.text)}\n"
        for name, d in doubts
    ]
    return "".join(["path\tstart\tend\treason\ttext\n", *rows])
