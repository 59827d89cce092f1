"""Read and write ARPA language models. Their logs are to base 10."""

import gzip
import re
import zlib
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from aar.errors import AarError
from aar.files.text import MOST_TEXT_BYTES, read_text
from aar.language.interpolation import Table, to_tables
from aar.language.ngrams import Ngrams

_NEVER = -99  # ARPA's log of zero
_LOG_10 = np.log(10)
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_SECTION = re.compile(r"\\\d+-grams:", re.IGNORECASE)
_FIELD = re.compile(r"[^ \t]+")  # other white space may be part of a word


def arpa_lines(ngrams: Ngrams, words: Sequence[str]) -> Iterator[str]:
    tables = to_tables(ngrams)
    if tables[-1].backoff.any():  # the highest order of a file can have no back-off weights
        tables.append(Table(np.zeros((0, len(tables) + 1)), np.zeros(0), np.zeros(0)))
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
    sections: list[array[float]] = []  # flat rows of log probability, back-off weight and words
    text = _read_gzip(path) if path.suffix.lower() == ".gz" else read_text(path)
    for line_number, line in enumerate(_LINE.finditer(text), 1):
        if not (fields := _FIELD.findall(line[1])):
            continue
        if fields[0].lower() == "\\end\\" and numbers:
            tables = [_table(rows, order) for order, rows in enumerate(sections, 1)]
            tables[-1].backoff[:] = 0  # no history is this long
            return list(numbers), tables
        if _SECTION.fullmatch(fields[0]):
            sections.append(array("d"))
        elif order := len(sections):
            try:
                sections[-1].extend(_row(fields, order, numbers))
            except ValueError, KeyError:
                raise AarError(
                    f"{path}: line {line_number} is not a log probability, a {order}-gram of "
                    "listed words and perhaps a back-off weight; correct it"
                ) from None
    raise AarError(f"{path}: not a whole ARPA model, from \\1-grams: to \\end\\; make it again")


def _read_gzip(path: Path) -> str:
    try:
        with gzip.open(path) as file:
            if file.seek(MOST_TEXT_BYTES + 1) > MOST_TEXT_BYTES:  # unpacks, but keeps nothing
                raise AarError(
                    f"{path}: unpacks to over the limit of {MOST_TEXT_BYTES >> 20} MB; prune it"
                )
            file.seek(0)
            return file.read().decode("utf-8-sig")
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise AarError(
            f"{path}: not a whole gzip file; copy it again, or correct its name"
        ) from None
    except OSError as error:
        raise AarError(f"{path}: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise AarError(f"{path}: what it holds is not UTF-8 text; save that as UTF-8") from None


def _row(fields: list[str], order: int, numbers: dict[str, int]) -> list[float]:
    """A unigram's word is added to `numbers`."""
    log_prob, words = float(fields[0]), fields[1 : 1 + order]
    (backoff,) = map(float, fields[1 + order :] or ["0"])
    if not (len(words) == order and log_prob <= 0 and backoff < np.inf):
        raise ValueError
    if order == 1:
        numbers.setdefault(words[0], len(numbers))
    return [log_prob, backoff, *[numbers[word] for word in words]]


def _table(rows: array[float], order: int) -> Table:
    values = np.asarray(rows).reshape(-1, 2 + order)
    log_prob = np.where(values[:, 0] > _NEVER, values[:, 0] * _LOG_10, -np.inf)
    return Table(values[:, 2:].astype(np.int32), log_prob, values[:, 1].clip(_NEVER) * _LOG_10)
