"""Read and write ARPA language models. Their logs are to base 10."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from aar.errors import AarError
from aar.files.plain import read_lines
from aar.language.ngrams import Ngrams
from aar.language.tables import Table, to_tables

_NEVER = -99  # ARPA's log of zero
_LOG_10 = np.log(10)


def arpa_lines(ngrams: Ngrams, words: Sequence[str]) -> Iterator[str]:
    tables = to_tables(ngrams)
    yield "\\data\\\n"
    yield from (f"ngram {n}={len(table.grams)}\n" for n, table in enumerate(tables, 1))
    for order, table in enumerate(tables, 1):
        yield f"\n\\{order}-grams:\n"
        logs = (np.maximum(values / _LOG_10, _NEVER).tolist() for values in table[1:])
        for gram, log_prob, backoff in zip(table.grams.tolist(), *logs, strict=True):
            tail = f"\t{backoff:.5f}" if order < len(tables) else ""
            yield f"{log_prob:.5f}\t{' '.join([words[word] for word in gram])}{tail}\n"
    yield "\n\\end\\\n"


def read_arpa(path: Path) -> tuple[list[str], list[Table]]:
    """The words, and tables that number them in that order."""
    numbers: dict[str, int] = {}
    sections: list[list[tuple[float, ...]]] = []
    for line_number, line in enumerate(map(str.strip, read_lines(path)), 1):
        if line.lower() == "\\end\\" and sections and sections[0]:
            return list(numbers), [_table(rows, n) for n, rows in enumerate(sections, 1)]
        if re.fullmatch(r"\\\d+-grams:", line.lower()):
            sections.append([])
        elif line and sections:
            log_prob, *fields = line.split()
            order = len(sections)
            try:
                (backoff,) = fields[order:] or ["0"]
                if order == 1:
                    numbers.setdefault(fields[0], len(numbers))
                gram = [numbers[fields[place]] for place in range(order)]
                if not (float(log_prob) <= 0 and float(backoff) < np.inf):
                    raise ValueError
                sections[-1].append((float(log_prob), float(backoff), *gram))
            except (ValueError, KeyError, IndexError):
                raise AarError(
                    f"{path}: line {line_number} is not a log probability, a {order}-gram of "
                    "listed words and perhaps a back-off weight; correct it"
                ) from None
    raise AarError(f"{path}: not a whole ARPA model, from \\1-grams: to \\end\\; make it again")


def _table(rows: list[tuple[float, ...]], order: int) -> Table:
    values = np.array(rows).reshape(-1, 2 + order)
    log_prob = np.where(values[:, 0] > _NEVER, values[:, 0] * _LOG_10, -np.inf)
    return Table(values[:, 2:].astype(np.int32), log_prob, values[:, 1].clip(_NEVER) * _LOG_10)
