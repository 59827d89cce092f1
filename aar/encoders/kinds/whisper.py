"""Run the first layers of a Whisper encoder (Radford and others, 2022) on audio of any length.

Whisper's own code pads every input to 30 s. Here the position table is cut to fit instead.
"""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from threading import Lock

import numpy as np
import torch
from torch.nn import functional

from aar.encoders.base import EncoderIdentity
from aar.encoders.hub import read_weights

RATE, HOP, WINDOW = 16_000, 160, 400  # Hz, samples, samples
_LOUDNESS = 0.05  # root mean square; Whisper's input follows the gain
_USED = re.compile(r"(?:model\.)?encoder\.(conv.*|embed_positions.*|layers\.(\d+)\..*)")


class Whisper:
    rate, step = RATE, 2 * HOP / RATE

    def __init__(self, wanted: EncoderIdentity):
        self.identity, settings, tensors = read_weights(wanted, _USED, "encoder_layers")
        if not wanted.constants:
            from librosa.filters import mel  # slow to import, so models store its result

            filters = mel(sr=RATE, n_fft=WINDOW, n_mels=settings["num_mel_bins"])
            self.identity = replace(self.identity, constants={"mel_filters": filters})
        torch.set_num_threads(1)  # chunks run side by side, which fills the cores better
        self._device = torch.accelerator.current_accelerator(True) or torch.device("cpu")
        self._turn = nullcontext() if self._device.type == "cpu" else Lock()  # a chunk fills a GPU
        self._dtype = fastest_type(self._device)
        self._tensors = {name: t.to(self._device, self._dtype) for name, t in tensors.items()}
        self._layers, self._heads = wanted.layer, settings["encoder_attention_heads"]
        self._mel = torch.tensor(self.identity.constants["mel_filters"], dtype=torch.float32)
        self.runtime = f"{self._device.type}, {str(self._dtype).removeprefix('torch.')}"

    def encode(self, batch: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [self.forward(np.pad(samples[HOP:], (0, WINDOW))) for samples in batch]

    @torch.inference_mode()
    def forward(self, samples: np.ndarray) -> np.ndarray:
        """(outputs, width) float16; output k is centred k steps into the samples."""
        bands = self.log_mel(samples * np.float32(_LOUDNESS / (samples.std() + 1e-12)))
        with self._turn:
            hidden = bands.to(self._device, self._dtype)
            for name, stride in (("conv1", 1), ("conv2", 2)):
                hidden = functional.gelu(functional.conv1d(hidden, *self._pair(name), stride, 1))
            positions = self._tensors["embed_positions.weight"]
            parts = hidden.T.tensor_split(-(-hidden.shape[1] // len(positions)))
            outputs = [self._transform(part + positions[: len(part)]) for part in parts]
            return torch.cat(outputs).to("cpu", torch.float16).numpy()

    def log_mel(self, samples: np.ndarray) -> torch.Tensor:
        """(bands, frames) as Whisper was trained on."""
        window = torch.hann_window(WINDOW)
        spectra = torch.stft(
            torch.from_numpy(samples), WINDOW, HOP, window=window, return_complex=True
        )
        power = torch.view_as_real(spectra[:, :-1]).square().sum(-1)
        bands = (self._mel @ power).clamp(min=1e-10).log10()
        return (bands.clamp(min=bands.max() - 8) + 4) / 4

    def _transform(self, hidden: torch.Tensor) -> torch.Tensor:
        for layer in (f"layers.{number}" for number in range(self._layers)):
            normal = self._normalise(hidden, f"{layer}.self_attn_layer_norm")
            queries, keys, values = (
                self._linear(normal, f"{layer}.self_attn.{name}_proj")
                .view(1, len(hidden), self._heads, -1)
                .transpose(1, 2)
                for name in "qkv"
            )
            attended = functional.scaled_dot_product_attention(queries, keys, values)
            joined = attended.transpose(1, 2).reshape(hidden.shape)
            hidden = hidden + self._linear(joined, f"{layer}.self_attn.out_proj")
            normal = self._normalise(hidden, f"{layer}.final_layer_norm")
            wide = functional.gelu(self._linear(normal, f"{layer}.fc1"))
            hidden = hidden + self._linear(wide, f"{layer}.fc2")
        return hidden

    def _pair(self, name: str) -> tuple[torch.Tensor, torch.Tensor | None]:
        return self._tensors[f"{name}.weight"], self._tensors.get(f"{name}.bias")

    def _linear(self, inputs: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(inputs, *self._pair(name))

    def _normalise(self, inputs: torch.Tensor, name: str) -> torch.Tensor:
        return functional.layer_norm(inputs, inputs.shape[1:], *self._pair(name))


load = Whisper


def fastest_type(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it; imitating it is many times slower than float32."""
    if device.type != "cpu":
        return torch.float16
    abilities = torch.cpu.get_capabilities()
    native = abilities.get("avx512_bf16") or abilities.get("amx_bf16")
    return torch.bfloat16 if native else torch.float32
