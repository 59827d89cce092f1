"""Align a transcript with a recording of any length, past what either of them lacks.

A minute of audio is searched at a time, against a window of the words, so memory is bounded and
time is linear. Between words, a gap takes pauses and untranscribed audio; words may be skipped.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import SILENCE_STATES
from aar.acoustic.tree import BACKGROUND
from aar.decoding.alignment import align, phone_frames, syllable_frames
from aar.decoding.scorer import TableScorer, WeightedScores
from aar.decoding.word_hmms import WordHmms
from aar.kernel import kernel
from aar.ragged import ranges, starts_of

UNTRANSCRIBED_FRAMES = 40  # this much speech between two words is more than a breath
_BLOCK, _COMMIT = 5500, 4000  # frames searched, and frames of the result that are kept
_BEHIND, _AHEAD = 500, 3500  # the window, in states; it widens while no anchor is found
_WIDEST = 10
_GAP_COSTS = (8.0, 90.0)  # to start a pause, and to start untranscribed audio
_SKIP_COST, _SKIP_WORD_COST = 70.0, 0.3
_MAX_CONTRAST = 40  # of the best state over the average; sharper scores would swamp those costs
_ANCHOR_STATES = 100  # a good, unbroken match this long fixes the position in the transcript
_EDGE_FRAMES = 20  # of pause, given to the forced alignment at each end of a run of words


class ScoreBlock(NamedTuple):
    scores: np.ndarray  # (frames, states)
    speech: np.ndarray  # (frames,) whether each lies in a segment


class WordAlignment(NamedTuple):
    syllables: np.ndarray  # (syllables, 2) frames, counted through all the blocks
    margin: float  # over the filler model, in the mean frame; 1 is the most, below 0 is poor
    phones: np.ndarray  # (phones, 2) frames

    @property
    def start(self) -> int:
        return int(self.syllables[0, 0])

    @property
    def end(self) -> int:
        return int(self.syllables[-1, 1])


@dataclass
class _Run:
    """Words first:last, said in frames start:end of a block."""

    first: int
    last: int
    start: int
    end: int
    found: bool = True  # False: skipped words, facing untranscribed audio


def align_long(
    hmms: WordHmms, words: np.ndarray, blocks: Iterable[ScoreBlock], filler: float
) -> list[WordAlignment | None]:
    """Where each of `words` is said, or None for one that is not.

    Untranscribed audio scores `filler` of the way from a frame's best state to its average one.
    """
    aligner = _BlockAligner(hmms, words, filler)
    pending: list[ScoreBlock] = []
    for block in chain(blocks, [None]):
        pending += [block] if block else []
        while pending and (block is None or sum(len(part.speech) for part in pending) >= _BLOCK):
            scores, speech = map(np.concatenate, zip(*pending, strict=True))
            final = block is None and len(speech) <= _BLOCK
            used = aligner.align_block(ScoreBlock(scores[:_BLOCK], speech[:_BLOCK]), final)
            pending = [ScoreBlock(scores[used:], speech[used:])] if used < len(speech) else []
    aligned = aligner.aligned
    indices = np.array([index for index, _ in aligned], np.int64)
    weights = [
        1 + max(w.margin, 0) * min(w.end - w.start, 30 * len(w.syllables)) for _, w in aligned
    ]
    found = dict(
        aligned[entry] for entry in _heaviest_increasing(indices, np.array(weights), len(words))
    )
    return [found.get(index) for index in range(len(words))]


class _BlockAligner:
    def __init__(self, hmms: WordHmms, words: np.ndarray, filler: float):
        self.aligned: list[tuple[int, WordAlignment]] = []  # in time order; indices may go back
        self._hmms, self._words, self._filler = hmms, words, filler
        self._stream_weights = np.ones((hmms.syllable.max() + 1, 1), np.float32)
        sizes = np.diff(hmms.word_starts)[words]
        self._starts = starts_of(sizes)
        self._states = hmms.state[hmms.word_rows[ranges(hmms.word_starts[words], sizes)]]
        # Where two words meet, each gives the other its cross-word context.
        left, right = hmms.final_class(words[:-1]), hmms.initial_class(words[1:])
        self._states[self._starts[1:-1]] = hmms.edge_states[right, hmms.edge_phone[left]]
        self._states[self._starts[1:-1] - 1] = hmms.edge_states[left, hmms.edge_phone[right]]
        self._frame = self._next = self._anchor = 0
        self._width = 1

    def align_block(self, block: ScoreBlock, final: bool) -> int:
        """Align the words of the block's earlier part, and return that part's length."""
        scores, top = block.scores, block.scores.max(axis=1)
        contrast = top - scores.mean(axis=1)
        if (excess := contrast.mean() / _MAX_CONTRAST) > 1:
            scores, top, contrast = scores / excess, top / excess, contrast / excess
        filler_cost = self._filler * contrast + 1e-3
        scores[:, BACKGROUND] = top - 0.9 * filler_cost  # a numeral takes audio before a gap does
        silence = scores[:, :SILENCE_STATES].max(axis=1)
        scores[:, :SILENCE_STATES] = silence[:, None]  # a pause's clicks and breaths have no order
        gaps = np.column_stack([silence, np.maximum(top - filler_cost, silence)])

        low = self._starts[self._anchor] - _BEHIND * self._width**1.5
        high = self._starts[self._next] + _AHEAD * self._width
        first, last = self._starts.searchsorted([low, high])
        window = self._starts[first : last + 1]
        path = _best_path(self._states, window, scores, gaps, self._next - first)
        path[:, 0] += first
        used = len(scores) if final else _commit_frame(path, block.speech)
        path = path[path[:, 2] <= used]

        anchor = None
        for run in self._runs(path, block.speech[:used], final):
            margin = self._force_align(run, scores, top, filler_cost)
            states = self._starts[run.last] - self._starts[run.first]
            if run.found and margin > 0 and states >= _ANCHOR_STATES:
                anchor = run.last
        if anchor is None:
            self._width = min(2 * self._width, _WIDEST)
        else:
            self._anchor, self._next = anchor, int(path[-1, 0]) + 1
            self._width = 1
        self._frame += used
        return used

    def _runs(self, path: np.ndarray, speech: np.ndarray, final: bool) -> Iterator[_Run]:
        """Group the words into unbroken runs, with a little pause at each end."""
        speech_before = starts_of(speech)
        runs: list[_Run] = []
        for word, start, end in path.tolist():
            follows = runs and runs[-1].last == word
            if (
                follows
                and speech_before[start] - speech_before[runs[-1].end] < UNTRANSCRIBED_FRAMES
            ):
                runs[-1].last, runs[-1].end = word + 1, end
            else:
                runs.append(_Run(word, word + 1, start, end))
        ending = len(self._words) if final else 0
        word, frame = self._next, 0
        for run in [*runs, _Run(ending, ending, len(speech), len(speech))]:
            needed = self._starts[run.first] - self._starts[word]
            available = speech_before[run.start] - speech_before[frame]
            if 0 < needed <= run.start - frame and needed <= available <= 12 * needed:
                yield _Run(word, run.first, frame, run.start, found=False)
                frame = run.start
            if run.last > run.first:
                next_start = next((r.start for r in runs if r.start >= run.end), len(speech))
                start = run.start - min(run.start - frame, _EDGE_FRAMES)
                end = run.end + min((next_start - run.end) // 2, _EDGE_FRAMES)
                yield _Run(run.first, run.last, start, end)
                word, frame = run.last, end

    def _force_align(
        self, run: _Run, scores: np.ndarray, top: np.ndarray, filler_cost: np.ndarray
    ) -> float:
        """Align the run's words exactly, and return their mean margin."""
        span, words = slice(run.start, run.end), self._words[run.first : run.last]
        onsets = np.zeros(run.end - run.start, np.float32)
        scorer = TableScorer(scores[span])
        weighted = WeightedScores([scorer], self._stream_weights, onsets, _GAP_COSTS[0])
        best = align(self._hmms, words, weighted)
        assert best  # every run has a frame for each of its states
        path_cost = top[span] - scores[span][range(len(onsets)), best.frame_states]
        path_sums, filler_sums = (np.append(0, c.cumsum()) for c in (path_cost, filler_cost[span]))
        syllables = syllable_frames(self._hmms, words, best.alignment)
        phones, offset = phone_frames(self._hmms, words, best.alignment), self._frame + run.start
        for index, (frames, by_phone) in enumerate(zip(syllables, phones, strict=True), run.first):
            start, end = frames[0, 0], frames[-1, 1]
            ratio = (path_sums[end] - path_sums[start]) / (filler_sums[end] - filler_sums[start])
            word = WordAlignment(offset + frames, float(1 - ratio), offset + by_phone)
            self.aligned.append((index, word))
        return float(np.mean([word.margin for _, word in self.aligned[-len(words) :]]))


def _commit_frame(path: np.ndarray, speech: np.ndarray) -> int:
    """A frame near _COMMIT, in the widest gap between words there."""
    starts = np.append(0, path[:, 2]).clip(_COMMIT - 1000)
    ends = np.append(path[:, 1], len(speech)).clip(max=_COMMIT)
    if (ends < starts).all():  # one word covers it all
        return int(path[path[:, 2] >= _COMMIT][0, 2])
    widest = (ends - starts).argmax()
    return int(starts[widest] + ends[widest]) // 2


@kernel
def _heaviest_increasing(words: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """The entries, last first, of the heaviest strictly increasing subsequence of `words`."""
    totals, before = np.zeros(len(words) + 1), np.zeros(len(words) + 1, np.int64)  # 0: no entry
    best_below = np.zeros(count + 1, np.int64)  # a Fenwick tree of the best entry for each word
    for entry in range(1, len(words) + 1):
        node = words[entry - 1]
        while node:
            if totals[best_below[node]] > totals[before[entry]]:
                before[entry] = best_below[node]
            node -= node & -node
        totals[entry] = totals[before[entry]] + weights[entry - 1]
        node = words[entry - 1] + 1
        while node <= count:
            if totals[entry] > totals[best_below[node]]:
                best_below[node] = entry
            node += node & -node
    kept, size = np.empty(len(words), np.int64), 0
    entry = int(totals.argmax())
    while entry:
        kept[size] = entry - 1
        size, entry = size + 1, before[entry]
    return kept[:size]


@kernel
def _best_path(
    states: np.ndarray, starts: np.ndarray, scores: np.ndarray, gaps: np.ndarray, expected: int
) -> np.ndarray:
    """(words found, 3): each one's index in the window, first frame, and one past its last.

    Each word's states follow a slot that holds the best score of the boundary before the word.
    """
    bounds, frames = len(starts), len(scores)
    slots = starts - starts[0] + np.arange(bounds)
    chain = np.zeros(slots[-1] + 1, np.uint32)
    for word in range(bounds - 1):
        for index in range(starts[word + 1] - starts[word]):
            chain[slots[word] + 1 + index] = states[starts[word] + index]
    old, new = np.full(len(chain), -1e30, np.float32), np.full(len(chain), -1e30, np.float32)
    old_since, new_since = np.zeros(len(chain), np.int32), np.zeros(len(chain), np.int32)
    in_gap, gap_since = np.full((bounds, 2), -1e30), np.zeros((bounds, 2), np.int32)
    # How each boundary was reached after each frame: from which boundary, and since which frame.
    source, since = np.empty((2, frames + 1, bounds), np.int16)
    for bound in range(bounds):
        skip_cost = _SKIP_COST + _SKIP_WORD_COST * abs(bound - expected)
        old[slots[bound]] = 0 if bound == expected else -skip_cost
    for frame in range(frames):
        _advance(chain, scores[frame], old, old_since, new, new_since)
        skipping, skipped_from = -np.inf, 0
        for bound in range(bounds):
            slot = slots[bound]
            best, origin, began = -np.inf, bound, 0
            for kind in range(2):
                entering = old[slot] - _GAP_COSTS[kind]
                if entering > in_gap[bound, kind]:
                    in_gap[bound, kind], gap_since[bound, kind] = entering, frame
                in_gap[bound, kind] += gaps[frame, kind]
                if in_gap[bound, kind] > best:
                    best, began = in_gap[bound, kind], gap_since[bound, kind]
            if bound and new[slot - 1] > best:
                best, origin, began = new[slot - 1], bound - 1, new_since[slot - 1]
            skipping -= _SKIP_WORD_COST
            if skipping > best:
                best, origin, began = skipping, skipped_from, frame + 1
            elif best - _SKIP_COST > skipping:
                skipping, skipped_from = best - _SKIP_COST, bound
            new[slot], new_since[slot] = best, frame + 1
            source[frame + 1, bound], since[frame + 1, bound] = origin, began
        old, new, old_since, new_since = new, old, new_since, old_since
    path, count = np.empty((bounds, 3), np.int64), bounds
    frame, bound = frames, 0
    for other in range(bounds):
        bound = other if old[slots[other]] > old[slots[bound]] else bound
    while frame:
        origin, began = source[frame, bound], since[frame, bound]
        if origin != bound and began != frame:
            count -= 1
            path[count, 0], path[count, 1], path[count, 2] = origin, began, frame
        frame, bound = began, origin
    return path[count:]


@kernel
def _advance(
    chain: np.ndarray,
    scores: np.ndarray,
    old: np.ndarray,
    old_since: np.ndarray,
    new: np.ndarray,
    new_since: np.ndarray,
) -> None:
    """One frame on, for every slot at once: stay, or come from the slot before."""
    for slot in range(len(chain) - 1):
        came, stayed = old[slot], old[slot + 1]
        came_since, stayed_since = old_since[slot], old_since[slot + 1]
        new[slot + 1] = came if came > stayed else stayed
        new_since[slot + 1] = came_since if came > stayed else stayed_since
    for slot in range(len(chain)):
        new[slot] += scores[chain[slot]]
