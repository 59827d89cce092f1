"""The network's kernels against brute force, and the `accurate` preset with a tiny encoder."""

import copy
import shutil
from itertools import pairwise, product

import numpy as np
import pytest
from conftest import SAID
from scipy.special import logsumexp
from test_commands import assert_one_line
from toy_speech import RATE, say

import aar
from aar.config import load_config
from aar.encoders import hub
from aar.encoders.base import EncoderIdentity
from aar.neural import lf_mmi
from aar.neural.denominator import backward_viterbi, best_path, estimate_denominator
from aar.neural.muon import orthogonalise
from aar.neural.tdnn import Layers, backward, forward

RANDOM = np.random.default_rng(0)
BIGRAM = estimate_denominator(np.array([0, 1, 2, 0, 2, 1, 2, 0, 1]), np.array([0.5, 0.3, 0.2]))


def links():
    table = np.eye(3)
    table[np.repeat(range(3), np.diff(BIGRAM.starts)), BIGRAM.targets] = BIGRAM.probabilities
    return table


def slopes(loss, values, step=1e-5):
    def at(place, change):
        moved = values.copy()
        moved[place] += change
        return loss(moved)

    found = [(at(p, step) - at(p, -step)) / (2 * step) for p in np.ndindex(values.shape)]
    return np.reshape(found, values.shape)


def test_backpropagation_equals_finite_differences():
    layers = Layers(*(RANDOM.normal(size=s) / 2 for s in ((4, 2), (3, 7, 2), (3, 5))))
    inputs, slope = RANDOM.normal(size=(9, 3)), RANDOM.normal(size=(9, 5))
    found = backward(layers, forward(layers, inputs)[1], slope)
    for name in Layers._fields:

        def loss(values, name=name):
            return (forward(layers._replace(**{name: values}), inputs)[0] * slope).sum()

        np.testing.assert_allclose(
            getattr(found, name), slopes(loss, getattr(layers, name)), atol=1e-5
        )


def test_the_sequence_gradient_equals_listing_every_path(monkeypatch):
    monkeypatch.setattr(lf_mmi, "TOLERANCE", 1)
    labels, runs, states = [0, 0, 1, 1, 1, 2], np.array([0, 0, 1, 1, 1, 2]), np.array([0, 1, 2])
    every, frames = np.array(list(product(range(3), repeat=6))), np.arange(6)
    moves = np.log(links() + 0.01 * BIGRAM.prior)[every[:, :-1], every[:, 1:]].sum(axis=1)
    near = (every >= runs[(frames - 1).clip(0)]) & (every <= runs[(frames + 1).clip(max=5)])
    annotated = near.all(axis=1) & np.isin(np.diff(every), (0, 1)).all(axis=1)

    def loss(scores):
        heard = scores[frames // 2, states[every]].sum(axis=1)
        return logsumexp(heard + moves + np.log(BIGRAM.prior[every[:, 0]])) - logsumexp(
            heard[annotated]
        )

    scores = RANDOM.normal(size=(3, 3))
    found = lf_mmi.mmi_gradient(np.float32([scores, -scores]), np.int32([labels] * 2), BIGRAM)
    np.testing.assert_allclose(found, [slopes(loss, scores), slopes(loss, -scores)], atol=1e-4)


def test_the_best_path_through_the_bigram_equals_listing_every_path():
    scores = RANDOM.normal(size=(7, 3)).astype(np.float32)
    with np.errstate(divide="ignore"):
        table = np.log(links())
    best = max(
        product(range(3), repeat=7),
        key=lambda path: scores[range(7), path].sum() + sum(table[pair] for pair in pairwise(path)),
    )
    assert tuple(best_path(scores, backward_viterbi(scores, BIGRAM.reversed()), BIGRAM)) == best


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_orthogonalising_keeps_the_directions_and_levels_their_sizes(shape):
    matrix = RANDOM.normal(size=shape).astype(np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    np.testing.assert_allclose(left.T @ orthogonalise(matrix) @ right.T, np.eye(8), atol=0.35)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A Whisper model with random weights, and the folder that holds it."""
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    torch.manual_seed(0)
    sizes = {"d_model": 32, "encoder_ffn_dim": 64, "encoder_attention_heads": 2, "init_std": 0.1}
    others = {"encoder_layers": 3, "decoder_layers": 1, "decoder_attention_heads": 2}
    whisper = transformers.WhisperModel(transformers.WhisperConfig(**sizes, **others)).eval()
    whisper.save_pretrained(folder := tmp_path_factory.mktemp("encoder") / "Tiny")
    return whisper, folder


@pytest.fixture(scope="module")
def accurate(tiny, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("accurate") / "model"
    config = {"encoder": {"name": str(tiny[1]), "layer": 2}}
    aar.train(corpus, folder, preset="accurate", config=config)
    return folder


def identity_of(folder):
    return EncoderIdentity.find(load_config({"encoder": {"name": str(folder), "layer": 2}}).encoder)


def test_the_encoder_equals_the_reference_implementation(tiny):
    from transformers import WhisperFeatureExtractor

    samples = np.resize(say(SAID)[0], 30 * RATE)
    samples *= 0.05 / samples.std()
    bands = WhisperFeatureExtractor()(samples, sampling_rate=RATE, return_tensors="pt")
    states = tiny[0].encoder(bands.input_features, output_hidden_states=True).hidden_states
    encoder = identity_of(tiny[1])
    found, wanted = encoder.load().forward(samples), states[2][0].detach().numpy()
    assert np.linalg.norm(found - wanted) < 0.03 * np.linalg.norm(wanted)  # bfloat16's error
    assert len(encoder.encode([np.tile(samples, 2)[: 3333 * 160]], RATE, 0.02)[0]) == 1667


@pytest.mark.parametrize("length", [4801, 48_161, 100_000])
def test_short_clips_equal_the_reference_with_its_positions_cut(tiny, length):
    import torch
    from transformers import WhisperFeatureExtractor
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    samples = np.resize(say(SAID)[0][8000:], length)
    samples *= 0.05 / samples.std()
    bands = WhisperFeatureExtractor()(samples, sampling_rate=RATE, padding=False).input_features
    bands = torch.tensor(np.array(bands))
    config, weights = copy.deepcopy(tiny[0].config), tiny[0].encoder.state_dict()
    config.max_source_positions = bands.shape[-1] // 2
    weights["embed_positions.weight"] = weights["embed_positions.weight"][: bands.shape[-1] // 2]
    reference = WhisperEncoder(config).eval()
    reference.load_state_dict(weights)
    even = bands[..., : 2 * config.max_source_positions]  # it takes no other length
    wanted = reference(even, output_hidden_states=True).hidden_states[2][0].detach().numpy()[:-1]
    found = identity_of(tiny[1]).load().forward(samples)[: len(wanted)]
    assert np.linalg.norm(found - wanted) < 0.03 * np.linalg.norm(wanted)


@pytest.mark.parametrize("rate", [RATE, 8000])
def test_an_output_is_centred_in_its_step(tiny, rate):
    encoder = identity_of(tiny[1])
    hum = np.random.default_rng(0).normal(0, 0.1, 2 * rate).astype(np.float32)
    click = hum.copy()
    click[round(0.61 * rate)] += 1  # the middle of step 30
    click *= hum.std() / click.std()
    one, other = np.array(encoder.encode([hum, click], rate, 0.02), float)
    change = np.linalg.norm(one - other, axis=1)[27:34] ** 2
    assert np.average(np.arange(27, 34), weights=change) == pytest.approx(30, abs=0.25)


def test_a_model_trained_with_an_encoder_uses_it_whatever_the_preset(tiny, corpus):
    config = {"encoder": {"name": str(tiny[1]), "layer": 2}, "network": {"epochs": 0.1}}
    model = aar.train(corpus, config=config | {"weights": {"encoder": 0.5}})
    assert model.preset == "accurate" and model.config.weights.encoder
    with pytest.raises(aar.AarError, match=r"`weights\.encoder` is 0"):
        aar.train(corpus, preset="accurate", config={"weights": {"encoder": 0}})


def test_an_encoders_name_can_be_changed_and_changed_back(accurate, tiny, tmp_path):
    (words := tmp_path / "words.txt").write_text("maki")
    aar.adapt(accurate, tmp_path / "new", words=words, config={"encoder": {"name": "gone"}})
    back = aar.Recognizer(tmp_path / "new", config={"encoder": {"name": str(tiny[1])}})
    assert back.model.encoders["encoder"].name == str(tiny[1])


def test_an_accurate_model_holds_the_standard_one_too(accurate, cli, wav, test_corpus):
    run = cli("recognize", wav, "--model", accurate)
    assert run.out.split() == SAID and "network on encoder" in run.err
    run = cli("recognize", wav, "--model", accurate, "--preset", "standard")
    assert run.out.split() == SAID and "encoder" not in run.err
    assert aar.score(test_corpus, accurate, config={"weights": {"encoder": 1}}).wer < 0.1


def test_training_again_reads_the_cache(accurate, tiny, corpus, monkeypatch):
    monkeypatch.setattr(EncoderIdentity, "encode", lambda *_: pytest.fail("encoded again"))
    config = {"encoder": {"name": str(tiny[1]), "layer": 2}, "network": {"epochs": 0.1}}
    again = aar.train(corpus, preset="accurate", config=config)
    assert again.encoders == aar.load_model(accurate).encoders


def test_a_moved_encoder_is_accepted_and_a_changed_one_refused(accurate, tiny, wav, tmp_path):
    from safetensors.torch import load_file, save_file

    same, other = (shutil.copytree(tiny[1], tmp_path / name) for name in ("same", "other"))
    assert (
        aar.recognize(wav, accurate, config={"encoder": {"name": str(same)}}).text.split() == SAID
    )
    tensors = load_file(same / "model.safetensors")
    tensors["encoder.conv1.bias"] += 1
    save_file(tensors, other / "model.safetensors")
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
