"""Time an encoder beside transformers' float32, and compare their outputs. Prints a Markdown table.

    python benchmarks/encoder.py CORPUS [--name NAME] [--layer N] [--seconds S] [--precisions P...]

The clips are drawn at random from CORPUS. Times are processor seconds on one thread. Each row is
measured in a process of its own, so that its peak memory is its own.

It needs the `benchmarks` extra.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from aar.config import load_config
from aar.corpus.corpus import read_corpus
from aar.encoders import runtime
from aar.encoders.base import EncoderIdentity
from aar.encoders.graph import Precision
from aar.files.audio import read_samples

RATE = 16000


def read_clips(corpus, seconds):
    utterances, clips = read_corpus(corpus, "test").utterances, []
    for number in np.random.default_rng(0).permutation(len(utterances)):
        samples = read_samples(utterances[number].source, RATE)
        samples = samples[: len(samples) // 320 * 320]  # transformers' Whisper needs whole steps
        clips.append(samples * np.float32(0.05 / samples.std()))  # the gain that ours gives Whisper
        if sum(map(len, clips)) >= seconds * RATE:
            break
    return clips


def find(settings):
    return EncoderIdentity.find(load_config({"encoder": settings}).encoder)


def ours(identity, precision):
    if precision:
        runtime.choose_device = lambda: ("CPUExecutionProvider", precision)
    encoder = identity.load()
    return encoder.runtime, encoder.forward


def reference(identity, _):
    """It too runs only the layers in use, and on the clip's true length."""
    import torch
    import transformers

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    whisper = identity.kind == "whisper"
    first, last = np.broadcast_to(identity.layer, 2).tolist()
    depth = {"encoder_layers" if whisper else "num_hidden_layers": last}
    model = transformers.AutoModel.from_pretrained(identity.name, dtype=torch.float32, **depth)
    if whisper:
        model = model.encoder
        model.layer_norm, positions = torch.nn.Identity(), model.embed_positions.weight
        extract = transformers.WhisperFeatureExtractor(model.config.num_mel_bins)
    else:
        extract = transformers.SeamlessM4TFeatureExtractor()

    def forward(samples):
        bands = extract(samples, sampling_rate=RATE, padding=False, pad_to_multiple_of=None)
        bands = torch.tensor(np.array(bands.input_features))
        if whisper:
            length = model.config.max_source_positions = bands.shape[-1] // 2
            model.embed_positions = torch.nn.Embedding.from_pretrained(positions[:length])
        states = model(bands, output_hidden_states=True).hidden_states
        return torch.cat(states[first:]).mean(0).numpy()

    return "transformers, float32", forward


def measure(load, identity, precision, clips):
    """The runtime's name, its outputs, its processor seconds, and its peak memory in MB."""
    name, forward = load(identity, precision)
    with threadpool_limits(1, "blas"):
        forward(clips[0][:3200])
        began = time.process_time()
        outputs = np.vstack([forward(samples) for samples in clips])
        seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return name, outputs, seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--name", default=load_config().encoder.name)
    parser.add_argument("--layer", type=int)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--precisions", nargs="+", choices=get_args(Precision), default=[None])
    options = parser.parse_args()
    clips = read_clips(options.corpus, options.seconds)
    audio = sum(map(len, clips)) / RATE
    identity = apart(find, {"name": options.name, "layer": options.layer or "auto"})
    rows = [apart(measure, reference, identity, None, clips)]
    rows += [apart(measure, ours, identity, precision, clips) for precision in options.precisions]

    print(f"{identity.name}, {identity.layers}: {len(clips)} clips, {audio:.0f} s\n")
    print("| Runtime | Seconds for a second | Times as fast | Output error % | Peak MB |")
    print("|---|---|---|---|---|")
    _, wanted, slowest, _ = rows[0]
    for name, outputs, seconds, megabytes in rows:
        error = 100 * np.linalg.norm(outputs - wanted) / np.linalg.norm(wanted)
        speed = f"{seconds / audio:.3f} | {slowest / seconds:.1f}"
        print(f"| {name} | {speed} | {error:.1f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
