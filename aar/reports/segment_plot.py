"""A picture of how a recording is segmented: waveform, spectrogram, group delay and boundaries."""

import io
from pathlib import Path

import numpy as np
from matplotlib import mlab
from matplotlib.figure import Figure

from aar.config import Overrides, SegmentationSettings, load_config
from aar.errors import AarError
from aar.files.audio import Audio, Source, as_source, read_blocks
from aar.files.text import PathName, check_new, write_new
from aar.progress import log
from aar.reports.page import page, picture
from aar.signal.segmentation import find_segments, level_delays
from aar.signal.vad import ENERGY_STEP, cut_at_pauses, energy_vad

SUFFIXES = (".png", ".svg", ".pdf", ".html")
_FEWEST_SAMPLES = 512


def plot_segments(
    audio: Audio | Source,
    path: PathName,
    rate: int | None = None,
    *,
    channel: int | None = None,
    config: Overrides = None,
    overwrite: bool = False,
) -> None:
    """Draw the recording, or its first 25 seconds at most, in the format of `path`'s suffix."""
    settings, source, target = load_config(config), as_source(audio, rate, channel), Path(path)
    suffix, model_rate = target.suffix.lower(), settings.features.rate
    if suffix not in SUFFIXES:
        raise AarError(f"{target}: not a kind of picture; end the name in {', '.join(SUFFIXES)}")
    recording = getattr(source, "path", source)
    check_new(target, overwrite, [recording] if isinstance(recording, Path) else [])
    blocks = cut_at_pauses(read_blocks(source, model_rate), model_rate)
    samples = next(blocks)[1]
    if len(samples) < _FEWEST_SAMPLES:
        raise AarError(f"{source}: too short to draw; give a longer recording")
    if next(blocks, None):
        log.warning("%s shows the first %.1f seconds", target, len(samples) / model_rate)
    figure = _draw(samples, model_rate, settings.segmentation)
    if suffix == ".html":
        data = page(f"Segments of {Path(str(source)).name}", [picture(figure, "The segments")])
    else:
        figure.savefig(buffer := io.BytesIO(), format=suffix[1:], dpi=110)
        data = buffer.getvalue()
    write_new(target, [data], overwrite)


def _draw(samples: np.ndarray, rate: int, settings: SegmentationSettings) -> Figure:
    seconds, vad = len(samples) / rate, energy_vad(samples, rate)
    figure = Figure((min(max(3 * seconds, 9), 36), 5.5), layout="constrained")
    wave, spectrum, delay = panels = figure.subplots(3, sharex=True)
    wave.plot(np.arange(len(samples)) / rate, samples, linewidth=0.4, color="#234")
    wave.set(ylabel="waveform", xlim=(0, seconds))
    power, _, _ = mlab.specgram(samples, 128, rate, pad_to=512, noverlap=96)
    levels = 10 * np.log10(power.clip(min=1e-7 * power.max() + 1e-30))
    spectrum.imshow(
        levels, "Greys", aspect="auto", origin="lower", extent=(0, seconds, 0, rate / 2000)
    )
    spectrum.set(ylabel="kHz")
    for number, values in enumerate(level_delays(vad, settings), 1):
        delay.plot(
            np.arange(len(values)) * ENERGY_STEP, values, linewidth=1, label=f"level {number}"
        )
    delay.set(ylabel="group delay", xlabel="seconds")
    if vad.level:
        delay.legend(loc="upper right")
    for boundary in np.unique(find_segments(vad, settings)):
        for panel in panels:
            panel.axvline(boundary, color="#d22", linewidth=0.8)
    return figure
