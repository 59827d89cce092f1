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
    settings = load_config(config)
    source = as_source(audio, rate, channel)
    own_rate = settings.features.rate
    return [
        Segment(*times)
        for start, samples in cut_at_pauses(read_blocks(source, own_rate), own_rate)
        for times in (start + find_segments(energy_vad(samples, own_rate), settings.segmentation))
        .round(3)
        .tolist()
    ]
