"""Say what a corpus holds and what is wrong with it. Training starts with the same checks."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median_low

import numpy as np

from aar.config import Config, Overrides, load_config
from aar.corpus.corpus import Corpora, corpus_name, read_corpus
from aar.corpus.utterance import Draft, Utterance
from aar.errors import AarError
from aar.files.audio import Excerpt, read_header, read_samples
from aar.files.text import PathName
from aar.progress import track
from aar.signal.bandwidth import NARROW_RATE, is_narrow
from aar.text.normalise import main_script
from aar.text.syllables import Syllabifier, Syllable, make_syllabifier
from aar.text.written import WrittenText
from aar.training.dataset import TrainingUtterance, without_notes
from aar.training.left_out import LeftOut, refused
from aar.training.texts import spelling_warnings
from aar.workers import count_cores, parallel_map

_FASTEST = 14  # syllables a second
_SLOWEST = 0.3  # the same, over all but 20 s of a recording
_CLIPPED = 0.002  # share of the samples at the peak
_QUICK_SUFFIXES = (".wav", ".flac", ".sph", ".aif", ".aiff", ".au")
_QUICK_SECONDS, _SLOW_SECONDS = 30, 1  # read, in formats that are quick to decode, or not


@dataclass(frozen=True)
class Check:
    recordings: list[TrainingUtterance]  # those that can be used, in a fixed order
    faults: list[str]  # one line for each that cannot
    warnings: list[str]  # about recordings that are used all the same
    syllables: Counter[str]  # examples of each, by its phones
    rare_syllables: list[str]
    syllabifier: Syllabifier
    tiers: list[str]  # which were used and which passed over, where the corpus has them
    left_out: list[LeftOut]  # the faulty utterances
    drafts: list[Draft]  # sentences that nobody has accepted yet

    @property
    def hours(self) -> float:
        return sum(recording.seconds for recording in self.recordings) / 3600

    @property
    def speakers(self) -> list[str]:
        return sorted({recording.speaker for recording in self.recordings} - {""})

    @property
    def recorded_rate(self) -> int:
        """Hz, of the typical recording."""
        return median_low(recording.rate for recording in self.recordings)


def check(
    corpus: Corpora,
    *,
    language: str | None = None,
    pronunciations: PathName | None = None,
    tier: str | Sequence[str] = (),
    channel: int | None = None,
    config: Overrides = None,
    jobs: int | None = None,
) -> Check:
    """Check every transcript, every audio header, and the middle of every recording."""
    listed = Path(pronunciations) if pronunciations else None
    name = corpus_name(corpus)
    choose = partial(make_syllabifier, language=language, pronunciations=listed, corpus=name)
    return check_with(corpus, choose, load_config(config), count_cores(jobs), tier, channel)


def check_with(
    corpora: Corpora,
    choose: Callable[[list[str]], Syllabifier],
    config: Config,
    cores: int,
    tier: str | Sequence[str],
    channel: int | None,
) -> Check:
    """`choose` gives the rules, from the transcripts."""
    listed, corpus = read_corpus(corpora, tiers=tier, channel=channel), corpus_name(corpora)
    written = [utterance.text for utterance in listed.utterances]
    syllabifier = choose(written)
    texts = [WrittenText.parse(text, syllabifier.rules).words for text in written]
    g2p = cache(syllabifier)

    def one(item: tuple[Utterance, list[str]]) -> tuple[TrainingUtterance, bool] | AarError | None:
        try:
            return _check_one(*item, g2p, syllabifier)
        except AarError as error:
            return error

    items = list(zip(listed.utterances, texts, strict=True))
    results = list(track(parallel_map(one, items, cores), "Checking", len(items)))
    usable = [result for result in results if isinstance(result, tuple)]
    recordings = [recording for recording, _ in usable]
    recordings.sort(key=lambda item: (item.speaker, item.utterance.name, item.words))
    spoken = [recording.words for recording in recordings]
    warnings = [f"{corpus}: {line}" for line in spelling_warnings(written, spoken, syllabifier)]
    warnings += listed.warnings
    warnings += [
        f"{r.utterance.source}: the audio is clipped; record at a lower level"
        for r, clipped in usable
        if clipped
    ]
    outcomes = list(zip(listed.utterances, results, strict=True))
    faulty = [(item, result) for item, result in outcomes if isinstance(result, AarError)]
    warnings += [
        f"{utterance.source}: its transcript holds only notes, so it teaches nothing"
        for utterance, result in outcomes
        if result is None
    ]
    narrow = [r for r in recordings if r.rate <= NARROW_RATE]
    if 2 * len(narrow) < len(recordings):
        warnings += [
            f"{r.utterance.source}: telephone-band, unlike the rest; look for a fuller copy"
            for r in narrow
        ]
    else:
        warnings.append(
            f"{corpus}: the audio is telephone-band, so a model will hear nothing above 4 kHz"
        )
    syllables = Counter(
        " ".join(s.sounds) for r in recordings for word in r.words for s in g2p(word) or []
    )
    rare = [name for name, count in syllables.items() if count < config.training.rare_examples]
    return Check(
        recordings=recordings,
        faults=listed.faults + [str(error) for _, error in faulty],
        warnings=warnings if recordings else listed.warnings,
        syllables=syllables,
        rare_syllables=sorted(rare),
        syllabifier=syllabifier,
        tiers=listed.tiers,
        left_out=[refused(item, error) for item, error in faulty],
        drafts=listed.drafts,
    )


def _check_one(
    utterance: Utterance,
    words: list[str],
    g2p: Callable[[str], list[Syllable] | None],
    syllabifier: Syllabifier,
) -> tuple[TrainingUtterance, bool] | None:
    """The recording, and whether it is clipped. None if its transcript holds only notes."""
    source, spoken, script = utterance.source, without_notes(words), syllabifier.rules.script
    pronounced = [g2p(word) for word in spoken]
    seconds, rate = read_header(source)
    if not words:
        raise AarError(f"{source}: its transcript is empty; write what is said")
    if not spoken:
        return None
    if sum(map(bool, pronounced)) <= len(spoken) // 10:
        cause = syllabifier.fault(next(word for word in spoken if not g2p(word)))
        if main_script([spoken]) in (script, None):
            raise AarError(f"{source}: its words cannot be spelled ({cause}); spell them out")
        raise AarError(
            f"{source}: its transcript is not in {script} script ({cause}); retype it in Unicode"
        )
    syllables = sum(len(parts) if parts else 1 for parts in pronounced)
    sparse = syllables < _SLOWEST * (seconds - 20) and spoken == words  # a note may be long
    if syllables > _FASTEST * seconds or sparse:
        amount = "little" if syllables > seconds else "much"
        raise AarError(
            f"{source}: {seconds:.2f} s of audio is far too {amount} for {len(words)} words; "
            "check its text"
        )
    quick = utterance.audio.suffix.lower() in _QUICK_SUFFIXES
    length = min(seconds, _QUICK_SECONDS if quick else _SLOW_SECONDS)
    start = (utterance.span[0] if utterance.span else 0) + (seconds - length) / 2
    samples = read_samples(Excerpt(utterance.audio, start, start + length, utterance.channel), rate)
    peak = np.abs(samples).max(initial=0)
    at_peak = np.count_nonzero(np.abs(samples) > 0.999 * peak)
    clipped = bool(peak > 0.01 and at_peak > max(_CLIPPED * len(samples), 20))
    rate = min(rate, NARROW_RATE) if is_narrow(samples, rate) else rate
    return TrainingUtterance(utterance, words, seconds, rate), clipped
