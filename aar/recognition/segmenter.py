"""Cut a recording into syllable-like segments, with no model."""

from aar.config import Overrides, load_config
from aar.files.audio import Audio, Source, as_source, read_blocks
from aar.signal.segmentation import find_segments
from aar.signal.vad import cut_at_pauses, energy_vad
from aar.transcript import Segment


def segment(
    audio: Audio | Source,
    rate: int | None = None,
    *,
    channel: int | None = None,
    config: Overrides = None,
) -> list[Segment]:
    """The segments of a file, or of an array of samples at `rate` Hz. Pauses are in none."""
    settings, segments = load_config(config), []
    blocks = read_blocks(as_source(audio, rate, channel), settings.features.rate)
    for start, samples in cut_at_pauses(blocks, settings.features.rate):
        times = find_segments(energy_vad(samples, settings.features.rate), settings.segmentation)
        segments += [Segment(*pair) for pair in (start + times).round(3).tolist()]
    return segments
