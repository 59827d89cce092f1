"""A long transcript: its words as the user wrote them, and where its sentences end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aar.text.normalise import normalise
from aar.text.notes import NOTE, SENTENCE_MARKS, split_notes
from aar.text.rules import Rules

_SENTENCE_END = re.compile(r"[.!?…।॥።፧։؟۔][\"'”’»)\]]*$")
_TOKEN = re.compile(r"[^\s፡]+፡*|\n")  # Ethiopic may part its words with ፡ alone


@dataclass(frozen=True)
class Script:
    words: list[str]  # normalised, with NOTE for each note
    written: list[str]  # the user's tokens, with their punctuation
    owners: np.ndarray  # (words,) the token that each word comes from
    breaks: np.ndarray  # (words + 1,) whether a line or sentence ends before each word

    @classmethod
    def parse(cls, text: str, rules: Rules | None = None) -> "Script":
        words, written, owners, breaks = list[str](), list[str](), list[int](), [True]
        opening = ""  # punctuation that stands before the first word
        for token, own in _tokens(re.sub(r"\r\n?", "\n", text), rules):
            if own:
                own[-1] = own[-1].rstrip("'") if _closes_quote(token, written) else own[-1]
                words += own
                owners += [len(written)] * len(own)
                breaks += [False] * len(own)
                written.append(opening + token)
                opening = ""
            elif token != "\n" and written:
                written[-1] += " " + token
            elif token != "\n":
                opening += token + " "
            breaks[-1] |= token == "\n" or bool(_SENTENCE_END.search(token))
        breaks[-1] = True
        return cls(words, written, np.array(owners, np.int64), np.array(breaks))

    def sentences(self, first: int = 0, last: int | None = None) -> list[list[str]]:
        """Words first:last, cut at the breaks."""
        last = len(self.words) if last is None else last
        cuts = sorted({first, last, *(first + np.flatnonzero(self.breaks[first:last])).tolist()})
        return [self.words[a:b] for a, b in pairwise(cuts)]

    def quote(self, first: int, last: int) -> str:
        """Words first:last, as written."""
        return (
            " ".join(self.written[self.owners[first] : self.owners[last - 1] + 1])
            if first < last
            else ""
        )


def _tokens(text: str, rules: Rules | None) -> Iterator[tuple[str, list[str]]]:
    """Each written token or line end, and its words."""
    for place, part in enumerate(split_notes(text)):
        if place % 2:
            yield part, [] if part.lower() in SENTENCE_MARKS else [NOTE]
        else:
            yield from ((token, normalise(token, rules)) for token in _TOKEN.findall(part))


def _closes_quote(token: str, written: list[str]) -> bool:
    return token.rstrip(".,!?;:")[-1:] in ("'", "’") and any(
        w[0] in "'‘" for w in [*written[-60:], token]
    )
