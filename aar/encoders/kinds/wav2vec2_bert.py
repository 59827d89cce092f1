"""Run the first Conformer layers of w2v-BERT 2.0 (Seamless Communication and others, 2023)."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aar.encoders.graph import INPUT, Graph, integers
from aar.encoders.runtime import OnnxEncoder
from aar.errors import AarError

RATE, HOP, WINDOW = 16_000, 160, 400  # Hz, samples, samples
_FFT_SIZE, _BANDS, _LOWEST_HZ, _PREEMPHASIS = 512, 80, 20, 0.97
_STACKED = 2  # frames for each output
_POVEY = np.hanning(WINDOW) ** 0.85  # Kaldi's window
_LONGEST = 2048  # outputs in one pass (41 s); attention's cost grows with the square of this
_VARIANT = {"position_embeddings_type": "relative_key", "hidden_act": "swish"}


class Wav2Vec2Bert(OnnxEncoder):
    rate, step = RATE, _STACKED * HOP / RATE
    used = re.compile(r"(?:wav2vec2_bert\.)?(feature_projection\..*|encoder\.layers\.(\d+)\..*)")
    layers_key = "num_hidden_layers"
    best_depths = (14 / 24, 18 / 24)

    def encode(self, batch: Sequence[np.ndarray]) -> list[np.ndarray]:
        margin = (WINDOW - HOP) // 2  # centres each frame in its hop
        filled = (np.pad(samples, (0, max(HOP - len(samples), 0))) for samples in batch)
        # Zeros would stand out after the logarithm, and shift the chunk's normalisation.
        return [self.forward(np.pad(s, (margin, margin + HOP), "reflect")) for s in filled]

    def forward(self, samples: np.ndarray) -> np.ndarray:
        """(outputs, width) float16; output k has the frames that start k steps into the samples."""
        bands = log_mel(samples)
        bands = (bands - bands.mean(axis=0)) / np.sqrt(bands.var(axis=0, ddof=1) + 1e-7)
        whole = len(bands) // _STACKED * _STACKED
        return self.run(bands[:whole].reshape(-1, _STACKED * _BANDS), _LONGEST)

    def build(self, graph: Graph) -> list[str]:
        for key, supported in _VARIANT.items():
            if self.settings[key] != supported:
                raise AarError(
                    f"{self.identity.name}: its {key} is {self.settings[key]}; "
                    f"give a model with {supported}, such as facebook/w2v-bert-2.0"
                )
        normal = self._normalise(graph, INPUT, "feature_projection.layer_norm")
        hidden = graph.linear(normal, "feature_projection.projection", exact=True)
        states, distances = [hidden], self._distances(graph)
        for layer in (f"encoder.layers.{number}" for number in range(self.layer)):
            hidden = self._feed_forward(graph, hidden, f"{layer}.ffn1")
            hidden = self._attention(graph, hidden, f"{layer}.self_attn", distances)
            hidden = self._convolution(graph, hidden, f"{layer}.conv_module")
            hidden = self._feed_forward(graph, hidden, f"{layer}.ffn2")
            hidden = self._normalise(graph, hidden, f"{layer}.final_layer_norm")
            states.append(hidden)
        return states

    def _distances(self, graph: Graph) -> str:
        """(frames, frames) int64: the row of the distance embedding, for each query and key."""
        left, right = (self.settings[f"{s}_max_position_embeddings"] for s in ("left", "right"))
        keys = graph.frame_numbers(INPUT)
        queries = graph.add("Unsqueeze", keys, integers(1))
        rows = graph.add("Sub", graph.add("Add", keys, integers(left)), queries)
        return graph.add("Clip", rows, np.array(0, np.int64), np.array(left + right, np.int64))

    def _feed_forward(self, graph: Graph, hidden: str, name: str) -> str:
        normal = self._normalise(graph, hidden, f"{name}_layer_norm")
        wide = graph.linear(normal, f"{name}.intermediate_dense")
        change = graph.linear(_gate(graph, wide, wide), f"{name}.output_dense", gain=0.5)
        return graph.add("Add", hidden, change)

    def _attention(self, graph: Graph, hidden: str, name: str, distances: str) -> str:
        embedding = graph.constant(graph.tensors[f"{name}.distance_embedding.weight"].T)

        def position_scores(queries: str) -> str:
            """Few distances are told apart, so each is scored once and then looked up."""
            by_distance = graph.add("MatMul", queries, embedding)
            return graph.add("GatherElements", by_distance, distances, axis=1)

        normal = self._normalise(graph, hidden, f"{name}_layer_norm")
        projections = [f"{name}.linear_{part}" for part in ("q", "k", "v", "out")]
        heads = self.settings["num_attention_heads"]
        return graph.add("Add", hidden, graph.attend(normal, projections, heads, position_scores))

    def _convolution(self, graph: Graph, hidden: str, name: str) -> str:
        normal = self._normalise(graph, hidden, f"{name}.layer_norm")
        gated = _gate(graph, *graph.split(graph.linear(normal, f"{name}.pointwise_conv1"), 2))
        causal = (self.settings["conv_depthwise_kernel_size"] - 1, 0)
        width = self.settings["hidden_size"]
        mixed = graph.convolve(gated, f"{name}.depthwise_conv", causal, groups=width)
        normal = self._normalise(graph, mixed, f"{name}.depthwise_layer_norm")
        change = graph.linear(_gate(graph, normal, normal), f"{name}.pointwise_conv2")
        return graph.add("Add", hidden, change)

    def _normalise(self, graph: Graph, value: str, name: str) -> str:
        return graph.normalise(value, name, self.settings["layer_norm_eps"])


load = Wav2Vec2Bert


def _gate(graph: Graph, value: str, gate: str) -> str:
    """A gated linear unit; swish, if the value is its own gate."""
    return graph.add("Mul", value, graph.add("Sigmoid", gate))


def log_mel(samples: np.ndarray) -> np.ndarray:
    """(frames, bands) Kaldi's filter bank, on the scale of 16-bit samples."""
    frames = sliding_window_view(samples.astype(np.float64) * 2**15, WINDOW)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames[:, 1:] -= _PREEMPHASIS * frames[:, :-1]  # the window is 0 at the first sample
    power = np.abs(np.fft.rfft(frames * _POVEY, _FFT_SIZE)) ** 2
    return np.log((power @ _mel_filters()).clip(np.finfo(np.float32).eps))


@cache
def _mel_filters() -> np.ndarray:
    """(bins, bands). Kaldi's triangles are straight in mels, and librosa's in Hz."""
    bins = np.log1p(np.fft.rfftfreq(_FFT_SIZE, 1 / RATE) / 700)
    edges, spacing = np.linspace(np.log1p(_LOWEST_HZ / 700), bins[-1], _BANDS + 2, retstep=True)
    return (1 - np.abs(bins[:, None] - edges[1:-1]) / spacing).clip(0)
