"""The list of streams, each with an input, a scorer and a weight. config.yaml describes it."""

from typing import Literal

from aar.config import DEFAULT_CONFIG, Settings, Weights, fixed_block, load_config
from aar.files.text import to_record

ADAPTED = "adapted"  # the input that is the paired streams' features, side by side


class Stream(Settings, frozen=True):
    name: str
    input: str
    scorer: Literal["gmm", "tdnn"]
    weight: str = ""
    tried: tuple[float, ...] = ()
    context: str = ""
    aligns: bool = False
    rescores: bool = False

    @property
    def encoded(self) -> bool:
        """Whether its input is an encoder's outputs, which speaker adaptation does not change."""
        return self.scorer == "tdnn" and self.input != ADAPTED

    def is_on(self, weights: Weights) -> bool:
        return bool(getattr(weights, self.weight))


STREAMS = {
    name: to_record({"name": name, **keys}, Stream, DEFAULT_CONFIG)
    for name, keys in fixed_block("streams").items()
}
GMM_STREAMS = [name for name, stream in STREAMS.items() if stream.scorer == "gmm"]
NNET_STREAMS = [stream for stream in STREAMS.values() if stream.scorer == "tdnn"]
PRIMARY = GMM_STREAMS[0]  # aligns the training speech, and sets the scale of the scores
PAIRED = [name for name in GMM_STREAMS if STREAMS[name].weight]  # entropy weighs these two


def added_streams(preset: str) -> list[Stream]:
    """The streams that are off by default, and that this preset turns on."""
    default, weights = load_config().weights, load_config(preset=preset).weights
    return [s for s in NNET_STREAMS if s.is_on(weights) and not s.is_on(default)]
