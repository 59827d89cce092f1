"""The list of streams, the one front end, and the scores that every command shares."""

import sys
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from conftest import NO_COPIES, SAID
from msgspec import structs
from rapidfuzz.distance import Levenshtein
from toy_speech import RATE, say

import aar
from aar.acoustic.gmm import DiagGmm
from aar.encoders import kinds
from aar.neural.tdnn import Tdnn
from aar.recognition.decoder import Decoder
from aar.recognition.scores import AcousticModel
from aar.signal.features import CepstralExtractor
from aar.training import pipeline
from aar.training.baum_welch import syllable_examples
from aar.training.encoder_alignment import align_on_encoder
from aar.training.gmm import Tied

FILTER_BANK = """
import numpy as np


class FilterBank:
    rate, step, runtime = 8000, 0.02, "numpy"

    def __init__(self, identity):
        self.identity = identity

    def encode(self, batch):
        frames = [samples[: len(samples) // 160 * 160].reshape(-1, 160) for samples in batch]
        spectra = [np.abs(np.fft.rfft(rows * np.hanning(160) / rows.std())) for rows in frames]
        return [np.log(spectrum + 0.1).astype(np.float16) for spectrum in spectra]


load = FilterBank
"""


@pytest.fixture(scope="module")
def with_encoder(corpus, tmp_path_factory):
    """A saved model whose encoder is one new file."""
    folder = tmp_path_factory.mktemp("kinds")
    (folder / "filter_bank.py").write_text(FILTER_BANK)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kinds, "__path__", [*kinds.__path__, str(folder)])
        config = NO_COPIES | {"encoder": {"name": "filter_bank"}}
        aar.train(corpus, folder / "model", preset="accurate", config=config)
        yield folder / "model"
    del sys.modules["aar.encoders.kinds.filter_bank"]


@pytest.fixture
def calls(with_encoder, monkeypatch):
    """Counts the runs of each costly step; a network is named by its number of inputs."""
    counts = Counter()
    encoder = sys.modules["aar.encoders.kinds.filter_bank"].FilterBank
    steps = {"gmm": (DiagGmm, "score"), "tdnn": (Tdnn, "logits"), "encoder": (encoder, "encode")}
    for step, (owner, name) in {**steps, "cepstra": (CepstralExtractor, "extract")}.items():
        original = getattr(owner, name)

        def counted(self, *arguments, step=step, original=original):
            counts[f"tdnn {len(self.mean)}" if step == "tdnn" else step] += 1
            return original(self, *arguments)

        monkeypatch.setattr(owner, name, counted)
    return counts


@pytest.mark.parametrize(
    ("weights", "running"),
    [
        ({"encoder": 1}, {"cepstra", "encoder", "tdnn 81"}),  # diarization needs cepstra
        ({"encoder": 0, "network": 1}, {"cepstra", "tdnn 220"}),
        ({"encoder": 0, "network": 0}, {"cepstra", "gmm"}),
        ({"encoder": 0.5, "network": 0}, {"cepstra", "gmm", "encoder", "tdnn 81"}),
    ],
)
def test_a_stream_of_weight_0_is_not_run(with_encoder, calls, wav, weights, running):
    assert aar.recognize(wav, with_encoder, config={"weights": weights}).text.split() == SAID
    assert set(calls) == running


def test_the_encoders_network_runs_once_though_it_also_labels_for_adaptation(with_encoder, calls):
    aar.recognize(say(SAID * 4, 11)[0], with_encoder, RATE, config={"weights": {"encoder": 0.5}})
    assert calls["encoder"] == calls["tdnn 81"] == 1


def test_align_and_recognize_get_the_same_scores(with_encoder, monkeypatch):
    samples, tables, score = np.tile(say(SAID * 2, 11)[0], 6), [], AcousticModel.score

    def recorded(self, chunks, one_speaker):
        for scores in score(self, chunks, one_speaker):
            tables.append([scorer.scores().copy() for scorer in scores.scorers])
            yield scores

    monkeypatch.setattr(AcousticModel, "score", recorded)
    config = {"weights": {"encoder": 0.5, "network": 0.5}}
    text = aar.recognize(samples, with_encoder, RATE, config=config).text
    chunks = len(tables)
    aar.align(samples, None, with_encoder, RATE, transcript=text, config=config)
    assert chunks > 1 and len(tables[0]) == 4
    np.testing.assert_array_equal(np.hstack(tables[:chunks]), np.hstack(tables[chunks:]))


def test_ctc_learns_to_spell_and_rescores_with_the_encoder_alone(with_encoder):
    model = aar.load_model(with_encoder)
    acoustic_model = AcousticModel(model)
    chunks = acoustic_model.front_end.chunks([(0, say(SAID, speaker=11)[0])])
    (scores,) = acoustic_model.score(chunks, one_speaker=True)
    names = ["", *model.lexicon.phones[1:], " "]
    spelled = "".join(names[n] for n, _ in groupby(scores.best_nnet.ctc_logits.argmax(axis=1)))
    assert Levenshtein.distance(spelled.strip(), " ".join(SAID)) <= 4

    def changes_arcs(model):
        decoder = Decoder(AcousticModel(model))
        (scores,) = decoder.acoustic_model.score(chunks, one_speaker=True)
        lattice, off = decoder.lattice(scores), structs.replace(decoder.weights, ctc=0)
        arcs = [own.score_arcs(scores, lattice) for own in (decoder, decoder.with_weights(off))]
        return not np.array_equal(*arcs)

    assert changes_arcs(model) and not changes_arcs(model.with_preset("standard"))


def test_align_takes_a_preset(with_encoder, calls, cli, wav, tmp_path):
    (tmp_path / "said.txt").write_text(" ".join(SAID))
    run = cli("align", wav, tmp_path / "said.txt", "-m", with_encoder, "--preset", "standard")
    assert run.out.split()[2::3] == SAID and not calls["encoder"]


def test_augmentation_changes_every_input_and_no_frame(with_encoder):
    front_end = AcousticModel(aar.load_model(with_encoder)).front_end
    blocks = [(0.0, np.pad(say(SAID)[0], RATE))]

    def noisy(samples):
        return samples + np.random.default_rng(0).normal(0, 0.1, len(samples)).astype(np.float32)

    (clean,), (trimmed,) = front_end.chunks(blocks), front_end.trim(blocks)
    degraded = front_end.analyse(trimmed._replace(samples=noisy(trimmed.samples)))
    assert (degraded.start, degraded.frames) == (clean.start, clean.frames) and clean.start > 0.5
    np.testing.assert_array_equal(degraded.segments, clean.segments)
    for name in ("cepstra", "filterbank", "encoder"):
        assert degraded.inputs[name].shape == clean.inputs[name].shape
        assert np.abs(degraded.inputs[name] - clean.inputs[name]).mean() > 0.1


def test_the_list_of_streams_cannot_be_overridden(model):
    with pytest.raises(aar.AarError, match="streams cannot be changed"):
        aar.Recognizer(model, config={"streams": {"joint": None}})


def test_the_encoder_moves_misplaced_boundaries_back(with_encoder, corpus, monkeypatch):
    """One speaker's alignment is first shifted by 60 ms, as that of poor cepstral GMMs might be."""
    results = []

    def from_shifted(run, tied, encoder) -> Tied:
        def starts(result):
            return syllable_examples(run, result.data.batches[0], tied.tree)[0].first_frames

        first, *others = (batch.aligned for batch in tied.data.batches)
        lengths = first.lengths.copy()
        lengths[0] += 6
        lengths[len(lengths) - 3 + lengths[-3:].argmax()] -= 6
        data = tied.data.updated("alignment", [first._replace(lengths=lengths), *others])
        shifted = replace(tied, data=data)
        result = align_on_encoder(run, shifted, encoder)
        results.extend(np.abs(starts(t) - starts(tied)).mean() for t in (shifted, result))
        return result

    monkeypatch.setattr(pipeline, "align_on_encoder", from_shifted)
    config = NO_COPIES | {"encoder": {"name": "filter_bank"}, "network": {"epochs": 0.1}}
    aar.train(corpus, preset="accurate", config=config)
    before, after = results
    assert before == 6 and after < 2
