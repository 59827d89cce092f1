"""The `aar` program: choose a command, and turn faults into one line and an exit status."""

import gc
import io
import logging
import os
import sys
from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

from aar.commands import (
    adapt,
    align,
    check,
    inspect,
    recognize,
    score,
    search,
    segment,
    syllables,
    train,
)
from aar.errors import AarError
from aar.progress import log

_ABOUT = """Train a speech recognizer from recordings and their text.

examples:
  aar train recordings/ -o my-model
  aar recognize talk.wav --model my-model
  eval "$(aar --completion bash)"
"""
_COMMANDS = {
    "recognize": recognize,
    "train": train,
    "score": score,
    "search": search,
    "align": align,
    "segment": segment,
    "check": check,
    "adapt": adapt,
    "inspect": inspect,
    "syllables": syllables,
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}; see `{self.prog} --help`\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("aar", version("aar"))
        parser.exit()


class _Completion(Action):
    def __call__(self, parser: ArgumentParser, _: Any, shell: Any, *__: Any) -> None:
        import shtab

        class PathCompleting(_Parser):
            def add_argument(self, *names: Any, **options: Any) -> Any:
                action: Any = super().add_argument(*names, **options)
                if action.nargs != 0 and not action.choices and action.type is not int:
                    action.complete = shtab.FILE
                return action

        print(shtab.complete(build_parser(PathCompleting), shell))
        parser.exit()


def build_parser(parser_class: type[_Parser] = _Parser) -> _Parser:
    parser = parser_class("aar", description=_ABOUT, formatter_class=RawDescriptionHelpFormatter)
    about = "print a script that completes these commands in a shell"
    parser.add_argument("--completion", action=_Completion, choices=("bash", "zsh"), help=about)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        about = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=about.partition("\n")[0],
            description=about,
            formatter_class=RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.add_argument("--config", metavar="FILE", help="YAML that overrides the settings")
        command.add_argument("--jobs", type=int, metavar="N", help="cores to use (default: all)")
        about = "show only warnings and errors"
        command.add_argument("-q", "--quiet", action="store_true", help=about)
        command.set_defaults(run=module.run)
    return parser


def program() -> int:
    """`main`, as a whole process."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our threads fill the cores; idle ones spin
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    status = main()
    gc.freeze()  # or the exit would sweep them all
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8 whatever the locale is
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", line_buffering=True)
    try:
        options = build_parser().parse_args(arguments)
        log.setLevel(logging.WARNING if options.quiet else logging.INFO)
        return int(options.run(options))
    except AarError as error:
        log.error("%s", error)
    except BrokenPipeError:  # the reader has gone; keep the final flush from complaining
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        name = error.filename or "output"
        log.error("%s: %s; check the path and the free space", name, error.strerror)
    except KeyboardInterrupt:
        return 130
    return 1
