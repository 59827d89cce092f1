"""From checked recordings to training voices: analyse them, clean up, and hold some back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from aar.errors import AarError
from aar.progress import log
from aar.training.accumulate import Passes
from aar.training.cleanup import Cleaned, clean, cross_validated, transcript_fits
from aar.training.dataset import Analyser, SpeakerBatch, normalise_voices
from aar.training.gmm import Aligning, bootstrap
from aar.training.holdout import TrainingUtterance, hold_back
from aar.training.left_out import LeftOut, refused

_FEWEST_SPEECH_SECONDS = 5
_FEWEST_TO_JUDGE = 20  # utterances
_MANY_WRONG = 0.05  # share of the utterances


@dataclass(frozen=True)
class Prepared:
    main: list[SpeakerBatch]
    tuning: list[SpeakerBatch]
    spare: list[SpeakerBatch]
    held_back: str  # in words
    mean: np.ndarray  # of the features
    aligning: Aligning
    curve: list[float]  # see `Passes.curve`
    left_out: list[LeftOut]
    transcripts_fit: bool


def prepare(recordings: list[TrainingUtterance], analyser: Analyser, corpus: object) -> Prepared:
    log.info("Segmenting and analysing %d utterances", len(recordings))
    voices, unusable = analyse_all(recordings, analyser)
    require_speech(voices, _FEWEST_SPEECH_SECONDS, analyser, corpus)
    normalise_voices(voices)
    everyone = Passes(voices, analyser.topology, analyser.config, analyser.workers)
    cleaned, aligning, curve = _clean_up(everyone, analyser, corpus)

    split = hold_back(cleaned.recordings, analyser.config.training)
    main = analyser.regroup(voices, split.main, "main")
    tuning = analyser.regroup(voices, split.tuning, "tuning")
    spare = analyser.regroup(voices, split.spare, "spare")
    _discard(voices)
    require_speech(main, _FEWEST_SPEECH_SECONDS, analyser, corpus)
    mean = normalise_voices(main + tuning + spare)
    return Prepared(
        main=main,
        tuning=tuning,
        spare=spare,
        held_back=split.description,
        mean=mean,
        aligning=aligning,
        curve=curve,
        left_out=unusable + cleaned.left_out,
        transcripts_fit=cleaned.transcripts_fit,
    )


def analyse_all(
    recordings: Sequence[TrainingUtterance], analyser: Analyser
) -> tuple[list[SpeakerBatch], list[LeftOut]]:
    voices, faults = analyser.analyse(recordings, "all")
    for _, error in faults:
        log.warning("%s (left out)", error)
    return voices, [refused(recording.utterance, error) for recording, error in faults]


def require_speech(
    voices: Sequence[SpeakerBatch], seconds: float, analyser: Analyser, corpus: object
) -> None:
    if sum(voice.speech_frames for voice in voices) * analyser.front_end.step < seconds:
        raise AarError(
            f"{corpus}: under {seconds} s of speech fits its text; "
            "add recordings, or check the text"
        )


def _clean_up(
    everyone: Passes, analyser: Analyser, corpus: object
) -> tuple[Cleaned, Aligning, list[float]]:
    """Judge every transcript by first models. If many are wrong, do so again without those."""
    log.info("Pairing segments with syllables, and training the first models")
    recordings = [recording for voice in everyone.voices for recording in voice.recordings]
    passes, aligning = everyone, bootstrap(everyone)
    if len(recordings) < _FEWEST_TO_JUDGE or not analyser.config.training.check_transcripts:
        return clean(everyone.voices, None), aligning, passes.curve
    fits = transcript_fits(everyone, aligning, cross_validated(passes, aligning))
    if fits.wrong.mean() > _MANY_WRONG:
        log.info("%.0f%% of the transcripts seem wrong; checking again", 100 * fits.wrong.mean())
        trusted = list(compress(recordings, ~fits.wrong))
        voices = analyser.regroup(everyone.voices, trusted, "trusted")
        normalise_voices(voices)
        passes = replace(everyone, voices=voices, curve=[])
        aligning = bootstrap(passes)
        fits = transcript_fits(everyone, aligning, cross_validated(passes, aligning))
        _discard(voices)
    if not fits.telling:
        log.warning(
            "%s: the transcripts fit the audio little better than wrong ones would; check that "
            "the rows or names are not shifted. Very noisy or very little speech does this too",
            corpus,
        )
    return clean(everyone.voices, fits), aligning, passes.curve


def _discard(voices: Sequence[SpeakerBatch]) -> None:
    for voice in voices:
        for path in (voice.path, *(extra.path for extra in voice.extras)):
            path.unlink()
