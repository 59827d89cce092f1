"""Audio as people bring it: joined, cut off, late, in several channels, and not on disk."""

import io
import os
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
import soundfile
import soxr
from conftest import SAID
from toy_speech import RATE, say

import aar
from aar.files import ffmpeg
from aar.files.audio import Excerpt, as_source, count_channels, read_header, read_samples
from aar.files.channels import LiveMixer
from aar.files.pipes import read_pipe

VOICE = np.tile(say(SAID, 11)[0], 3).astype(np.float32)
OTHER = np.resize(say(["lika", "ta", "mosa"], 3)[0], len(VOICE)).astype(np.float32)
SECONDS = len(VOICE) / RATE
NOISE = np.random.default_rng(0).normal(0, 1, len(VOICE)).astype(np.float32)
CODECS = {"mp3": "libmp3lame", "adts": "aac", "mp4": "aac", "flac": "flac", "mpegts": "mp2"}


def add_track(container, codec, rate=48000, layout="mono"):
    options = {"aac_pns": "0"} if codec == "aac" else {}  # its noise differs in every decoding
    return container.add_stream(codec, rate, options, layout=layout)


def packets(stream, samples, start=0.0):
    values = soxr.resample(samples, RATE, stream.codec_context.sample_rate)
    frame = av.AudioFrame.from_ndarray(values[None], "flt", "mono")
    frame.sample_rate = stream.codec_context.sample_rate
    frame.pts, frame.time_base = round(start * frame.sample_rate), Fraction(1, frame.sample_rate)
    return [*stream.encode(frame), *stream.encode()]


def encoded(form, samples=VOICE, rate=48000, layout="mono", **options):
    with av.open(data := io.BytesIO(), "w", form, options=options) as container:
        stream = add_track(container, CODECS.get(form, "libopus"), rate, layout)
        container.mux(packets(stream, samples))
    return data.getvalue()


def saved(samples=VOICE, form="WAV", subtype=None, rate=RATE):
    soundfile.write(
        data := io.BytesIO(), soxr.resample(samples, RATE, rate), rate, subtype, None, form
    )
    return data.getvalue()


def read(audio, rate=None, channel=None):
    return read_samples(as_source(audio, rate, channel), RATE)


def likeness(samples, wanted):
    return abs(np.corrcoef(samples[: len(wanted)], wanted[: len(samples)])[0, 1])


def find(samples, wanted):
    """The time at which `wanted` starts."""
    size = len(samples) + len(wanted)
    match = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(wanted, size).conj(), size)
    return match[: len(samples)].argmax() / RATE


def unknown_length_flac():
    data = saved(np.r_[VOICE, OTHER], "FLAC")
    return data[:22] + bytes(4) + data[26:]


TWO_PARTS = {
    "joined mp3": lambda: encoded("mp3") + encoded("mp3", OTHER),
    "mp3 with no header": lambda: encoded("mp3", np.r_[VOICE, OTHER], write_xing="0"),
    "mp3 that changes": lambda: encoded("mp3", rate=22050) + encoded("mp3", OTHER, 48000, "stereo"),
    "aac that changes": lambda: encoded("adts", rate=44100) + encoded("adts", OTHER, 48000),
    "chained ogg": lambda: encoded("ogg") + saved(OTHER, "OGG", "VORBIS"),
    "joined flac": lambda: saved(VOICE, "FLAC") + saved(OTHER, "FLAC"),
    "joined wav": lambda: saved(VOICE) + saved(OTHER, rate=22050),
    "joined broadcast": lambda: encoded("mpegts") + encoded("mpegts", OTHER),
    "flac from a pipe": unknown_length_flac,
    "wav from a pipe": lambda: saved()[:40] + b"\xff" * 4 + saved(np.r_[VOICE, OTHER])[44:],
}


@pytest.mark.parametrize("kind", TWO_PARTS)
def test_a_file_is_read_whole(kind, capfd):
    source = as_source(TWO_PARTS[kind](), None)
    samples = read_samples(source, RATE)
    assert len(samples) / RATE == pytest.approx(read_header(source)[0], abs=0.002)
    assert len(samples) / RATE == pytest.approx(2 * SECONDS, abs=0.25)
    start = find(samples, OTHER)
    assert start == pytest.approx(SECONDS, abs=0.2)
    assert likeness(samples[round(start * RATE) :], OTHER) > 0.8 and not capfd.readouterr().err


CUT = {
    "wav": saved,
    "aiff": lambda: saved(form="AIFF"),
    "sph": lambda: saved(form="NIST"),
    "flac": lambda: saved(form="FLAC"),
    "mp3": lambda: encoded("mp3"),
    "ogg": lambda: encoded("ogg"),
    "webm": lambda: encoded("webm"),
    "m4a": lambda: encoded("mp4", movflags="empty_moov", frag_duration="60000000"),
}


@pytest.mark.parametrize("kind", CUT)
def test_a_cut_off_file_gives_what_is_there_and_one_warning(kind, tmp_path, capfd):
    data = CUT[kind]()
    (path := tmp_path / f"cut.{kind}").write_bytes(data[: len(data) * 3 // 4])
    samples = read(path)
    assert 0.5 < len(samples) / len(VOICE) < 0.85
    assert likeness(samples[round(find(samples, VOICE[:RATE]) * RATE) :], VOICE) > 0.8
    assert len(read(Excerpt(path, 1, 2))) == RATE
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith(f"warning: {path}") and "cut off" in line


@pytest.mark.parametrize("stated", [0, 20_000])
def test_a_wav_whose_header_was_never_finished_is_read_whole(stated, capfd):
    data = saved()
    samples = read(data[:40] + stated.to_bytes(4, "little") + data[44:])
    np.testing.assert_allclose(samples, VOICE, atol=1e-4)
    assert "unfinished" in capfd.readouterr().err


@pytest.mark.parametrize("kind", ["flac", "ogg"])
def test_speech_after_damage_keeps_its_time(kind, capfd):
    data = bytearray(encoded(kind, np.r_[VOICE, OTHER]))
    data[len(data) // 4 : len(data) // 4 + 2000] = bytes(2000)
    assert find(read(data), OTHER) == pytest.approx(SECONDS, abs=0.02)
    assert capfd.readouterr().err.count("damaged") == 1


def test_an_m4a_with_no_index_is_refused_with_the_cause():
    with pytest.raises(aar.AarError, match="index is missing"):
        read(encoded("mp4")[:20_000])


@pytest.mark.parametrize("form", ["mp4", "matroska"])
def test_the_default_track_is_read_at_its_times_against_the_video(form):
    with av.open(data := io.BytesIO(), "w", form) as container:
        picture = container.add_stream("mpeg4", 5, width=16, height=16)
        commentary, default = add_track(container, "aac"), add_track(container, "aac")
        commentary.disposition, default.disposition = 0, av.stream.Disposition.default.value
        container.mux([*picture.encode(av.VideoFrame(16, 16, "yuv420p")), *picture.encode()])
        container.mux(packets(commentary, NOISE / 9))
        for packet in packets(default, np.r_[VOICE, OTHER], start=2):
            if packet.pts * packet.time_base > 2 + SECONDS:
                packet.pts = packet.dts = packet.pts + round(3 / packet.time_base)
            container.mux(packet)
    samples = read(data)
    assert find(samples, VOICE) == pytest.approx(2, abs=0.03)
    assert find(samples, OTHER) == pytest.approx(5 + SECONDS, abs=0.03)


@pytest.mark.parametrize(
    ("form", "options"),
    [("mp3", {}), ("mp3", {"write_xing": "0"}), ("webm", {"live": "1"}), ("mp4", {}), ("ogg", {})],
)
def test_excerpts_are_exact_and_decode_little_else(form, options, tmp_path, monkeypatch):
    (path := tmp_path / "long").write_bytes(encoded(form, np.tile(VOICE, 4), RATE, **options))
    seconds, rate = read_header(path)
    decoded, decode = [], ffmpeg._Codec.decode
    monkeypatch.setattr(ffmpeg._Codec, "decode", lambda *given: decoded.append(1) or decode(*given))
    whole = read_samples(path, rate)
    starts = np.random.default_rng(0).permutation(np.arange(0.25, seconds - 2, 2))
    with ThreadPoolExecutor(3) as pool:
        parts = list(pool.map(lambda at: read_samples(Excerpt(path, at, at + 2), rate), starts))
    for start, part in zip(starts, parts, strict=True):
        np.testing.assert_allclose(part, whole[round(start * rate) :][: 2 * rate], atol=1e-3)
    assert len(decoded) < 4 * seconds * 50  # packets last 20 ms or more


def test_a_file_that_changes_is_probed_again(tmp_path):
    (path := tmp_path / "a.wav").write_bytes(saved(VOICE[:RATE]))
    assert read_header(path) == (1, RATE)
    path.write_bytes(saved(VOICE[: 2 * RATE]))
    assert read_header(path) == (2, RATE)


def test_a_playlist_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        text = f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{address}\n#EXT-X-ENDLIST\n"
        (tmp_path / "a.m3u8").write_text(text)
        with pytest.raises(aar.AarError, match="not readable audio"):
            read(tmp_path / "a.m3u8")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


HUM = np.sin(2 * np.pi * 50 * np.arange(len(VOICE)) / RATE).astype(np.float32)
ONE_VOICE = {
    "opposite": [VOICE, -VOICE],
    "opposite and weaker": [-0.7 * VOICE, VOICE],
    "opposite at the end": [VOICE, np.r_[VOICE[:-RATE], -VOICE[-RATE:]]],
    "delayed": [VOICE, np.roll(VOICE, 12)],
    "dead": [0 * VOICE, VOICE],
    "noise": [NOISE, VOICE],
    "noisy copy": [VOICE + NOISE / 20, VOICE],
    "clicks": [np.float32(np.arange(len(VOICE)) % 5000 == 4999) + NOISE * 1e-4, VOICE],
    "hum": [VOICE, HUM],
    "surround": [NOISE / 9, -NOISE[::-1] / 9, VOICE, HUM, 0 * VOICE, 0 * VOICE],
}


def mix_live(channels, size):
    mixer, edges = LiveMixer(RATE, channels.shape[1]), range(0, len(channels) + size, size)
    return np.concatenate([*(mixer.mix(channels[a:b]) for a, b in pairwise(edges)), mixer.finish()])


@pytest.mark.parametrize("kind", ONE_VOICE)
def test_mixing_neither_cancels_nor_buries_a_voice(kind):
    channels = np.stack(ONE_VOICE[kind], axis=1)
    live = mix_live(channels, 333)
    np.testing.assert_array_equal(live, mix_live(channels, 50_000))
    for samples in (read(channels, RATE), read(saved(channels, subtype="FLOAT")), live):
        assert max(likeness(samples, np.roll(VOICE, delay)) for delay in (0, 12)) > 0.99
        assert samples.std() > 0.6 * VOICE.std() and len(samples) == len(VOICE)


def test_music_on_the_other_channel_is_kept_out():
    times, random = np.arange(len(VOICE)) / RATE, np.random.default_rng(0)
    pitches = 330 * 2 ** (random.choice([0, 2, 4, 7, 9], 100)[(times // 0.3).astype(int)] / 12)
    music = np.float32(np.sin(2 * np.pi * pitches * times) * np.exp(-8 * (times % 0.3)))
    voice = np.r_[VOICE, NOISE[:RATE] * 4e-4][-len(VOICE) :]
    np.testing.assert_array_equal(read(np.stack([music, voice], axis=1), RATE), voice)


def test_a_speaker_on_a_hissing_channel_is_not_dropped():
    first, second = np.r_[VOICE, 0 * OTHER], np.r_[0 * VOICE, OTHER]
    hiss = np.random.default_rng(0).normal(0, OTHER.std() / 2, len(second))
    samples = read(np.stack([first, second + hiss], axis=1), RATE)
    assert likeness(samples[len(VOICE) :], OTHER) > 0.8


def test_noise_that_starts_late_is_not_taken_for_a_voice():
    late = NOISE * (np.arange(len(VOICE)) > 2 * RATE)
    np.testing.assert_array_equal(read(np.stack([late, VOICE], axis=1), RATE), VOICE)


@pytest.mark.parametrize("leak", [0, 0.1, -0.3])
def test_a_speaker_on_each_channel_is_read_mixed_or_alone(leak, tmp_path):
    first, second = np.r_[VOICE, NOISE * 4e-4], np.r_[NOISE[::-1] * 4e-4, OTHER / 3]
    channels = np.stack([first + leak * second, second + leak * first], axis=1)
    (path := tmp_path / "two.wav").write_bytes(saved(channels, subtype="FLOAT"))
    for samples in (read(path), mix_live(channels, 999)):
        for part, voice in zip(np.split(samples, 2), (VOICE, OTHER / 3), strict=True):
            assert likeness(part, voice) > 0.95 and part.std() > 0.4 * voice.std()
    np.testing.assert_allclose(read(Excerpt(path, 1, 2)), read(path)[RATE : 2 * RATE], atol=1e-6)
    np.testing.assert_array_equal(read(Excerpt(path, 1, channel=2)), channels[RATE:, 1])
    assert count_channels(path) == 2
    with pytest.raises(aar.AarError, match=r"two\.wav: there is no channel 3"):
        read(path, channel=3)


def test_a_piped_wav_that_states_no_length_gives_the_chosen_channel():
    data = saved(np.stack([OTHER, VOICE], axis=1)[:9000])
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        pipe.write(data[:40] + bytes(4) + data[44:])
    with open(reader, "rb"):
        _, chunks = read_pipe(reader, None, channel=2)
        np.testing.assert_allclose(np.concatenate(list(chunks)), VOICE[:9000], atol=1e-4)


class Unseekable:
    def __init__(self, data):
        self.read = io.BytesIO(data).read


@pytest.mark.parametrize("make", [saved, lambda: encoded("mp4")])
def test_open_files_bytes_and_named_pipes_read_as_paths_do(make, tmp_path):
    (path := tmp_path / "a").write_bytes(data := make())
    os.mkfifo(tmp_path / "pipe")
    with path.open("rb") as file, ThreadPoolExecutor() as pool:
        pool.submit((tmp_path / "pipe").write_bytes, data)
        for audio in (tmp_path / "pipe", data, bytearray(data), file, file, Unseekable(data)):
            np.testing.assert_array_equal(read(audio), read(path))
    assert read_header(source := as_source(data, None)) == read_header(
        pickle.loads(pickle.dumps(source))
    )
    with path.open() as text, pytest.raises(aar.AarError, match='"rb"'):
        read(text)


def test_jobs_take_bytes_and_a_channel(cli, model_path, recognizer, tmp_path):
    voice = say(SAID, 11)[0]
    channels = np.stack([OTHER[: len(voice)], voice], axis=1)
    (path := tmp_path / "two.wav").write_bytes(data := saved(channels))
    assert recognizer.recognize(io.BytesIO(data), channel=2).text.split() == SAID
    assert cli("recognize", path, "-m", model_path, "--channel", 2).out.split() == SAID
    assert aar.segment(channels, RATE, channel=2) == aar.segment(voice, RATE)
    assert "no channel 3" in cli("segment", path, "--channel", 3).err
    live = recognizer.live(RATE)
    stretches = live.feed(np.stack([voice, -voice], axis=1)) + live.finish()
    assert [word.word for words in stretches for word in words] == SAID
