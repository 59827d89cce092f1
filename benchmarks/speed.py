"""Time every job on a corpus, beside Kaldi on the same processor. Prints Markdown tables.

    python benchmarks/speed.py FOLDER WORK [--kaldi COMMAND] [--presets P...] [--parts PART...]

FOLDER holds train.tsv, test.tsv and perhaps lm.txt. WORK gets WAV copies and the models; what is
there already is used again. Times are those of whole processes.

COMMAND is run with a corpus and a folder after it, and must leave results.jsonl in that folder: one
JSON object a line with "system", "beams", "wer", "acoustic_training_cpu_s", "graph_cpu_s" and
"decode_cpu_per_audio_s". The line for "sat" and "quick" is the peer.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from common import measure, row, write_manifest
from threadpoolctl import threadpool_limits

import aar
from aar.corpus.corpus import read_corpus
from aar.files.audio import read_header, read_samples

RATE = 16000
PARTS = ("test", "stages", "jobs", "long", "cores", "tenfold")


class Bench:
    def __init__(self, folder, work, presets):
        self.work, self.presets, self.corpus = work, presets, work / "corpus"
        if not self.corpus.exists():
            copy_as_wav(folder, self.corpus)
        text = self.corpus / "lm.txt"
        self.text = ["--text", text] if text.exists() else []
        self.test = read_corpus(self.corpus, "test").utterances
        self.seconds = sum(read_header(u.audio)[0] for u in self.test)
        self.peer = None

    def run_kaldi(self, command):
        results = self.work / "kaldi/results.jsonl"
        if command and not results.exists():
            subprocess.run([*shlex.split(command), self.corpus, results.parent], check=True)
        for line in map(json.loads, results.read_text().splitlines() if results.exists() else []):
            if (line["system"], line["beams"]) == ("sat", "quick"):
                self.peer = line
                self.peer_training = line["acoustic_training_cpu_s"] + line["graph_cpu_s"]
                note = f"WER {line['wer']}%; {line['decode_cpu_per_audio_s']} s a second"
                print(f"| Kaldi | | {self.peer_training} | | {note} |")

    def model(self, preset):
        folder = self.work / preset
        if not folder.exists():
            cost = measure("train", self.corpus, "-o", folder, "--preset", preset, *self.text)
            size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
            ratio = f"; Kaldi / aar {self.peer_training / cost.cpu:.2f}" if self.peer else ""
            row(f"train, {preset}", cost, f"{size:.1f} MB{ratio}; {cost.stages()}")
        return folder

    def recording(self, minutes):
        """The test sentences in turn, again and again, as one file with its text."""
        path, lines = self.work / f"{minutes:g}-minutes.wav", []
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            while (left := round(60 * minutes * RATE) - file.frames) > 0:
                utterance = self.test[len(lines) % len(self.test)]
                file.write(read_samples(utterance.audio, RATE)[:left])
                lines.append(utterance.text)
        path.with_suffix(".txt").write_text("\n".join(lines), encoding="utf-8")
        return path

    def part_test(self):
        for preset in self.presets:
            cost = measure("score", self.corpus, "-m", self.model(preset), "--json")
            rate = cost.cpu / self.seconds
            note = f"WER {json.loads(cost.out)['wer']:.1%}; {rate:.4f} s a second"
            if self.peer:
                note += f"; Kaldi / aar {self.peer['decode_cpu_per_audio_s'] / rate:.2f}"
            row(f"score the test set, {preset}", cost, note)

    def part_stages(self):
        """Where recognition's time goes, on every fourth speaker."""
        decoder, spent = aar.Recognizer(self.model("standard")).decoder, Counter()

        def timed(stage, work, *arguments):
            began = time.process_time()
            result = work(*arguments)
            spent[stage] += time.process_time() - began
            return result

        def extract(utterances):
            return front_end.chunks(block for u in utterances for block in front_end.read(u.audio))

        threadpool_limits(1)
        front_end = decoder.acoustic_model.front_end
        for number, speaker in enumerate(sorted({u.speaker for u in self.test})[::4]):
            chunks = timed("features", extract, [u for u in self.test if u.speaker == speaker][:30])
            for scores in timed("adaptation", list, decoder.acoustic_model.score(chunks, True)):
                timed("network", scores.best_nnet.scores)
                timed("rescoring", decoder.decode, scores, timed("search", decoder.lattice, scores))
            if not number:  # it loaded the kernels
                spent.clear()
        shares = ", ".join(f"{stage} {part / spent.total():.0%}" for stage, part in spent.items())
        gmm = decoder.model.acoustics.gmms["mfcc"].gmm
        frames, square = np.ones((2000, gmm.means.shape[1]), "f"), np.ones((2000, 2000), "f")
        timed("Gaussians", gmm.score, frames)
        timed("product", np.matmul, square, square)
        rate = gmm.natural_parameters.size / spent["Gaussians"] / (square.size / spent["product"])
        print(f"| stages | | | | {shares}; Gaussians at {rate:.0%} of the matrix-product rate |")

    def part_jobs(self):
        short, model = self.recording(0.05), self.model(self.presets[0])
        text, new = short.with_suffix(".txt"), self.work / "adapted"
        with tempfile.TemporaryDirectory() as empty:
            cost = measure("recognize", short, "-m", model, environment={"NUMBA_CACHE_DIR": empty})
        row("recognize, 3 s, the first run ever", cost)
        choices = [(preset, "gmm") for preset in self.presets] + [(self.presets[0], "mec")]
        for preset, scorer in choices:
            self.both(
                f"3 s, {preset}, {scorer}",
                "recognize",
                [short],
                model=self.model(preset),
                scorer=scorer,
            )
        self.both("3 s", "align", [short, text], model=model)
        self.both("3 s", "segment", [short])
        self.both("the training set", "check", [self.corpus])
        self.both("the test set, mec", "score", [self.corpus], model=model, scorer="mec")
        said = " ".join(self.recording(5).with_suffix(".txt").read_text("utf-8").split())
        (five := self.work / "five.tsv").write_text(f"path\ttext\n5-minutes.wav\t{said}\n", "utf-8")
        for option, source in (("--words", text), ("--corpus", five)):
            row(
                f"adapt {option}", measure("adapt", model, "-o", new, option, source, "--overwrite")
            )

    def both(self, label, job, arguments, **options):
        """From the command line, then the second of two calls in Python."""
        flags = [part for name, value in options.items() for part in (f"--{name}", value)]
        cost = measure(job, *arguments, *flags)
        given = f"*{list(map(str, arguments))}, **{ {k: str(v) for k, v in options.items()} }"
        code = f"import aar, time; aar.{job}({given}); t = time.process_time(); aar.{job}({given})"
        warm = measure(python=code + "; print(time.process_time() - t)")
        row(f"{job}, {label}", cost, f"{float(warm.out):.2f} s in a running Python")

    def part_long(self):
        model = self.model(self.presets[0])
        for minutes in (12, 120):
            path = self.recording(minutes)
            row(f"recognize, {minutes} min", measure("recognize", path, "-m", model))
            row(
                f"align, {minutes} min",
                measure("align", path, path.with_suffix(".txt"), "-m", model),
            )
            row(f"segment, {minutes} min", measure("segment", path))

    def part_cores(self):
        scratch, model = self.work / "scratch", self.model(self.presets[0])
        jobs = {
            "score": (["-m", model, "--json"], lambda cost: cost.out),
            "train": (
                ["-o", scratch, "--overwrite", *self.text],
                lambda _: (scratch / "model.yaml").read_bytes(),
            ),
        }
        for job, (options, result) in jobs.items():
            first = result(one := measure(job, self.corpus, *options, "--jobs", 1))
            second = result(two := measure(job, self.corpus, *options, "--jobs", 2))
            row(f"{job}, one core", one)
            row(
                f"{job}, two cores",
                two,
                f"{one.wall / two.wall:.2f} times; the same: {first == second}",
            )

    def part_tenfold(self):
        """Stand-ins for more data: the speech under other names, and words drawn at random."""
        rows = read_corpus(self.corpus).utterances
        copies = [replace(u, speaker=f"{u.speaker}-{n}") for n in range(10) for u in rows]
        audio = write_manifest(self.work / "tenfold.tsv", copies)
        shutil.rmtree(scratch := self.work / "scratch", ignore_errors=True)
        self.model("standard")
        row("train, ten times the audio", measure("train", audio, "-o", scratch, *self.text))
        if self.text:
            words, random = self.text[1].read_text("utf-8").split(), np.random.default_rng(0)
            drawn = np.array(words, object)[random.integers(len(words), size=(len(words), 9))]
            more = self.text[1].read_text("utf-8") + "\n".join(map(" ".join, drawn))
            (text := self.work / "tenfold.txt").write_text(more, "utf-8")
            cost = measure("train", self.corpus, "-o", scratch, "--text", text, "--overwrite")
            row("train, ten times the text", cost, cost.stages())


def copy_as_wav(folder, copy):
    for part in ("train", "test"):
        (copy / part).mkdir(parents=True)
        lines = ["path\tspeaker\ttext\n"]
        for number, utterance in enumerate(read_corpus(folder, part).utterances):
            name, samples = f"{part}/{number:06}.wav", read_samples(utterance.source, RATE)
            soundfile.write(copy / name, samples.clip(-1, 1), RATE)
            lines.append(f"{name}\t{utterance.speaker}\t{utterance.text}\n")
        (copy / f"{part}.tsv").write_text("".join(lines), encoding="utf-8")
    if (folder / "lm.txt").exists():
        shutil.copy(folder / "lm.txt", copy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--kaldi", metavar="COMMAND")
    parser.add_argument("--presets", nargs="+", default=["standard", "accurate", "paper"])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    args = parser.parse_args()
    bench = Bench(args.folder, args.work, args.presets)
    print("| Job | Seconds | Processor seconds | Peak MB | Notes |\n|---|---:|---:|---:|---|")
    bench.run_kaldi(args.kaldi)
    for part in args.parts:
        getattr(bench, f"part_{part}")()


if __name__ == "__main__":
    sys.exit(main())
