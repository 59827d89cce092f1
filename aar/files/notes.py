"""Find a transcriber's notes, such as `[laughter]`: they take up audio, but are not words."""

import re
import unicodedata

NOTE = "<unk>"  # the lexicon's word for audio that is no known word
SENTENCE_BOUNDARIES = ("<s>", "</s>")  # notes that take up no audio
DRAFT_MARK = "[draft]"  # before a recognized sentence, until a person accepts it

_DRAFT = re.compile(r"\[draft\]|^\s*(draft\]|\[draft\s)", re.IGNORECASE)  # or what is left of it
_SHORTEST_GLUED = 5  # letters in a note that touches a word; fewer are an affix, as in go[ing]
_BRACKETS = "[]<>{}"
_NOTE = re.compile(
    r"""
      \[\[? [^\[\]\n]{0,300} \]\]?
    | \{\{? [^{}\n]{0,300} \}\}?
    | <(?<!<<) [^<>\s] (?: [^<>\n]{0,300} [^<>\s] )? >  # not a < b, nor <<quotes>>
    | ［ [^［］\n]{0,300} ］ | 【 [^【】\n]{0,300} 】
    | ＜ [^＜＞\n]{0,300} ＞ | ｛ [^｛｝\n]{0,300} ｝
    | \(\( [^()\n]{0,300} \)\)  # LDC's unclear speech
    | \+\+ [^+\s]{1,300} \+\+  # Sphinx's fillers
    | &= \w+  # CHAT's events
    | !(?<!\S!) (?i: sil | silence | noise | enter | exit | null | sent_start | sent_end ) (?!\w)
    """,
    re.VERBOSE,
)


def is_note(token: str) -> bool:
    return bool(_NOTE.fullmatch(token))


def as_draft(text: str) -> str:
    return f"{DRAFT_MARK} {text}"


def is_draft(text: str) -> bool:
    return bool(_DRAFT.search(text))


def without_draft_marks(text: str) -> str:
    return _DRAFT.sub("", text).strip()


def split_notes(text: str) -> list[str]:
    """Speech and notes in turn, with speech first and last. Joined, they give `text`."""
    parts, start = [], 0
    for note in _NOTE.finditer(text):
        if not _is_part_of_word(note):
            parts += [text[start : note.start()], note[0]]
            start = note.end()
    return [*parts, text[start:]]


def spoken_text(text: str) -> str:
    """The text without its notes, and without the brackets around part of a word."""
    if not _NOTE.search(text):
        return text
    speech = " ".join(split_notes(text)[::2])
    return _NOTE.sub(_unbracketed, speech)


def _unbracketed(note: re.Match[str]) -> str:
    return note[0].strip(_BRACKETS) if _is_part_of_word(note) else note[0]


def _is_part_of_word(note: re.Match[str]) -> bool:
    """Whether brackets hold an infix or restored letters: k<um>ain, [be]cause."""
    text = note.string
    inside = note[0][1:-1]
    if note[0][0] not in _BRACKETS or note[0].lower() in (NOTE, *SENTENCE_BOUNDARIES):
        return False
    beside = text[max(note.start() - 1, 0) : note.start()] + text[note.end() : note.end() + 1]
    # Chinese has no spaces to set a note apart, and an English note is no part of a Thai word.
    wide = any(unicodedata.east_asian_width(char) == "W" for char in inside)
    if wide or (inside.isascii() and any("\u0590" <= char < "\u1d00" for char in beside)):
        return False
    return (
        0 < len(inside) < _SHORTEST_GLUED
        and all(map(_is_letter, inside))
        and any(map(_is_letter, beside))
        and f"</{inside}>" not in text[note.end() : note.end() + 1000]  # <i>markup</i>
    )


def _is_letter(char: str) -> bool:
    return unicodedata.category(char)[0] in "LM"
