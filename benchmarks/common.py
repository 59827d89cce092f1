"""What the benchmarks share: measuring `aar` as a process of its own, and writing manifests."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil

# The first words of the line that opens each stage of training.
STAGES = {
    "Segmenting": "features",
    "Pairing": "Gaussians",
    "Training the network on the cepstra": "network",
    "Training the network on the encoder": "encoder and its network",
    "Estimating the language": "n-grams",
    "Tuning": "tuning",
    "Adding the held-back": "last pass",
}


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float
    out: str
    marks: dict  # the processor time at which each stage began

    def stages(self):
        ends = [*self.marks.values(), self.cpu][1:]
        spans = zip(self.marks.items(), ends, strict=True)
        return ", ".join(f"{name} {end - start:.0f}" for (name, start), end in spans)


def measure(*arguments, python=None, environment=None):
    command = [sys.executable, *(["-c", python] if python else ["-m", "aar", *map(str, arguments)])]
    began, marks, line = time.perf_counter(), {"checks": 0.0}, ""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out:
        env = os.environ | (environment or {})
        child = subprocess.Popen(
            command, env=env, stdout=out, stderr=subprocess.PIPE, encoding="utf-8"
        )
        for line in child.stderr:
            for stage in (name for words, name in STAGES.items() if line.startswith(words)):
                marks.setdefault(stage, sum(psutil.Process(child.pid).cpu_times()[:2]))
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(line)
        out.seek(0)
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        cpu = usage.ru_utime + usage.ru_stime
        return Cost(time.perf_counter() - began, cpu, megabytes, out.read(), marks)


def row(name, cost, note=""):
    cells = [name, f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.megabytes:.0f}", note]
    print(f"| {' | '.join(cells)} |", flush=True)


def write_manifest(path, utterances):
    rows = [f"{u.audio.resolve()}\t{u.speaker}\t{' '.join(u.text.split())}\n" for u in utterances]
    path.write_text("path\tspeaker\ttext\n" + "".join(rows), encoding="utf-8")
    return path
