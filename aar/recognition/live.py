"""Recognize audio as it arrives, one stretch between pauses at a time."""

from collections import deque

import numpy as np
import soxr

from aar.encoders.base import Encoder
from aar.errors import AarError
from aar.files.audio import as_samples, check_finite, check_rate
from aar.files.channels import LiveMixer
from aar.recognition.decoder import Decoder
from aar.recognition.listening import analyse_pieces
from aar.signal.bandwidth import NARROW_RATE
from aar.signal.chunks import Voice
from aar.signal.vad import ENERGY_STEP, LONGEST_CHUNK, cut_at_pauses, energy_vad
from aar.transcript import TimedWord

_TICK = 0.1  # seconds between looks for a pause
_PAUSE = 0.5  # seconds of quiet that end a stretch
_RECENT = 4  # seconds in which it is looked for
_KEPT = 0.3  # seconds of the pause that start the next stretch
_REMEMBERED_FRAMES = 1500  # of earlier speech, to adapt to the voice
_CONTEXT = 3  # seconds of the last speech, beside which a new sound is judged
_FAINT = 10 ** (-22 / 10)  # what gain control leaves this far below that speech is the room
_SHORTEST = 0.06  # seconds that a word is above that
_BRIEF = 1.5  # seconds; speech that is longer is heard however faint it is


class LiveRecognizer:
    """Made by `Recognizer.live`. The words do not depend on how the audio is cut into chunks."""

    def __init__(self, decoder: Decoder, encoder: Encoder | None, rate: int):
        check_rate(rate, "the input")
        self._decoder, self._encoder, self._input_rate = decoder, encoder, rate
        self._rate = decoder.model.config.features.rate
        narrow = decoder.model.summary.recorded_rate <= NARROW_RATE
        middle = min(NARROW_RATE, rate) if narrow else rate
        pairs = ((rate, middle), (middle, self._rate))
        self._resamplers = [soxr.ResampleStream(a, b, 1) for a, b in pairs if a != b]
        self._mixer: LiveMixer | None = None  # made when the channels are known
        self._waiting = np.zeros(0, np.float32)
        self._start = self._looked = 0  # samples: before `_waiting`, and of it
        self._earlier: deque[Voice] = deque()
        self._last_speech = np.zeros(0, np.float32)
        self._finished = False

    def feed(self, samples: np.ndarray) -> list[list[TimedWord]]:
        """Take the next chunk. Returns the words of each stretch that has now ended."""
        if self._finished:
            raise AarError("this input is finished; call `live` again for a new one")
        chunk = as_samples(samples, self._input_rate)
        values = chunk.values.astype(np.float32)
        check_finite(values, chunk)
        if len(values):
            self._mixer = self._mixer or LiveMixer(self._input_rate, chunk.channels)
            self._take(self._mixer.mix(values), last=False)
        return self._ended()

    def finish(self) -> list[list[TimedWord]]:
        """End the input, and recognize what is left of it."""
        if not self._finished:
            self._take(self._mixer.finish() if self._mixer else np.zeros(0, np.float32), last=True)
        self._finished = True
        return [*self._ended(), *self._recognize(len(self._waiting), 0)]

    def _take(self, samples: np.ndarray, last: bool) -> None:
        for resampler in self._resamplers:
            samples = resampler.resample_chunk(samples, last)
        self._waiting = np.concatenate([self._waiting, samples])

    def _ended(self) -> list[list[TimedWord]]:
        found, rate = [], self._rate
        while self._looked + _TICK * rate <= len(self._waiting):
            self._looked += round(_TICK * rate)
            if self._looked > LONGEST_CHUNK * rate:
                _, piece = next(cut_at_pauses([self._waiting[: self._looked]], rate))
                found += self._recognize(len(piece), 0)
            elif self._looked > (_PAUSE + _KEPT) * rate and self._pausing():
                found += self._recognize(self._looked, round(_KEPT * rate))
        return found

    def _pausing(self) -> bool:
        recent = self._waiting[: self._looked][-_RECENT * self._rate :]
        vad = energy_vad(recent, self._rate)
        if not vad.spoken:  # a knock waits for speech, beside which it will be muted
            return len(recent) == _RECENT * self._rate and not vad.level
        return not vad.active[-round(_PAUSE / ENERGY_STEP) :].any()

    def _speech_in(self, samples: np.ndarray) -> np.ndarray:
        """The samples after gain control beside the last speech; none if they hold no speech.

        Alone, a breath or a knock would be brought to the level of speech and heard as words.
        """
        alone = energy_vad(samples, self._rate)
        if not alone.level:
            return samples[:0]
        joined = energy_vad(np.concatenate([self._last_speech, samples]), self._rate)
        audible = joined.energy[-len(alone.energy) :] > _FAINT * joined.level
        if audible.sum() * ENERGY_STEP >= _SHORTEST:
            return joined.samples[len(self._last_speech) :]
        lasting = alone.spoken and alone.active.sum() * ENERGY_STEP > _BRIEF
        return samples if lasting else samples[:0]

    def _recognize(self, end: int, kept: int) -> list[list[TimedWord]]:
        piece = (self._start / self._rate, self._speech_in(self._waiting[:end]))
        self._waiting, self._start = self._waiting[end - kept :], self._start + end - kept
        self._looked = max(self._looked - (end - kept), 0)
        found = analyse_pieces([piece], self._decoder.model, self._encoder)
        if not found:
            return []
        *_, heard = self._decoder.hearing.hear(Voice.join([*self._earlier, *found]), False)
        words = self._decoder.decode(heard).words
        if words:
            said = round((words[-1].end - piece[0] + _KEPT) * self._rate)
            self._last_speech = piece[1][:said][-_CONTEXT * self._rate :]
            self._earlier += found
            while sum(len(voice.features) for voice in self._earlier) > _REMEMBERED_FRAMES:
                self._earlier.popleft()
        return [words] if words else []
