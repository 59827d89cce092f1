"""Run the first layers of a Whisper encoder (Radford and others, 2022) on audio of any length.

Whisper's own code pads every input to 30 s. Here the position table is cut to fit instead.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aar.encoders.base import EncoderIdentity
from aar.encoders.graph import INPUT, Graph
from aar.encoders.runtime import OnnxEncoder

RATE, HOP, WINDOW = 16_000, 160, 400  # Hz, samples, samples
_STRIDE = 2  # frames for each output
_LOUDNESS = 0.05  # root mean square; Whisper's input follows the gain
_HANN = np.hanning(WINDOW + 1)[:-1]


class Whisper(OnnxEncoder):
    rate, step = RATE, _STRIDE * HOP / RATE
    used = re.compile(r"(?:model\.)?encoder\.(conv.*|embed_positions.*|layers\.(\d+)\..*)")
    layers_key = "encoder_layers"
    best_depths = (7 / 12, 7 / 12)

    def __init__(self, wanted: EncoderIdentity):
        super().__init__(wanted)
        self._positions = len(self.checkpoint["embed_positions.weight"])
        if not wanted.constants:
            from librosa.filters import mel  # slow to import, so models store its result

            filters = mel(sr=RATE, n_fft=WINDOW, n_mels=self.settings["num_mel_bins"])
            self.identity = replace(self.identity, constants={"mel_filters": filters})

    def encode(self, batch: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [self.forward(np.pad(samples[HOP:], (0, WINDOW))) for samples in batch]

    def forward(self, samples: np.ndarray) -> np.ndarray:
        """(outputs, width) float16; output k is centred k steps into the samples."""
        bands = self.log_mel(samples * np.float32(_LOUDNESS / (samples.std() + 1e-12)))
        return self.run(bands, self._positions, _STRIDE)

    def log_mel(self, samples: np.ndarray) -> np.ndarray:
        """(frames, bands) as Whisper was trained on."""
        frames = sliding_window_view(np.pad(samples, WINDOW // 2, "reflect"), WINDOW)[::HOP][:-1]
        power = np.abs(np.fft.rfft(frames * _HANN)) ** 2
        bands = np.log10((power @ self.identity.constants["mel_filters"].T).clip(1e-10))
        return (bands.clip(bands.max() - 8) + 4) / 4

    def build(self, graph: Graph) -> list[str]:
        hidden = INPUT
        for name, stride in (("conv1", 1), ("conv2", _STRIDE)):
            hidden = graph.add("Gelu", graph.convolve(hidden, name, (1, 1), stride))
        table = graph.tensors["embed_positions.weight"]
        hidden = graph.add("Add", hidden, graph.add("Gather", table, graph.frame_numbers(hidden)))
        states, heads = [hidden], self.settings["encoder_attention_heads"]
        for layer in (f"layers.{number}" for number in range(self.layer)):
            normal = graph.normalise(hidden, f"{layer}.self_attn_layer_norm")
            projections = [f"{layer}.self_attn.{name}_proj" for name in ("q", "k", "v", "out")]
            hidden = graph.add("Add", hidden, graph.attend(normal, projections, heads))
            normal = graph.normalise(hidden, f"{layer}.final_layer_norm")
            wide = graph.add("Gelu", graph.linear(normal, f"{layer}.fc1"))
            hidden = graph.add("Add", hidden, graph.linear(wide, f"{layer}.fc2"))
            states.append(hidden)
        return states


load = Whisper
