"""Progress and warnings, on standard error, through the logger named `aar`."""

import logging
import re
import sys
from collections.abc import Iterable

from tqdm import tqdm

CONTROL_CHARACTER = r"[\x00-\x1f\x7f-\x9f\u2028\u2029]"  # a pattern; line breaks and tabs too


def one_line(message: str) -> str:
    """With control characters spelled out, since a file's name may hold any."""
    return re.sub(CONTROL_CHARACTER, lambda c: ascii(c[0])[1:-1], message)


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        tqdm.write(label + one_line(record.getMessage()), file=sys.stderr)


log = logging.getLogger("aar")
log.addHandler(_AboveBars())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def track[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar while `items` is consumed, on a terminal, once that has taken a second."""
    hidden = None if log.isEnabledFor(logging.INFO) else True  # None: hide unless on a terminal
    return tqdm(items, label, total, leave=False, disable=hidden, delay=1)
