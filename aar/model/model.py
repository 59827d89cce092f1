"""Everything that training makes and recognition needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from aar.acoustic.gmm_stream import GmmSystem
from aar.acoustic.stream_weights import StreamStatistics
from aar.acoustic.topology import Topology
from aar.config import Config, Settings, Weights
from aar.encoders.base import EncoderIdentity
from aar.encoders.cache import encode_cached
from aar.errors import AarError
from aar.language.lexicon import Lexicon
from aar.language.ngrams import Ngrams
from aar.language.subwords import BOUNDARY_MARK, written_syllables
from aar.neural.speech_detector import speech_log_odds
from aar.neural.tdnn import SUBSAMPLING, Layers, Tdnn
from aar.signal.features import CepstralExtractor
from aar.signal.frontend import FrontEnd
from aar.streams import NNET_STREAMS
from aar.text.characters import as_written
from aar.text.conventions import Conventions
from aar.text.g2p_rules import Rules
from aar.text.normalise import normalise
from aar.text.syllables import Syllabifier
from aar.transcript import TimedPhone, TimedSyllable

_SAME_DEV = 0.9  # share of the utterances


class Replaced(Settings, frozen=True):
    """The model that was in the folder before, and its errors on the same speech as this one's."""

    hours: float
    held_back_wer: float | None  # None if it held other speech back
    test_wer: float | None


class Summary(Settings, frozen=True):
    """What a model was trained on."""

    recordings: int
    left_out: int
    speakers: int  # 0 where the corpus names none
    hours: float
    recorded_rate: int  # Hz, of the typical recording
    transcripts_fit: bool = True  # false if they fitted the audio little better than wrong ones
    test_wer: float | None = None  # on the test set that training was given
    replaced: Replaced | None = None


class HeldOut(NamedTuple):
    """The keys of the utterances that training held out, so that the next round can do the same."""

    dev: np.ndarray = np.zeros(0, np.uint32)
    spare: np.ndarray = np.zeros(0, np.uint32)

    def shares_dev(self, other: HeldOut) -> bool:
        """Nearly: the data cleanup may judge an utterance differently in another round."""
        shared = len(np.intersect1d(self.dev, other.dev))
        return shared > _SAME_DEV * len(np.union1d(self.dev, other.dev))


class Tuned(Settings, frozen=True):
    """What the dev set chose for one preset, and its errors there."""

    preset: str
    weights: Weights
    calibration: tuple[float, ...] | None = None  # see `recognition.confidence`
    held_back_words: int = 0
    held_back_wer: float | None = None


@dataclass(frozen=True)
class Acoustics(GmmSystem):
    """The parameters of each trained stream, by its name in `aar.streams`."""

    statistics: StreamStatistics
    boundary_ratios: np.ndarray  # see `acoustic.boundaries`
    curve: np.ndarray  # how well each of training's alignments fitted
    nnets: dict[str, Tdnn] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    preset: str  # the one in use
    config: Config  # with that preset's weights
    tuned: list[Tuned]  # for each preset that it holds
    summary: Summary
    rules: Rules
    pronunciations: list[str]  # the user's list: a word and its phones on each line
    mel_filters: np.ndarray
    feature_mean: np.ndarray  # over the training speech
    lexicon: Lexicon
    ngrams: Ngrams
    acoustics: Acoustics
    encoders: dict[str, EncoderIdentity]  # by the input that each gives
    documents: dict[str, bytes] = field(default_factory=dict)  # its card and licences, by file name
    conventions: Conventions = field(default_factory=Conventions)  # of its texts' written form
    held_out: HeldOut = field(default_factory=HeldOut)

    @property
    def tuning(self) -> Tuned:
        return next(tuned for tuned in self.tuned if tuned.preset == self.preset)

    def with_preset(self, preset: str) -> Model:
        held = {tuned.preset: tuned.weights for tuned in self.tuned}
        if preset not in held:
            raise AarError(
                f"the model holds no preset `{preset}`, only {' and '.join(held)}; "
                "choose that, or train with this one"
            )
        config = structs.replace(self.config, weights=held[preset])
        return replace(self, preset=preset, config=config)

    def configured(self, changed: Config) -> Model:
        """With those of these settings that can change after training."""
        sections = {name: getattr(changed, name) for name in ("search", "mec", "weights")}
        sections["segmentation"] = structs.replace(
            self.config.segmentation, detect_speech=changed.segmentation.detect_speech
        )
        encoders = dict(self.encoders)
        for stream in (stream for stream in NNET_STREAMS if stream.encoded):
            if stream.is_on(changed.weights) and stream.input not in encoders:
                raise AarError(
                    f"the model has no {stream.input}; set `weights.{stream.weight}` to 0, "
                    "or train one"
                )
            before, name = getattr(self.config, stream.input), getattr(changed, stream.input).name
            sections[stream.input] = structs.replace(before, name=name)
            if stream.input in encoders and name != before.name:
                encoders[stream.input] = replace(encoders[stream.input], name=name, revision="")
        return replace(self, config=structs.replace(self.config, **sections), encoders=encoders)

    def rounded(self) -> Model:
        """With its large arrays at half precision, which halves the file and costs no errors."""

        def halved(record: Any, *names: str) -> dict[str, np.ndarray]:
            return {n: getattr(record, n).astype(np.float16).astype(np.float32) for n in names}

        gmms, nnets = dict(self.acoustics.gmms), dict(self.acoustics.nnets)
        for name, stream in gmms.items():
            if stream.projection.matrix.size:  # otherwise the variances may be too small for it
                gmm = replace(stream.gmm, **halved(stream.gmm, "means", "variances"))
                gmms[name] = replace(stream, gmm=gmm)
        for name, nnet in nnets.items():
            nnets[name] = replace(nnet, layers=Layers(**halved(nnet.layers, *Layers._fields)))
        ngrams = self.ngrams._replace(**halved(self.ngrams, "log_prob", "backoff"))
        acoustics = replace(self.acoustics, gmms=gmms, nnets=nnets)
        return replace(self, ngrams=ngrams, acoustics=acoustics)

    def front_end(self, encoders: Mapping[str, EncoderIdentity], cached: bool = False) -> FrontEnd:
        extractor = CepstralExtractor(self.config.features, self.mel_filters)
        return make_front_end(extractor, self.config, self.summary.recorded_rate, encoders, cached)

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.lexicon, self.config.units)

    @cached_property
    def syllabifier(self) -> Syllabifier:
        entries = map(str.split, self.pronunciations)
        return Syllabifier(self.rules, {word: phones for word, *phones in entries})

    @cached_property
    def recognizable(self) -> np.ndarray:
        """(words,) which of the lexicon's words can come out."""
        unigrams = self.ngrams.log_prob[1 : 1 + len(self.lexicon.words)]
        lexicon, known = self.lexicon, self.lexicon.spoken & (unigrams > -np.inf)
        if self.config.units.tied:
            return known
        examples = self.acoustics.statistics.padded(len(lexicon.examples)).examples
        trained = examples[lexicon.word_syllables] > 0  # or it has no model
        return known & np.logical_and.reduceat(trained, lexicon.word_starts[:-1])

    def timed_syllables(self, word: str, times: np.ndarray) -> list[TimedSyllable]:
        """A word's or subword's syllables as written, at `times` (syllables, 2)."""
        spans = times.round(3).tolist()
        texts = written_syllables(word)
        if BOUNDARY_MARK not in word:
            texts = [as_written(part.text) for part in self.syllabifier(word) or []]
        if len(texts) != len(spans):  # a numeral or a note stays whole
            return [TimedSyllable(as_written(word), spans[0][0], spans[-1][1])]
        return [TimedSyllable(text, *span) for text, span in zip(texts, spans, strict=True)]

    def timed_phones(self, word: str, times: np.ndarray) -> list[TimedPhone]:
        """At `times` (phones, 2). A word that the rules cannot spell has none."""
        phones = [phone for syllable in self.syllabifier(word) or [] for phone in syllable.sounds]
        if len(phones) != len(times):  # or a syllable has fewer states than phones
            return []
        return [TimedPhone(p, *span) for p, span in zip(phones, times.tolist(), strict=True)]

    def whole_syllables(self, word: str, parts: list[TimedSyllable]) -> list[TimedSyllable]:
        """Where the search spelled a word letter by letter, join those into its syllables."""
        forms = normalise(word, self.rules)
        syllables = self.syllabifier(forms[0]) if len(forms) == 1 else None
        if not syllables or len(syllables) >= len(parts):
            return parts
        starts = set(accumulate(len(as_written(syllable.text)) for syllable in syllables))
        joined, letters = parts[:1], len(parts[0].syllable)
        for part in parts[1:]:
            if letters in starts:
                joined.append(part)
            else:
                text = joined[-1].syllable + part.syllable
                joined[-1] = TimedSyllable(text, joined[-1].start, part.end)
            letters += len(part.syllable)
        return joined


def make_front_end(
    extractor: CepstralExtractor,
    config: Config,
    recorded_rate: int,
    encoders: Mapping[str, EncoderIdentity],
    cached: bool,
) -> FrontEnd:
    """The encoders give one output for each of the networks'. Training has theirs `cached`."""
    encode = encode_cached if cached else EncoderIdentity.encode
    rate, step = config.features.rate, SUBSAMPLING * extractor.step
    bound = {name: partial(encode, e, rate=rate, step=step) for name, e in encoders.items()}
    return FrontEnd(
        extractor,
        config.segmentation,
        recorded_rate,
        bound,
        subsampling=SUBSAMPLING,
        detector=speech_log_odds,
    )
