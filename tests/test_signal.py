import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.fft import dct, idct
from toy_speech import RATE, say

import aar
from aar.config import load_config
from aar.signal.features import CepstralExtractor
from aar.signal.frontend import FrontEnd
from aar.signal.segmentation import group_delay
from aar.signal.vad import LONGEST_CHUNK, cut_at_pauses

CONFIG = load_config()
FRONT_END = FrontEnd(CepstralExtractor.design(CONFIG.features), CONFIG.segmentation, RATE)


def humps(lengths, depths):
    """A buzz whose loudness dips to each depth between humps; and the dips' times."""
    edges = 0.5 + np.cumsum([0, *lengths])
    times = np.arange(int((edges[-1] + 0.5) * RATE)) / RATE
    envelope = ((times > edges[0]) & (times < edges[-1])).astype(float)
    for edge, depth in zip(edges[1:-1], depths, strict=True):
        envelope *= 1 - (1 - depth) * np.exp(-(((times - edge) / 0.02) ** 2))
    buzz = sum(np.sin(2 * np.pi * 150 * k * times) for k in range(1, 9))
    return 0.05 * buzz * envelope + 1e-4 * np.random.default_rng(0).normal(size=len(times)), edges


@pytest.mark.parametrize("seed", range(5))
def test_planted_dips_become_boundaries(seed):
    random = np.random.default_rng(seed)
    samples, edges = humps(random.uniform(0.13, 0.155, 30), random.uniform(0.05, 0.4, 29))
    segments = aar.segment(samples, RATE)
    assert [s.start for s in segments] + [segments[-1].end] == pytest.approx(edges, abs=0.02)


def test_the_second_level_recuts_what_the_first_leaves_too_long():
    samples, edges = humps([0.2, 0.12, 0.12, 0.2], [0.02, 0.35, 0.02])
    coarse = {"coarse_hz": 7, "longest_ms": 220}
    one, two = (
        aar.segment(samples, RATE, config={"segmentation": coarse | {"levels": n}}) for n in (1, 2)
    )
    assert min(abs(s.start - edges[2]) for s in one) > 0.05
    assert min(abs(s.start - edges[2]) for s in two) < 0.02


def test_group_delay_does_not_depend_on_where_blocks_fall():
    energy = np.exp(np.convolve(np.random.default_rng(0).normal(size=3000), np.hanning(20), "same"))
    whole, shifted = group_delay(energy, 16), group_delay(energy[200:], 16)
    assert np.corrcoef(whole[400:], shifted[200:])[0, 1] > 0.98


@settings(max_examples=30)
@given(st.integers(0, 40_000), st.floats(0.01, 30))
def test_segments_are_ordered_and_frames_agree(length, gain):
    samples = np.float32(gain) * say(["sama", "tiku", "solate"])[0][3000 : 3000 + length]
    edges = [time for s in aar.segment(samples, RATE) for time in (s.start, s.end)]
    assert edges == sorted(edges) and all(0 <= time <= len(samples) / RATE for time in edges)
    for chunk in FRONT_END.chunks([(0, samples)]):
        features = chunk.inputs["cepstra"]
        assert features.shape == (chunk.frames, 6 * (1 + CONFIG.features.cepstra))
        assert np.isfinite(features).all() and chunk.segments.max() <= chunk.frames


def test_features_ignore_gain():
    blocks = [(0, say(["sama", "kimo"])[0] * gain) for gain in (0.25, 8)]
    quiet, loud = (chunk.inputs["cepstra"] for chunk in FRONT_END.chunks(blocks))
    np.testing.assert_allclose(quiet, loud, atol=0.02)


def test_statics_follow_the_published_formulas():
    own = replace(
        CONFIG.features, modgdf_alpha=0.4, modgdf_gamma=0.9, modgdf_smoothing=8, modgdf_warp="none"
    )
    front_end, frame = CepstralExtractor.design(own), np.random.default_rng(0).normal(size=400)
    x = frame * np.hamming(400)
    plain, ramped = np.fft.rfft(x, 512), np.fft.rfft(np.arange(400) * x, 512)
    smooth = np.exp(
        idct(dct(np.log(abs(plain)), norm="ortho") * (np.arange(257) < 8), norm="ortho")
    )
    tau = (plain.real * ramped.real + plain.imag * ramped.imag) / smooth ** (2 * 0.9)
    mfcc, modgdf = front_end._statics(frame[None].astype(np.float32))[0][0, :, : 1 + own.cepstra]
    kept = slice(1, 1 + own.cepstra)
    assert modgdf[1:] == pytest.approx(
        dct(np.sign(tau) * abs(tau) ** 0.4, norm="ortho")[kept], abs=0.02
    )
    assert mfcc[1:] == pytest.approx(
        dct(np.log(front_end.mel_filters @ abs(plain) ** 2), norm="ortho")[kept], abs=1e-3
    )


def test_long_audio_is_cut_in_pauses_and_loses_nothing():
    sentences = [say(["sama", "tiku", "solate"], seed=seed) for seed in range(40)]
    whole = np.concatenate([samples for samples, _ in sentences])
    pieces = list(cut_at_pauses(np.array_split(whole, 17), RATE))
    assert len(pieces) > 2 and max(len(samples) for _, samples in pieces) <= LONGEST_CHUNK * RATE
    assert np.array_equal(np.concatenate([samples for _, samples in pieces]), whole)
    for start, _ in pieces[1:]:
        assert abs(whole[round(start * RATE) - 800 :][:1600]).max() < 0.005
