"""Everything that training makes and recognition needs."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import structs

from aar.acoustic.gmm_stream import GmmStream
from aar.acoustic.stream_weights import StreamStatistics
from aar.acoustic.topology import Topology
from aar.acoustic.tree import DecisionTree
from aar.config import Config, Settings, Weights
from aar.encoders.base import Encoder
from aar.errors import AarError
from aar.language.lexicon import Lexicon
from aar.language.ngrams import Ngrams
from aar.language.subwords import BOUNDARY_MARK, written_syllables
from aar.neural.tdnn import Layers, Tdnn
from aar.signal.features import CepstralExtractor
from aar.text.characters import as_written
from aar.text.g2p_rules import Rules
from aar.text.syllables import Syllabifier
from aar.transcript import TimedSyllable


class Summary(Settings, frozen=True):
    """What a model was trained on."""

    recordings: int
    left_out: int
    speakers: int  # 0 where the corpus names none
    hours: float
    recorded_rate: int  # Hz, of the typical recording
    transcripts_fit: bool = True  # false if they fitted the audio little better than wrong ones


class Tuned(Settings, frozen=True):
    """What held-back speech chose for one preset, and its errors there."""

    preset: str
    weights: Weights
    calibration: tuple[float, float, float, float] | None = None  # see `jobs.confidence`
    held_back_words: int = 0
    held_back_wer: float | None = None


@dataclass(frozen=True)
class Acoustics:
    tree: DecisionTree
    self_loops: np.ndarray  # (states,) the chance of staying for one more frame
    streams: dict[str, GmmStream]
    statistics: StreamStatistics
    boundary_ratios: np.ndarray  # see `acoustic.boundaries`
    networks: dict[str, Tdnn]  # by input: `cepstra`, then `encoder`
    curve: np.ndarray  # how well each of training's alignments fitted


@dataclass(frozen=True)
class Model:
    preset: str  # the one in use
    config: Config  # with that preset's weights
    tuned: list[Tuned]  # for each preset that it holds
    summary: Summary
    rules: Rules
    pronunciations: list[str]  # the user's list: a word and its sounds on each line
    mel_filters: np.ndarray
    feature_mean: np.ndarray  # over the training speech
    lexicon: Lexicon
    ngrams: Ngrams
    acoustics: Acoustics
    encoder: Encoder | None
    documents: dict[str, bytes] = field(default_factory=dict)  # its card and licences, by file name

    @property
    def tuning(self) -> Tuned:
        return next(own for own in self.tuned if own.preset == self.preset)

    def with_preset(self, preset: str) -> "Model":
        held = {own.preset: own.weights for own in self.tuned}
        if preset not in held:
            raise AarError(
                f"the model holds no preset `{preset}`, only {' and '.join(held)}; "
                "choose that, or train with this one"
            )
        config = structs.replace(self.config, weights=held[preset])
        return replace(self, preset=preset, config=config)

    def configured(self, changed: Config) -> "Model":
        """With those of these settings that can change after training."""
        if changed.weights.encoder and not self.encoder:
            raise AarError("the model has no encoder; set `weights.encoder` to 0, or train one")
        encoder, name = self.encoder, changed.encoder.name
        if encoder and name != self.config.encoder.name:
            encoder = replace(encoder, name=name, revision="")
        config = structs.replace(
            self.config,
            search=changed.search,
            mec=changed.mec,
            weights=changed.weights,
            encoder=structs.replace(self.config.encoder, name=name),
        )
        return replace(self, config=config, encoder=encoder)

    def rounded(self) -> "Model":
        """With its large arrays at half precision, which halves the file and costs no errors."""

        def rounded(record: Any, *names: str) -> dict[str, np.ndarray]:
            return {n: getattr(record, n).astype(np.float16).astype(np.float32) for n in names}

        streams = {
            name: replace(own, gmm=replace(own.gmm, **rounded(own.gmm, "means", "variances")))
            if own.projection.matrix.size  # otherwise the variances may be too small for it
            else own
            for name, own in self.acoustics.streams.items()
        }
        networks = {
            name: replace(own, layers=Layers(**rounded(own.layers, *Layers._fields)))
            for name, own in self.acoustics.networks.items()
        }
        return replace(
            self,
            ngrams=self.ngrams._replace(**rounded(self.ngrams, "log_prob", "backoff")),
            acoustics=replace(self.acoustics, streams=streams, networks=networks),
        )

    @cached_property
    def front_end(self) -> CepstralExtractor:
        return CepstralExtractor(self.config.features, self.mel_filters)

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.lexicon, self.config.units)

    @cached_property
    def syllabifier(self) -> Syllabifier:
        entries = map(str.split, self.pronunciations)
        return Syllabifier(self.rules, {word: sounds for word, *sounds in entries})

    @cached_property
    def recognizable(self) -> np.ndarray:
        """(words,) which of the lexicon's words can come out."""
        unigrams = self.ngrams.log_prob[1 : 1 + len(self.lexicon.words)]
        lexicon, known = self.lexicon, self.lexicon.spoken & (unigrams > -np.inf)
        if self.config.units.tied:
            return known
        examples = self.acoustics.statistics.padded(len(lexicon.examples)).examples
        heard = examples[lexicon.word_syllables] > 0  # or it has no model
        return known & np.logical_and.reduceat(heard, lexicon.word_starts[:-1])

    def timed_syllables(self, word: str, times: np.ndarray) -> list[TimedSyllable]:
        """A word's or piece's syllables as written, at `times` (syllables, 2)."""
        spans = times.round(3).tolist()
        texts = written_syllables(word)
        if BOUNDARY_MARK not in word:
            texts = [as_written(part.text) for part in self.syllabifier(word) or []]
        if len(texts) != len(spans):  # a numeral or a note stays whole
            return [TimedSyllable(as_written(word), spans[0][0], spans[-1][1])]
        return [TimedSyllable(text, *span) for text, span in zip(texts, spans, strict=True)]
