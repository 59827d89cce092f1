"""Recognize audio as it arrives, one utterance between pauses at a time."""

from collections import deque

import numpy as np

from aar.errors import AarError
from aar.files.audio import Resampler, as_samples, check_finite, check_rate
from aar.files.channels import LiveMixer
from aar.recognition.decoder import Decoder
from aar.signal.chunks import Chunk
from aar.signal.vad import ENERGY_STEP, LONGEST_CHUNK, cut_at_pauses, energy_vad
from aar.transcript import TimedWord

_TICK = 0.1  # seconds between looks for a pause
_PAUSE = 0.5  # seconds of quiet that end an utterance
_RECENT = 4  # seconds in which it is looked for
_KEPT = 0.3  # seconds of the pause that start the next utterance
_HISTORY = 1500  # frames of earlier speech, to adapt to the speaker
_CONTEXT = 3  # seconds of the last speech, beside which new audio is judged
_FAINT = 10 ** (-22 / 10)  # what gain control leaves this far below that speech is the room
_SHORTEST = 0.06  # seconds that a word is above that
_BRIEF = 1.5  # seconds; speech that is longer is kept however faint it is


class LiveRecognizer:
    """Made by `Recognizer.live`. The words do not depend on how the audio is cut into blocks."""

    def __init__(self, decoder: Decoder, rate: int):
        check_rate(rate, "the input")
        self._decoder, self._front_end = decoder, decoder.acoustic_model.front_end
        self._input_rate, self._rate = rate, self._front_end.rate
        self._resample = Resampler(rate, self._rate, self._front_end.band_rate)
        self._mixer: LiveMixer | None = None  # made when the channels are known
        self._waiting = np.zeros(0, np.float32)
        self._start = self._looked = 0  # samples: before `_waiting`, and of it
        self._earlier: deque[Chunk] = deque()
        self._last_speech = np.zeros(0, np.float32)
        self._finished = False

    def feed(self, samples: np.ndarray) -> list[list[TimedWord]]:
        """Take the next block. Returns the words of each utterance that has now ended."""
        if self._finished:
            raise AarError("this input is finished; call `live` again for a new one")
        block = as_samples(samples, self._input_rate)
        values = block.values.astype(np.float32)
        check_finite(values, block)
        if len(values):
            self._mixer = self._mixer or LiveMixer(self._input_rate, block.channels)
            self._take(self._mixer.mix(values), last=False)
        return self._ended()

    def finish(self) -> list[list[TimedWord]]:
        """End the input, and recognize what is left of it."""
        if not self._finished:
            self._take(self._mixer.finish() if self._mixer else np.zeros(0, np.float32), last=True)
        self._finished = True
        return [*self._ended(), *self._recognize(len(self._waiting), 0)]

    def _take(self, samples: np.ndarray, last: bool) -> None:
        self._waiting = np.concatenate([self._waiting, self._resample(samples, last)])

    def _ended(self) -> list[list[TimedWord]]:
        found, rate = [], self._rate
        while self._looked + _TICK * rate <= len(self._waiting):
            self._looked += round(_TICK * rate)
            if self._looked > LONGEST_CHUNK * rate:
                _, block = next(cut_at_pauses([self._waiting[: self._looked]], rate))
                found += self._recognize(len(block), 0)
            elif self._looked > (_PAUSE + _KEPT) * rate and self._pausing():
                found += self._recognize(self._looked, round(_KEPT * rate))
        return found

    def _pausing(self) -> bool:
        recent = self._waiting[: self._looked][-_RECENT * self._rate :]
        vad = energy_vad(recent, self._rate)
        if not vad.is_speech:  # a knock waits for speech, beside which it will be muted
            return len(recent) == _RECENT * self._rate and not vad.level
        return not vad.active[-round(_PAUSE / ENERGY_STEP) :].any()

    def _speech_in(self, samples: np.ndarray) -> np.ndarray:
        """The samples after gain control beside the last speech; none if they hold no speech.

        Alone, a breath or a knock would be brought to the level of speech and decoded as words.
        """
        alone = energy_vad(samples, self._rate)
        if not alone.level:
            return samples[:0]
        joined = energy_vad(np.concatenate([self._last_speech, samples]), self._rate)
        audible = joined.energy[-len(alone.energy) :] > _FAINT * joined.level
        if audible.sum() * ENERGY_STEP >= _SHORTEST:
            return joined.samples[len(self._last_speech) :]
        lasting = alone.is_speech and alone.active.sum() * ENERGY_STEP > _BRIEF
        return samples if lasting else samples[:0]

    def _recognize(self, end: int, kept: int) -> list[list[TimedWord]]:
        start, samples = self._start / self._rate, self._speech_in(self._waiting[:end])
        self._waiting, self._start = self._waiting[end - kept :], self._start + end - kept
        self._looked = max(self._looked - (end - kept), 0)
        chunks = self._front_end.chunks([(start, samples)])
        if not chunks:
            return []
        *_, scores = self._decoder.acoustic_model.score([*self._earlier, *chunks], False)
        words = self._decoder.decode(scores).words
        if words:
            said = round((words[-1].end - start + _KEPT) * self._rate)
            self._last_speech = samples[:said][-_CONTEXT * self._rate :]
            self._earlier += chunks
            while len(self._earlier) > 1 and sum(c.frames for c in self._earlier) > _HISTORY:
                self._earlier.popleft()
        return [words] if words else []
