"""Cut a recording into syllable-like segments, with no model."""

from aar.config import Overrides, load_config
from aar.files.audio import Audio, Source, as_source, read_blocks
from aar.neural.speech_detector import speech_log_odds
from aar.signal.non_speech import speech_parts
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
    """The segments of a file, or of an array of samples at `rate` Hz.

    Pauses, music and other sounds are in none.
    """
    settings, segments = load_config(config), []
    source, model_rate = as_source(audio, rate, channel), settings.features.rate
    blocks = cut_at_pauses(read_blocks(source, model_rate), model_rate)
    if settings.segmentation.detect_speech:
        blocks = speech_parts(blocks, model_rate, speech_log_odds)
    for start, samples in blocks:
        times = find_segments(energy_vad(samples, model_rate), settings.segmentation)
        segments += [Segment(*pair) for pair in (start + times).round(3).tolist()]
    return segments
