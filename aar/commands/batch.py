"""Many recordings in one command: each result goes to a file of its own, or to standard output."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from aar.commands.options import add_overwrite_option
from aar.errors import AarError
from aar.files.names import output_paths, recording_ids
from aar.files.text import check_new, file_identity, write_new
from aar.files.writers import suffix_of
from aar.progress import log

if TYPE_CHECKING:
    from aar.files.audio import Source


def add_batch_options(parser: ArgumentParser) -> None:
    about = "write a file for each input"
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help=about)
    add_overwrite_option(parser)


class Batch:
    """The inputs are checked at once, so that a slip is reported before any model loads."""

    def __init__(self, options: Namespace, one_a_file: bool):
        from aar.files.audio import as_source, read_header

        names, self._overwrite = options.audio, options.overwrite
        if not options.output and len(names) > 1 and one_a_file:
            raise AarError(f"{options.format} holds one recording in a file; add -o DIR")
        suffix = suffix_of(options.format)
        self.targets = output_paths(names, options.output, suffix) if options.output else {}
        self.ids = recording_ids(names)
        if self.targets or options.format in ("ctm", "rttm"):  # one output and id for a repeat
            names = list({self.ids[name]: name for name in names}.values())
        inputs = {file_identity(name) for name in [*names, options.config] if name}
        self.usable: list[tuple[str, Source]] = []
        for name in names:
            try:
                read_header(source := as_source(name, None, options.channel))
                if target := self.targets.get(name):
                    protected = [target] if file_identity(target) in inputs else []
                    check_new(target, options.overwrite, protected)
                self.usable.append((name, source))
            except AarError as error:
                log.error("%s", error)
        self._failed = len(self.usable) < len(names)

    def write(self, results: Iterable[str | AarError]) -> int:
        """Takes one for each usable input, and returns the exit status."""
        for (name, _), result in zip(self.usable, results, strict=True):
            try:
                if isinstance(result, AarError):
                    raise result
                if self.targets:
                    content = result.encode(errors="surrogateescape")
                    write_new(self.targets[name], [content], self._overwrite)
                else:
                    sys.stdout.write(result)
            except AarError as error:
                log.error("%s", error)
                self._failed = True
        return 1 if self._failed else 0
