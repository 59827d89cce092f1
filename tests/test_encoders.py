"""Tiny random encoders against transformers, their caches and threads, and `accurate` with one."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import BRIEF, NO_COPIES, SAID
from test_commands import assert_one_line
from toy_speech import RATE, say, write_corpus

import aar
from aar.config import load_config
from aar.encoders import base, hub, store
from aar.encoders.base import EncoderIdentity
from aar.workers import parallel_map

runtime = pytest.importorskip("aar.encoders.runtime")
safetensors = pytest.importorskip("safetensors.numpy")
ml_dtypes = pytest.importorskip("ml_dtypes")

TINY = Path(__file__).parent / "data/encoders"  # with transformers' outputs; see make.py there
ERRORS = {"float32": 0.001, "float16": 0.003, "int8": 0.02, "int7": 0.03}  # the most, relative


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return shutil.copytree(TINY / "whisper", tmp_path_factory.mktemp("whisper") / "Tiny")


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return shutil.copytree(TINY / "bert", tmp_path_factory.mktemp("bert") / "Tiny")


@pytest.fixture(params=["whisper", "bert"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=ERRORS)
def precision(request, monkeypatch):
    if request.param == "int8" and runtime.choose_device()[1] != "int8":
        pytest.skip("8-bit weights may overflow on this processor")
    monkeypatch.setattr(runtime, "choose_device", lambda: ("CPUExecutionProvider", request.param))
    monkeypatch.setattr(base, "_LOADED", {})
    return request.param


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty folder for converted encoders."""
    monkeypatch.setattr(store, "any_cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(base, "_LOADED", {})
    return tmp_path / "cache" / store.WEIGHTS


@pytest.fixture(scope="module")
def accurate(bert, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("accurate") / "model"
    config = {"encoder": {"name": str(bert)}, "training": {"degraded_copies": 1}}
    aar.train(corpus, folder, preset="accurate", config=config)
    return folder


def identity_of(folder, layer=2):
    """It is loaded afresh."""
    settings = load_config({"encoder": {"name": str(folder), "layer": layer}})
    return EncoderIdentity.find(settings.encoder)


def speech(length):
    samples = np.resize(soundfile.read(TINY / "../format-1/said.flac")[0][8000:], length)
    return (samples * 0.05 / samples.std()).astype(np.float32)


def outputs_of(folder):
    return identity_of(folder).encode([speech(RATE)], RATE, 0.02)[0]


def reference(name, length):
    with np.load(TINY / f"{name}.npz") as outputs:
        return outputs[str(length)]


def assert_near(found, wanted, precision):
    assert found.shape == wanted.shape
    assert np.linalg.norm(found - wanted) < ERRORS[precision] * np.linalg.norm(wanted)


@pytest.mark.parametrize("length", [1600, 4801, 48_161, 100_079])
def test_w2v_bert_equals_the_reference_implementation(bert, precision, length):
    found = identity_of(bert).load().forward(speech(length))
    assert_near(found, reference("bert", length), precision)


def test_a_range_of_layers_gives_their_mean(bert):
    layers = (1, 2, [1, 2])
    one, two, both = (identity_of(bert, n).load().forward(speech(RATE)) for n in layers)
    np.testing.assert_allclose(both, (one + two) / 2, atol=0.01)


@pytest.mark.parametrize("length", [4801, 48_321, 30 * RATE])
def test_whisper_equals_the_reference_with_its_positions_cut(whisper, precision, length):
    wanted = reference("whisper", length)
    found = identity_of(whisper).load().forward(speech(length))[: len(wanted)]
    assert_near(found, wanted, precision)


@pytest.mark.parametrize("frames", [1, 2, 11, 4001, 4333])
@pytest.mark.parametrize("gain", [0, 1])
def test_any_length_and_silence_give_an_output_for_each_step(either, frames, gain):
    (outputs,) = identity_of(either).load().encode([gain * speech(160 * frames)])
    assert 0 <= len(outputs) - (frames + 1) // 2 <= 1 and np.isfinite(outputs).all()


@pytest.mark.parametrize("rate", [RATE, 8000])
def test_an_output_is_centred_in_its_step(either, rate, tmp_path):
    path = shutil.copytree(either, tmp_path / "copy") / "model.safetensors"
    # The Conformer's causal convolution carries a click on to later outputs, so it is turned off.
    safetensors.save_file(
        {k: v * ("pointwise_conv2" not in k) for k, v in safetensors.load_file(path).items()}, path
    )
    encoder, centres = identity_of(path.parent), []
    for seed in range(8):
        hum = np.random.default_rng(seed).normal(0, 0.1, 2 * rate).astype(np.float32)
        click = hum.copy()
        click[round(0.61 * rate)] += 1  # the middle of step 30
        click *= hum.std() / click.std()
        one, other = np.array(encoder.encode([hum, click], rate, 0.02), float)
        change = np.linalg.norm(one - other, axis=1)[27:34] ** 2
        centres.append(np.average(np.arange(27, 34), weights=change))
    assert np.mean(centres) == pytest.approx(30, abs=0.25)


@pytest.mark.parametrize(
    ("name", "key", "layers", "best"),
    [("whisper", "encoder_layers", 12, 7), ("bert", "num_hidden_layers", 24, (14, 18))],
)
def test_a_name_alone_chooses_that_kinds_best_layer(
    request, monkeypatch, tmp_path, name, key, layers, best
):
    folder = with_settings(request.getfixturevalue(name), tmp_path, **{key: layers})
    monkeypatch.setattr(runtime.OnnxEncoder, "_convert", lambda _: None)
    settings = load_config({"encoder": {"name": str(folder)}}).encoder
    assert EncoderIdentity.find(settings).layer == best


def with_settings(folder, tmp_path, **changes):
    path = shutil.copytree(folder, tmp_path / "changed") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path.parent


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_hidden_layers": 1}, "it has 1 layers; lower `encoder.layer`"),
        ({"position_embeddings_type": "rotary"}, "give a model with relative_key"),
        ({"model_type": "hubert"}, "give one of: wav2vec2_bert, whisper"),
    ],
)
def test_an_unsuitable_checkpoint_is_named_with_its_fix(bert, tmp_path, changes, message):
    with pytest.raises(aar.AarError, match=message):
        identity_of(with_settings(bert, tmp_path, **changes))


def test_a_checkpoint_that_is_cut_short_or_lacks_tensors_is_named(bert, whisper, tmp_path, cache):
    weights = shutil.copytree(bert, tmp_path / "bad") / "model.safetensors"
    for content in (weights.read_bytes()[:-9], (whisper / weights.name).read_bytes()):
        weights.write_bytes(content)
        with pytest.raises(aar.AarError, match="bad: not a speech encoder"):
            identity_of(weights.parent)
    assert not list(cache.glob("*.part"))


def test_a_bfloat16_checkpoint_is_read(bert, tmp_path):
    path = shutil.copytree(bert, tmp_path / "copy") / "model.safetensors"
    tensors = safetensors.load_file(path)
    safetensors.save_file({k: v.astype(ml_dtypes.bfloat16) for k, v in tensors.items()}, path)
    np.testing.assert_allclose(outputs_of(path.parent), outputs_of(bert), atol=0.2)


def test_only_the_first_start_reads_the_weights_and_only_those_in_use(bert, cache, monkeypatch):
    read, original = [], hub.Checkpoint.__getitem__
    monkeypatch.setattr(
        hub.Checkpoint, "__getitem__", lambda self, name: read.append(name) or original(self, name)
    )
    first = outputs_of(bert)
    assert read and not any("layers.2" in name for name in read)
    read.clear()
    np.testing.assert_array_equal(outputs_of(bert), first)
    assert not read


def test_a_checkpoint_that_is_changed_in_place_is_noticed(bert, tmp_path, cache):
    path = shutil.copytree(bert, tmp_path / "copy") / "model.safetensors"
    before, status = identity_of(path.parent, 3), path.stat()
    path.write_bytes(path.read_bytes()[:-1000] + bytes(1000))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert identity_of(path.parent, 3).sha256 != before.sha256


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:20] + bytes([content[20] ^ 1]) + content[21:],
    ],
)
def test_a_damaged_cache_is_made_again(bert, cache, damage):
    first = outputs_of(bert)
    sound = {path: path.read_bytes() for path in cache.iterdir()}
    for path, content in sound.items():
        path.write_bytes(damage(content))
    np.testing.assert_array_equal(outputs_of(bert), first)
    assert {path: path.read_bytes() for path in cache.iterdir()} == sound


def test_a_cache_that_vanishes_or_cannot_be_written_only_costs_time(bert, cache):
    first, loaded = outputs_of(bert), identity_of(bert)
    shutil.rmtree(cache)
    np.testing.assert_array_equal(loaded.encode([speech(RATE)], RATE, 0.02)[0], first)
    shutil.rmtree(cache)
    cache.touch()
    np.testing.assert_array_equal(outputs_of(bert), first)


def test_several_may_convert_at_once(bert, cache):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(outputs_of, [bert] * 3)
    assert all(np.array_equal(first, other) for other in others)
    assert sorted(path.suffix for path in cache.iterdir()) == [".bin", ".txt"]


@pytest.mark.parametrize(
    ("cores", "clips", "threads"), [(1, 1, 1), (4, 1, 4), (4, 2, 3), (4, 9, 1), (8, 9, 5)]
)
def test_idle_cores_help_and_change_no_output(either, cores, clips, threads):
    encoder, batch = identity_of(either).load(), [speech(100_079)]
    (alone,) = encoder.encode(batch)
    for (outputs,) in parallel_map(encoder.encode, [batch] * clips, cores):
        np.testing.assert_array_equal(outputs, alone)
    assert list(encoder._sessions) == [threads]


@pytest.mark.parametrize(("pause", "skipped"), [(0.3, 0), (3, 2.4)])
def test_a_long_pause_is_not_encoded_and_the_speech_keeps_its_place(model, pause, skipped):
    def steps(samples):
        return np.pad(samples, (0, -len(samples) % 320)).reshape(-1, 320)

    def encode(batch):
        lengths.extend(map(len, batch))
        return list(map(steps, batch))

    lengths, said = [], say(SAID)[0]
    said = np.trim_zeros(said * (abs(said) > 0.02))
    samples = np.concatenate([said, np.zeros(round(pause * RATE), np.float32), said])
    front_end = replace(model.front_end({}), encoders={"steps": encode})
    (trimmed,) = front_end.trim([(0.0, samples)])
    chunk = front_end.analyse(trimmed)
    assert chunk.frames / 100 - lengths[0] / RATE == pytest.approx(skipped, abs=0.1)
    wanted = steps(trimmed.samples[: 160 * chunk.frames])
    np.testing.assert_array_equal(chunk.inputs["steps"], wanted)


def test_one_file_gets_every_core(accurate, wav):
    recognizer = aar.Recognizer(accurate, jobs=3)
    assert recognizer.recognize(wav).text.split() == SAID
    assert list(recognizer.model.encoders["encoder"].load()._sessions) == [3]


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_does_not_start_is_passed_over(monkeypatch):
    monkeypatch.setattr(runtime, "_GPUS", ("AbsentExecutionProvider",))
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: runtime._GPUS)
    assert runtime.choose_device.__wrapped__()[0] == "CPUExecutionProvider"


def test_recognizing_imports_no_torch_and_turns_telemetry_off(accurate, wav):
    code = (
        "import aar, os, sys; aar.recognize(*sys.argv[1:]); "
        "assert not {'torch', 'transformers'} & set(sys.modules); "
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    )
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", code, wav, accurate], check=True, env=environment)


def test_a_model_trained_with_an_encoder_uses_it_whatever_the_preset(bert, corpus):
    config = {"encoder": {"name": str(bert), "layer": 2}, "network": {"epochs": 0.1}}
    model = aar.train(corpus, config=NO_COPIES | config | {"weights": {"encoder": 0.5}})
    assert model.preset == "accurate" and model.config.weights.encoder
    with pytest.raises(aar.AarError, match=r"`weights\.encoder` is 0"):
        aar.train(corpus, preset="accurate", config={"weights": {"encoder": 0}})


def test_an_encoders_name_can_be_changed_and_changed_back(accurate, bert, tmp_path):
    (words := tmp_path / "words.txt").write_text("maki")
    aar.adapt(accurate, tmp_path / "new", words=words, config={"encoder": {"name": "gone"}})
    back = aar.Recognizer(tmp_path / "new", config={"encoder": {"name": str(bert)}})
    assert back.model.encoders["encoder"].name == str(bert)


def test_an_accurate_model_holds_the_standard_one_too(accurate, cli, wav, test_corpus):
    run = cli("recognize", wav, "--model", accurate)
    assert run.out.split() == SAID and "network on encoder" in run.err
    run = cli("recognize", wav, "--model", accurate, "--preset", "standard")
    assert run.out.split() == SAID and "encoder" not in run.err
    assert aar.score(test_corpus, accurate, config={"weights": {"encoder": 1}}).wer < 0.1


def test_training_again_reads_the_cache(accurate, bert, corpus, monkeypatch):
    monkeypatch.setattr(EncoderIdentity, "encode", lambda *_, **__: pytest.fail("encoded again"))
    config = BRIEF | {"encoder": {"name": str(bert), "layer": 2}}
    again = aar.train(corpus, preset="accurate", config=config)
    assert again.encoders == aar.load_model(accurate).encoders  # with `auto` saved as a number


def test_a_moved_encoder_is_accepted_and_a_changed_one_refused(accurate, bert, wav, tmp_path):
    same, other = (shutil.copytree(bert, tmp_path / name) for name in ("same", "other"))
    assert (
        aar.recognize(wav, accurate, config={"encoder": {"name": str(same)}}).text.split() == SAID
    )
    tensors = safetensors.load_file(same / "model.safetensors")
    tensors["feature_projection.projection.bias"] += 1
    safetensors.save_file(tensors, other / "model.safetensors")
    with pytest.raises(aar.AarError, match="not the weights"):
        aar.Recognizer(accurate, config={"encoder": {"name": str(other)}})


def test_what_is_missing_is_named_with_its_fix(
    accurate, model_path, corpus, cli, wav, tmp_path, monkeypatch
):
    assert_one_line(
        cli("recognize", wav, "-m", model_path, "--preset", "accurate"), "only standard"
    )

    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    run = cli("train", corpus, "-o", tmp_path / "new", "--preset", "accurate")
    assert run.status == 1 and "Downloading" in run.err and "encoder.name" in run.err
    monkeypatch.setattr(hub, "find_spec", lambda _: None)
    run = cli("train", corpus, "-o", tmp_path / "new", "--preset", "accurate")
    assert run.status == 1 and "aar[accurate]" in run.err


def test_a_grown_corpus_has_only_its_new_audio_encoded(bert, tmp_path, monkeypatch):
    first = write_corpus(tmp_path / "a", range(20, 23), 7)
    more = write_corpus(tmp_path / "b", [21], 3, seed=3)
    config = BRIEF | {"encoder": {"name": str(bert)}}
    config["training"] = config["training"] | {"degraded_share": 1, "check_transcripts": False}
    options = {"preset": "accurate", "config": config, "overwrite": True}
    aar.train(first, tmp_path / "model", **options)
    encoded, encode = [], EncoderIdentity.encode

    def counting(self, batch, rate, step):
        encoded.extend(batch)
        return encode(self, batch, rate, step)

    monkeypatch.setattr(EncoderIdentity, "encode", counting)
    aar.train([first, more], tmp_path / "model", **options)
    assert len(encoded) == 6  # each new utterance, and its degraded copy
