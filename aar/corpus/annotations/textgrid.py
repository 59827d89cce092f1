"""Read Praat's TextGrids: the long, short and chronological text forms.

Praat itself reads only the numbers and quoted strings, in order, and takes all else as comment.
So does this. praatio and pympi match lines instead: they lose minus signs and exponents, and
cannot read the chronological form.
"""

import re
from collections import deque
from pathlib import Path
from typing import Any

from aar.corpus.annotations.intervals import Annotations, Interval, Tier
from aar.errors import AarError

_TOKEN = re.compile(
    r"""
      " (?P<text> (?:[^"]++|"")*+ ) " (?=[\s!]|\Z)
    | " (?P<unescaped> .* ) " [ \t]* $  # programs forget to double a quote in the text
    | (?P<number> [-+]? (?:\d++[.,]?\d*+|\.\d+) (?:[eE][-+]?\d+)? ) (?=[\s!]|\Z)
    | !.* | \[ [ \d]* \] | [^\s="]+
    | (?P<stray> " )
    """,
    re.VERBOSE | re.MULTILINE,
)


class _Values:
    """The file's numbers and strings, to be taken in order."""

    def __init__(self, text: str):
        self.left = deque[float | str]()
        for token in _TOKEN.finditer(text):
            if token.lastgroup == "stray":
                raise ValueError("a quotation mark is open")
            if token.lastgroup == "number":
                self.left.append(float(token[0].replace(",", ".")))
            elif token.lastgroup:
                self.left.append(token[token.lastgroup].replace('""', '"'))

    def next_are(self, *kinds: type) -> bool:
        enough = len(self.left) >= len(kinds)
        return enough and all(map(isinstance, self.left, kinds, strict=False))

    def take(self, *kinds: type) -> list[Any]:
        if not self.next_are(*kinds):
            raise ValueError("a time or a text is missing")
        return [self.left.popleft() for _ in kinds]


def read_textgrid(lines: list[str], path: Path) -> Annotations:
    try:
        values = _Values("\n".join(lines))
        (form,) = values.take(str)
        return Annotations(_by_time(values) if "chronological" in form else _by_tier(values, path))
    except ValueError as error:
        raise AarError(
            f"{path}: not a whole TextGrid ({error}); save it again from Praat as text"
        ) from None


def _by_tier(values: _Values, path: Path) -> list[Tier]:
    values.take(str, float, float)
    (count,) = values.take(float) if values.left else [0]
    tiers = []
    while values.left:
        tier = _empty_tier(values)
        (size,) = values.take(float)
        while values.next_are(
            *_entry_types(tier)
        ):  # past `size`, which editing by hand leaves stale
            _add_entry(tier, values)
        if len(tier.intervals) < size:
            tier.faults.append(
                f"{path}: tier `{tier.name}` has only {len(tier.intervals)} of its {size:g} "
                "intervals; look for a whole copy"
            )
        tiers.append(tier)
    if len(tiers) < count:
        raise ValueError("a tier is missing")
    return tiers


def _by_time(values: _Values) -> list[Tier]:
    _, _, count = values.take(float, float, float)
    tiers: dict[float, Tier] = {}
    while len(tiers) < count:
        tiers[len(tiers) + 1] = _empty_tier(values)
    while values.left:
        (number,) = values.take(float)
        if number not in tiers:
            raise ValueError(f"there is no tier {number:g}")
        _add_entry(tiers[number], values)
    return list(tiers.values())


def _empty_tier(values: _Values) -> Tier:
    kind, name, _, _ = values.take(str, str, float, float)
    return Tier(name.strip(), [], has_points=kind.lower() != "intervaltier")


def _entry_types(tier: Tier) -> tuple[type, ...]:
    return (float, str) if tier.has_points else (float, float, str)


def _add_entry(tier: Tier, values: _Values) -> None:
    *times, text = values.take(*_entry_types(tier))
    tier.intervals.append(Interval(times[0], times[-1], text))
