"""Turn audio files into text.

examples:
  aar recognize talk.wav
  aar recognize *.wav --model my-model --format srt -o subtitles
  aar recognize interview.mp3 --written --speakers 2 --format json
  aar recognize recordings/*.wav --model my-model --format eaf -o recordings
  arecord -q -f cd | aar recognize -
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from aar.commands.batch import Batch, add_batch_options
from aar.commands.live import run_live
from aar.commands.options import add_channel_option, add_model_options, open_recognizer
from aar.errors import AarError
from aar.files.writers import RECOGNITION_WRITERS, named_text

_ONE_A_FILE = ("srt", "vtt", "textgrid", "eaf", "nbest", "slf")
_WITH_SEGMENTS = ("json", "srt", "vtt", "textgrid")
_SPOKEN_ONLY = ("nbest", "slf")
_NBEST = 10


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", metavar="AUDIO", help="files, or - for a pipe")
    add_model_options(parser)
    add_channel_option(parser)
    formats = [*RECOGNITION_WRITERS, "eaf"]
    parser.add_argument("--format", type=str.lower, choices=formats, default="txt")
    about = "give the words their written form: capitals, end marks and digits"
    parser.add_argument("--written", action="store_true", help=about)
    about = "how many people speak in each recording (default: found from the voices)"
    parser.add_argument("--speakers", type=int, metavar="N", help=about)
    about = f"texts to list, with --format json or nbest (default for nbest: {_NBEST})"
    parser.add_argument("--nbest", type=int, metavar="N", help=about)
    about = "the pipe holds bare 16-bit mono samples at this rate, and not WAV"
    parser.add_argument("--rate", type=int, metavar="HZ", help=about)
    about = "with a pipe and --format json, also print the words that may yet change"
    parser.add_argument("--partial", action="store_true", help=about)
    about = "with --format eaf, a tier whose empty segments to fill (default: chosen for you)"
    parser.add_argument("--tier", action="append", default=[], metavar="NAME", help=about)
    add_batch_options(parser)


def run(options: Namespace) -> int:
    if "-" in options.audio:
        return run_live(options)
    if options.partial:
        raise AarError("--partial is for live input; give `-` as the audio, or leave it out")
    if options.rate is not None:
        raise AarError("--rate is for a pipe, since a file says its own; leave it out")
    if options.nbest is not None and options.format not in ("json", "nbest"):
        raise AarError(f"{options.format} holds one text; use --nbest with --format json or nbest")
    if options.written and options.format in _SPOKEN_ONLY:
        raise AarError(f"{options.format} holds words as they are spoken; leave out --written")
    if options.tier and options.format != "eaf":
        raise AarError("--tier names the ELAN tier to fill; add --format eaf, or leave it out")
    return _run_files(options)


def _run_files(options: Namespace) -> int:
    from aar.recognition.drafting import draft_all
    from aar.recognition.recognizer import check_speaker_count

    check_speaker_count(options.speakers)
    batch = Batch(options, one_a_file=options.format in _ONE_A_FILE)
    if not batch.usable:
        return 1
    recognizer = open_recognizer(options)
    if options.format == "eaf":
        files = [(Path(name), batch.targets.get(name)) for name, _ in batch.usable]
        drafts = draft_all(recognizer, files, options.tier, options.channel, options.speakers)
        return batch.write(drafts)
    results = recognizer.recognize_all(
        [source for _, source in batch.usable],
        nbest=options.nbest or (_NBEST if options.format == "nbest" else 0),
        lattice=options.format == "slf",
        speaker_count=options.speakers,
        written=options.written,
        segments=options.format in _WITH_SEGMENTS,
    )
    listed = options.format == "txt" and len(options.audio) > 1 and not batch.targets
    writer = named_text if listed else RECOGNITION_WRITERS[options.format]
    return batch.write(
        result
        if isinstance(result, AarError)
        else writer(replace(result, path=name, id=batch.ids[name]))
        for (name, _), result in zip(batch.usable, results, strict=True)
    )
