"""Measure the speech that the detector loses, the other sounds it keeps, and its effect on words.

    python benchmarks/speech_detection.py [--speech PATH ...] [--degraded FOLDER] [--other PATH ...]
        [--programme FOLDER ...] [--model MODEL] [--silero FILE] [--files N]

A PATH is a manifest or a folder of audio. Time counts where a frame is within 25 dB of the file's
loud ones, so pauses do not. The degraded FOLDER has CONDITION/test.tsv for copies of the same
files, of which the `clean` ones say which frames count. A programme FOLDER has one recording in
test.tsv, and its stretches without speech in other.tsv (start, end). FILE is Silero VAD's
silero_vad.onnx, which is measured through the same rules for cutting, at its default thresholds.
"""

import argparse
import re
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import logit

import aar
from aar.corpus.corpus import read_corpus
from aar.evaluation.edit_distance import word_edits
from aar.files.audio import read_samples
from aar.neural.speech_detector import speech_log_odds
from aar.signal.detector_features import ROW_STEP
from aar.signal.non_speech import POSSIBLE, SURE, speech_parts
from aar.signal.vad import cut_at_pauses
from aar.text.normalise import normalise

RATE, FRAME = 16000, 320
WORDLESS = re.compile(r"/silence/|beep|2tone|tt-monkeys")  # among Asterisk's prompts


class Silero:
    WINDOW, CONTEXT = 512, 64  # samples
    THRESHOLDS = 0.35, 0.5  # below which its speech ends, and above which it starts

    def __init__(self, path):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.inter_op_num_threads = options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options)

    def __call__(self, samples, rate):
        """Log odds by row, rescaled so that its two thresholds fall on the front end's."""
        padded = np.pad(samples, (self.CONTEXT, -len(samples) % self.WINDOW))
        state, chances = np.zeros((2, 1, 128), np.float32), []
        for start in range(0, len(samples), self.WINDOW):
            window = padded[None, start : start + self.CONTEXT + self.WINDOW]
            inputs = {"input": window, "state": state, "sr": np.array(rate)}
            chance, state = self._session.run(None, inputs)
            chances.append(chance.item())
        rows = (np.arange(np.ceil(len(samples) / rate / ROW_STEP)) + 0.5) * ROW_STEP
        by_row = np.interp(rows, (np.arange(len(chances)) + 0.5) * self.WINDOW / rate, chances)
        low, high = logit(self.THRESHOLDS)
        return POSSIBLE + (logit(by_row.clip(1e-6, 1 - 1e-6)) - low) * (SURE - POSSIBLE) / (
            high - low
        )


def recordings(path, count):
    """Up to `count`, evenly spread."""
    if path.is_dir():
        files = sorted(p for p in path.rglob("*") if p.suffix in (".wav", ".flac", ".opus", ".ogg"))
        files = [file for file in files if not WORDLESS.search(file.as_posix())]
    else:
        files = [utterance.source for utterance in read_corpus(path).utterances]
    return [read_samples(file, RATE) for file in files[:: -(-len(files) // count)]]


def sounding(samples):
    power = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1)
    return power > np.quantile(power, 0.98) * 10**-2.5


def removed_frames(samples, detect):
    spans, removed = [], np.zeros(len(samples) // FRAME, bool)
    list(speech_parts(cut_at_pauses([samples], RATE), RATE, detect, spans))
    for start, end in np.rint(np.array(spans) * RATE / FRAME).astype(int):
        removed[start:end] = True
    return removed


def show_detection(paths, detectors, count, is_speech, clean=None):
    verb = "removed" if is_speech else "kept"
    print(f"\n| Audio | Files | Seconds | {' | '.join(f'{name}: {verb}' for name in detectors)} |")
    print("|---" + "|---:" * (2 + len(detectors)) + "|")
    for path in paths:
        clips, cells = recordings(path, count), []
        masks = [sounding(clip) for clip in (recordings(clean, count) if clean else clips)]
        seconds = sum(mask.sum() for mask in masks) * FRAME / RATE
        for detect in detectors.values():
            removed = [
                removed_frames(c, detect)[: len(m)][m] for c, m in zip(clips, masks, strict=True)
            ]
            wrong = sum((own == is_speech).sum() for own in removed) * FRAME / RATE
            gone = sum(own.mean() > 0.9 for own in removed) if is_speech else 0
            cells.append(f"{wrong:.1f} s, {wrong / seconds:.2%}" + f", {gone} files" * bool(gone))
        print(f"| {path} | {len(clips)} | {seconds:.0f} | {' | '.join(cells)} |", flush=True)


def show_words(folder, model, detectors):
    (utterance,) = read_corpus(folder / "test.tsv").utterances
    other = np.loadtxt(folder / "other.tsv", skiprows=1, usecols=(0, 1), ndmin=2)
    samples, said = read_samples(utterance.source, RATE), normalise(utterance.text)
    print(f"\n{folder}: {len(said)} words, and {np.diff(other).sum():.0f} s without speech\n")
    print("| Detector | Input | WER | Words without speech | A minute |\n|---|---|---:|---:|---:|")
    for name, detect in {"none": None, **detectors}.items():
        recognizer = aar.Recognizer(model, jobs=1)
        acoustic_model = recognizer.decoder.acoustic_model
        acoustic_model.front_end = replace(acoustic_model.front_end, detector=detect)
        live = recognizer.live(RATE)
        found = {
            "file": recognizer.recognize(samples, RATE).words,
            "live": [word for own in live.feed(samples) + live.finish() for word in own],
        }
        for kind, words in found.items():
            wer = word_edits(said, normalise(" ".join(word.word for word in words))).rate
            middles = np.array([(word.start + word.end) / 2 for word in words])[:, None]
            false = ((other[:, 0] < middles) & (middles < other[:, 1])).sum()
            pace = 60 * false / np.diff(other).sum()
            print(f"| {name} | {kind} | {wer:.1%} | {false} | {pace:.1f} |", flush=True)


def show_cost(detectors):
    samples = np.random.default_rng(0).normal(0, 0.1, 25 * RATE).astype(np.float32)
    for name, detect in detectors.items():
        times = []
        for _ in range(7):
            began = time.process_time()
            detect(samples, RATE)
            times.append((time.process_time() - began) * RATE / len(samples))
        print(f"{name}: {np.median(times):.4f} CPU seconds for each second of audio")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("--speech", "--other", "--programme"):
        parser.add_argument(name, type=Path, nargs="+", default=[])
    parser.add_argument("--degraded", type=Path)
    parser.add_argument("--silero")
    parser.add_argument("--model", default="ml")
    parser.add_argument("--files", type=int, default=100, help="at most, of each PATH")
    args = parser.parse_args()
    detectors = {"aar": speech_log_odds} | ({"Silero": Silero(args.silero)} if args.silero else {})
    show_cost(detectors)
    for paths, is_speech in ((args.speech, True), (args.other, False)):
        if paths:
            show_detection(paths, detectors, args.files, is_speech)
    if args.degraded:
        paths, clean = sorted(args.degraded.glob("*/test.tsv")), args.degraded / "clean/test.tsv"
        show_detection(paths, detectors, args.files, is_speech=True, clean=clean)
    for folder in args.programme:
        show_words(folder, args.model, detectors)


if __name__ == "__main__":
    main()
