"""The recordings that the speech detector learns from, at 8 kHz. See speech_detector.py."""

import pickle
import re
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import soundfile
import soxr
from espeak import speak

from aar.corpus.corpus import read_corpus
from aar.signal.detector_features import RATE

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import toy_speech

CORPORA = ("amharic", "malayalam", "an4")
# Debian package: which of its audio files are used. The names leave out the sounds with words.
SPEECH = {
    "fillets-ng-data-cs": r"/cs/[^/]*-[mv]-",
    "fillets-ng-data-nl": r"/nl/[^/]*-[mv]-",
    "klettres-data": r"",
    "ktuberling-data": r"",
    "tuxpaint-stamps-default": r"_desc_",
}
MUSIC = {
    "colobot-common-sounds": r"/music/",
    "extremetuxracer-data": r"/music/",
    "fillets-ng-data": r"fillets-ng/music/",
    "hyperrogue-music": r"/music/",
    "lincity-ng-data": r"/music/",
    "lomiri-sounds": r"/ringtones/",
    "scratch": r"/Music Loops/(?!Human)",
    "sonic-pi-samples": r"/loop_",
    "wesnoth-1.16-music": r"",
}
EFFECTS = {
    "colobot-common-sounds": r"/sounds/",
    "hyperrogue-music": r"/sounds/(?!.*(prince|cultist|fairy|garden|necro|beauty|vizier))",
    "lincity-ng-data": r"/sounds/(?!Commune|Health|Market|Resid|School|Shanty|Sports|Univ)",
    "lomiri-sounds": r"/notifications/",
    "minetest-data": r"",
    "scratch": r"/(Effects|Electronic|Instruments|Percussion)/",
    "sonic-pi-samples": r"/samples/(?!loop_)",
    "tuxpaint-stamps-default": r"/(hobbies|household|naturalforces|vehicles)/(?!.*_desc)",
}
CRIES = {
    "scratch": r"/(Animal|Human)/(?!Party)",
    "tuxpaint-stamps-default": r"/animals/(?!.*_desc)",
}
_FILES = 700  # at most, of a corpus or a package
_LONGEST = 100  # seconds of a file
_HELD_BACK = 6  # one in so many speakers, tracks and sounds
_LANGUAGES = "en-us en-gb ml ta hi am sw ru es fr de cmn vi ar tr fi"
_VARIANTS = "m1 m2 m3 m4 m5 m6 m7 f1 f2 f3 f4 f5 klatt klatt2 croak whisper whisperf grandma"


def load_sources(corpora, packages, cache):
    """{"train" or "held back": {kind: [the clips of one source, ...]}}."""
    if not cache.exists():
        found = {"train": {}, "held back": {}}
        for kind, clips in _sources(corpora, packages):
            parts = {name: [] for name in found}
            for group, samples in clips:
                held = zlib.crc32(group.encode()) % _HELD_BACK == 0
                if len(samples) > RATE // 10 and samples.std() > 1e-4:
                    parts["held back" if held else "train"].append(samples)
            for name, part in parts.items():
                found[name].setdefault(kind, []).extend([part] if part else [])
        cache.write_bytes(pickle.dumps(found))
    return pickle.loads(cache.read_bytes())


def _sources(corpora, packages):
    """Each source's kind, and its clips with the groups that are held back together."""
    for name in CORPORA:
        utterances = _spread(read_corpus(corpora / name / "train.tsv").utterances)
        yield "sentences", ((u.speaker, _read(u.audio)) for u in utterances)
    for package, pattern in SPEECH.items():
        kind = "sentences" if package.startswith("fillets") else "words"
        yield kind, ((_voice(p), _read(p)) for p in _files(packages / package, pattern))
    yield "synthetic", _espeak_clips(corpora)
    yield "synthetic", _toy_clips()
    for kind, patterns in {"music": MUSIC, "effects": EFFECTS, "cries": CRIES}.items():
        paths = [p for name, pattern in patterns.items() for p in _files(packages / name, pattern)]
        yield kind, ((re.sub(r"[-_\d]+$", "", p.stem), _read(p)) for p in paths)


def _files(folder, pattern):
    audio = (p for p in folder.rglob("*") if p.suffix in (".ogg", ".wav", ".flac", ".mp3"))
    paths = sorted(p for p in audio if re.search(pattern, f"/{p.relative_to(folder)}"))
    if not paths:
        sys.exit(f"error: {folder}: no audio; unpack the Debian package there")
    return _spread(paths)


def _spread(items):
    return [items[i] for i in np.unique(np.linspace(0, len(items) - 1, _FILES).astype(int))]


def _voice(path):
    """The language of a spoken word, which has one speaker; for a game's lines, the level."""
    return path.stem.partition("_desc")[2] or "/".join(path.parts[-3:-1])


def _read(path):
    with soundfile.SoundFile(path) as file:
        samples = file.read(min(_LONGEST * file.samplerate, file.frames), "float32", always_2d=True)
        return soxr.resample(samples.mean(axis=1), file.samplerate, RATE)


def _espeak_clips(corpora):
    """Digits in many languages, and the corpora's own sentences."""
    random = np.random.default_rng(0)
    texts = {
        language: [u.text for u in read_corpus(corpora / name / "train.tsv").utterances]
        for language, name in zip(("am", "ml", "en-us"), CORPORA, strict=True)
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "speech.wav"
        for number in range(300):
            language = random.choice(_LANGUAGES.split() if number % 2 else list(texts))
            numbers = " ".join(map(str, random.integers(200, size=random.integers(1, 5))))
            text = str(random.choice(texts.get(language, [numbers])))
            voice = f"{language}+{random.choice(_VARIANTS.split())}"
            speak(text, path, voice, random.integers(110, 200), random.integers(25, 75))
            yield voice, _read(path)


def _toy_clips():
    """Formant synthesis at a steady pitch, by speakers whose numbers the tests do not use."""
    random = np.random.default_rng(0)
    for speaker in range(100, 300):
        samples, _ = toy_speech.say(random.choice(toy_speech.WORDS, random.integers(1, 8)), speaker)
        yield str(speaker), soxr.resample(samples, toy_speech.RATE, RATE)
