"""Find a transcriber's notes, such as `[laughter]`: they take up audio, but are not words."""

import re
import unicodedata

NOTE = "<unk>"  # the lexicon's word for audio that is no known word
SENTENCE_MARKS = ("<s>", "</s>")  # notes that take up no audio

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


def split_notes(text: str) -> list[str]:
    """Speech and notes in turn, with speech first and last. Joined, they give `text`."""
    parts, start = [], 0
    for found in _NOTE.finditer(text):
        if not _is_part_of_word(found):
            parts += [text[start : found.start()], found[0]]
            start = found.end()
    return [*parts, text[start:]]


def spoken_text(text: str) -> str:
    """The text without its notes, and without the brackets around part of a word."""
    if not _NOTE.search(text):
        return text
    speech = " ".join(split_notes(text)[::2])
    return _NOTE.sub(lambda found: _unbracketed(found) or found[0], speech)


def _unbracketed(found: re.Match[str]) -> str:
    return found[0].strip(_BRACKETS) if _is_part_of_word(found) else ""


def _is_part_of_word(found: re.Match[str]) -> bool:
    """Whether brackets hold an infix or restored letters: k<um>ain, [be]cause."""
    text, inside = found.string, found[0][1:-1]
    if found[0][0] not in _BRACKETS or found[0].lower() in (NOTE, *SENTENCE_MARKS):
        return False
    beside = text[max(found.start() - 1, 0) : found.start()] + text[found.end() : found.end() + 1]
    # Chinese has no spaces to set a note apart, and an English note is no part of a Thai word.
    wide = any(unicodedata.east_asian_width(char) == "W" for char in inside)
    if wide or (inside.isascii() and any("\u0590" <= char < "\u1d00" for char in beside)):
        return False
    return (
        0 < len(inside) < _SHORTEST_GLUED
        and all(map(_is_letter, inside))
        and any(map(_is_letter, beside))
        and f"</{inside}>" not in text[found.end() : found.end() + 1000]  # <i>markup</i>
    )


def _is_letter(char: str) -> bool:
    return unicodedata.category(char)[0] in "LM"
