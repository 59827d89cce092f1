"""A long transcript: its words as the user wrote them, and where its sentences end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from aar.files.notes import NOTE, SENTENCE_BOUNDARIES, split_notes, spoken_text
from aar.text.g2p_rules import Rules
from aar.text.normalise import Normaliser, normaliser

_SENTENCE_END = re.compile(r"([.!?…।॥።፧։؟۔။។᱾།。！？]|::|፡፡)[\"'”’»)\]]*$")
TOKEN = re.compile(r"[^\s፡]+፡*|\n")  # Ethiopic may part its words with ፡ alone


@dataclass(frozen=True)
class WrittenText:
    words: list[str]  # normalised, with NOTE for each note
    written: list[str]  # the user's tokens, with their punctuation
    owners: np.ndarray  # (words,) the token that each word comes from
    breaks: np.ndarray  # (words + 1,) whether a line or sentence ends before each word

    @classmethod
    def parse(cls, text: str, rules: Rules | None = None) -> WrittenText:
        tokeniser = normaliser(rules)
        tokens = list(_tokens(re.sub(r"\r\n?", "\n", text), tokeniser))
        unquoted = iter(tokeniser.unquote([word for _, quoted in tokens for word in quoted]))
        words, written, owners = list[str](), list[str](), list[int]()
        breaks = [True]
        opening = ""  # punctuation that stands before the first word
        for token, quoted in tokens:
            token_words = [word for word in islice(unquoted, len(quoted)) if word]
            if token_words:
                words += token_words
                owners += [len(written)] * len(token_words)
                breaks += [False] * len(token_words)
                written.append(opening + token)
                opening = ""
            elif token != "\n" and written:
                written[-1] += " " + token
            elif token != "\n":
                opening += token + " "
            breaks[-1] |= token == "\n" or bool(end_mark(token, token_words))
        breaks[-1] = True
        return cls(words, written, np.array(owners, np.int64), np.array(breaks))

    def sentences(self, first: int = 0, last: int | None = None) -> list[list[str]]:
        """Words first:last, cut at the breaks."""
        last = len(self.words) if last is None else last
        cuts = sorted({first, last, *(first + np.flatnonzero(self.breaks[first:last])).tolist()})
        return [self.words[a:b] for a, b in pairwise(cuts)]

    def quote(self, first: int, last: int) -> str:
        """Words first:last, as written."""
        if first >= last:
            return ""
        return " ".join(self.written[self.owners[first] : self.owners[last - 1] + 1])


def _tokens(text: str, tokeniser: Normaliser) -> Iterator[tuple[str, list[str]]]:
    """Each written token or line end, and its words."""
    for place, part in enumerate(split_notes(text)):
        if place % 2:
            yield part, [] if part.lower() in SENTENCE_BOUNDARIES else [NOTE]
        else:
            for token in TOKEN.findall(part):
                yield token, tokeniser.split(spoken_text(token))


def end_mark(token: str, words: list[str]) -> str:
    """The token's end mark, or "". One that its word keeps is a letter, as ? may be."""
    found = _SENTENCE_END.search(token)
    return found[1] if found and not (words and words[-1].endswith(found[1])) else ""
