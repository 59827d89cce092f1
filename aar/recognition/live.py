"""Recognize audio as it arrives: at each pause, and every second or so until one comes."""

from collections import deque
from dataclasses import replace

import numpy as np

from aar.errors import AarError
from aar.files.audio import Resampler, as_samples, check_finite, check_rate
from aar.files.channels import LiveMixer
from aar.recognition.decoder import Decoder
from aar.signal.chunks import Chunk
from aar.signal.frontend import Block
from aar.signal.non_speech import Span, add_span
from aar.signal.vad import ENERGY_STEP, energy_vad
from aar.transcript import TimedWord

_TICK = 0.1  # seconds between looks for a pause
_PAUSE = 0.5  # seconds of quiet that end an utterance
_RECENT = 4  # seconds in which it is looked for
_KEPT = 0.3  # seconds of the pause that start the next utterance
# Speech that goes on is decoded again every _INTERVAL, and when a word ended _OVERDUE ago. Then
# those that ended _SETTLED ago become final. A short sentence reaches its pause before that.
_INTERVAL, _OVERDUE, _SETTLED = 1.2, 2.6, 1.0  # seconds
_OVERLAP = 1.5  # seconds of final words that are decoded again, as context for the next
_LONGEST_WORD = 5  # seconds; what goes on longer is cut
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
        self._decoded = 0  # samples of the input at the last decoding
        self._final_until = 0.0  # seconds; where the last final word ends
        self._finished = False
        self.partial: list[TimedWord] = []  # the words after the final ones, which may yet change
        self.non_speech: list[Span] = []  # the music and other sounds left out so far
        self._waiting_non_speech: list[Span] = []  # as last judged; more audio may change that

    def feed(self, samples: np.ndarray) -> list[list[TimedWord]]:
        """Take the next block. Returns the words that are now final, in stretches."""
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
        return [*self._ended(), *self._end_utterance(len(self._waiting), 0)]

    def _take(self, samples: np.ndarray, last: bool) -> None:
        self._waiting = np.concatenate([self._waiting, self._resample(samples, last)])

    def _ended(self) -> list[list[TimedWord]]:
        found, rate = [], self._rate
        while self._looked + _TICK * rate <= len(self._waiting):
            self._looked += round(_TICK * rate)
            if self._looked > (_PAUSE + _KEPT) * rate and self._pausing():
                found += self._end_utterance(self._looked, round(_KEPT * rate))
            elif self._is_due():
                found += self._settle()
        return found

    def _is_due(self) -> bool:
        now = self._start + self._looked
        overdue = bool(self.partial) and self.partial[0].end < now / self._rate - _OVERDUE
        return overdue or now - self._decoded >= _INTERVAL * self._rate

    def _pausing(self) -> bool:
        recent = self._waiting[: self._looked][-_RECENT * self._rate :]
        if not self._ends_quietly(recent):
            return False
        # Beside loud music a quiet speaker is as faint as a pause, so look again without it.
        *_, (start, after) = self._front_end.speech_parts([(0.0, recent)])
        return not start or not energy_vad(after, self._rate).level or self._ends_quietly(after)

    def _ends_quietly(self, recent: np.ndarray) -> bool:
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

    def _end_utterance(self, end: int, kept: int) -> list[list[TimedWord]]:
        blocks, chunks, words = self._recognize(end)
        self.partial = []
        found = self._make_final(self._new(words), blocks, chunks)
        self._drop(end - kept)
        return found

    def _settle(self) -> list[list[TimedWord]]:
        """Amid speech, make final the words that later audio would hardly change."""
        blocks, chunks, words = self._recognize(self._looked)
        now, new, final = self._decoded / self._rate, self._new(words), []
        if new and (new[0].end < now - _OVERDUE or new[0].start < now - _LONGEST_WORD):
            final = [new[0], *(word for word in new[1:] if word.end < now - _SETTLED)]
        self.partial = new[len(final) :]
        found = self._make_final(final, blocks, chunks)
        starts = [word.start for word in words if word.start < self._final_until - _OVERLAP]
        keep_from = max([now - _LONGEST_WORD - _OVERLAP, *starts])
        self._drop(max(round(keep_from * self._rate) - self._start, 0))
        return found

    def _recognize(self, end: int) -> tuple[list[Block], list[Chunk], list[TimedWord]]:
        """The waiting speech up to `end`, after gain control, and their chunks and words."""
        self._decoded, block = self._start + end, (self._start / self._rate, self._waiting[:end])
        self._waiting_non_speech = []
        parts = self._front_end.speech_parts([block], self._waiting_non_speech)
        blocks = [(start, self._speech_in(samples)) for start, samples in parts]
        if not (chunks := self._front_end.chunks(blocks)):
            return blocks, chunks, []
        scored = self._decoder.acoustic_model.score([*self._earlier, *chunks], False)
        latest = list(scored)[len(self._earlier) :]
        return blocks, chunks, [w for scores in latest for w in self._decoder.decode(scores).words]

    def _new(self, words: list[TimedWord]) -> list[TimedWord]:
        """Those that lie mostly after the final ones. The first is kept from overlapping them."""
        new = [word for word in words if word.start + word.end > 2 * self._final_until]
        if new and new[0].start < (edge := self._final_until):
            syllables = [
                replace(s, start=max(s.start, edge), end=max(s.end, edge)) for s in new[0].syllables
            ]
            new[0] = replace(new[0], start=edge, syllables=syllables)
        return new

    def _make_final(
        self, words: list[TimedWord], blocks: list[Block], chunks: list[Chunk]
    ) -> list[list[TimedWord]]:
        if not words:
            return []
        self._final_until, earlier = words[-1].end, self._earlier
        start, samples = [block for block in blocks if block[0] < self._final_until][-1]
        said = round((self._final_until + _KEPT - start) * self._rate)
        self._last_speech = samples[:said][-_CONTEXT * self._rate :]
        reached = max((c.start + c.frames * c.step for c in earlier), default=0)
        if chunks[0].start + _OVERLAP >= reached:  # or it would mostly repeat them
            earlier += chunks
        while len(earlier) > 1 and sum(chunk.frames for chunk in earlier) > _HISTORY:
            earlier.popleft()
        return [words]

    def _drop(self, count: int) -> None:
        until = (self._start + count) / self._rate
        for start, end in self._waiting_non_speech:
            if start < until:
                add_span(self.non_speech, start, min(end, until))
        self._waiting, self._start = self._waiting[count:], self._start + count
        self._looked = max(self._looked - count, 0)
