"""`aar recognize -`: print the words of audio from a pipe as it arrives."""

import sys
from argparse import Namespace
from dataclasses import replace

from aar.commands.options import open_recognizer
from aar.errors import AarError
from aar.files.writers import RECOGNITION_WRITERS, json_line
from aar.transcript import TimedWord

_FORMATS = ("txt", "json", "ctm")


def run_live(options: Namespace) -> int:
    from aar.files.pipes import read_pipe
    from aar.recognition.advice import Adviser

    _check(options)
    rate, blocks = read_pipe(sys.stdin.fileno(), options.rate, options.channel)
    recognizer = open_recognizer(options)
    live, writer = recognizer.live(rate), RECOGNITION_WRITERS[options.format]
    held: list[TimedWord] = []  # final, but --written waits for the end of their sentence
    partial = ""

    def write(words: list[TimedWord]) -> None:
        if words:
            transcript = recognizer.transcript(words, written=options.written)
            sys.stdout.write(writer(replace(transcript, path="-")))

    def show(stretches: list[list[TimedWord]]) -> None:
        nonlocal held, partial
        if not options.written:
            for words in stretches:
                write(words)
        elif stretches or (held and not live.partial):
            held += [word for words in stretches for word in words]
            opened = recognizer.transcript(held).segments[-1].start
            ended = [word for word in held if word.start < opened or not live.partial]
            write(ended)
            held = held[len(ended) :]
        earlier, partial = partial, " ".join(word.word for word in held + live.partial)
        if options.partial and partial and partial != earlier:
            sys.stdout.write(json_line({"path": "-", "partial": partial}))

    def finish() -> None:
        show(live.finish())
        Adviser(recognizer.model).of_non_speech("the input", live.non_speech, has_words=True)

    try:
        for block in blocks:
            show(live.feed(block))
    except KeyboardInterrupt:  # the usual way to stop a microphone; the last words still count
        finish()
        raise
    finish()
    return 0


def _check(options: Namespace) -> None:
    if len(options.audio) > 1 or options.output or options.nbest or options.format not in _FORMATS:
        raise AarError(f"give `-` alone, with no -o or --nbest, and as {' or '.join(_FORMATS)}")
    if options.speakers is not None:
        raise AarError("live input does not tell speakers apart; leave out --speakers")
    if options.partial and options.format != "json":
        raise AarError(f"{options.format} holds only final words; use --partial with --format json")
