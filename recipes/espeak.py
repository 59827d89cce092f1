"""Make synthetic speech with espeak-ng. It serves demos and tests, never claims of accuracy."""

import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def speak(text, path, voice, speed=150, pitch=50):
    if not shutil.which("espeak-ng"):
        sys.exit("error: espeak-ng is missing; install it (apt install espeak-ng, or with brew)")
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["espeak-ng", "-v", voice, "-s", str(speed), "-p", str(pitch), "-w", path, "--stdin"]
    subprocess.run(command, input=text.encode(), check=True)


def speak_all(sentences, folder, language, variants):
    """Share the sentences among espeak's voice variants. Returns (path, speaker, text) rows."""
    chance, rows, work = random.Random(0), [], []
    for number, text in enumerate(sentences):
        variant = variants[number % len(variants)]
        path = folder / f"synthetic-{variant}" / f"{number:04}.wav"
        rows.append((path, f"synthetic-{variant}", text))
        work.append(
            (text, path, f"{language}+{variant}", chance.randint(130, 175), chance.randint(35, 65))
        )
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda arguments: speak(*arguments), work))
    return rows


def write_manifest(path, rows):
    lines = ["path\tspeaker\ttext"]
    for audio, speaker, text in rows:
        name = audio.relative_to(path.parent) if audio.is_relative_to(path.parent) else audio
        lines.append(f"{name}\t{speaker}\t{text}")
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path
