"""Follow a script through a recording of any length, past what either of them lacks.

A minute of audio is searched at a time, against a window of the script, so memory is bounded and
time is linear. Between words, a gap takes pauses and unscripted sound, and words may be skipped.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from aar.acoustic.topology import SILENCE_STATES
from aar.acoustic.tree import BACKGROUND
from aar.kernel import kernel
from aar.ragged import ranges, starts_of
from aar.search.alignment import align, syllable_frames
from aar.search.scorer import TableScorer, WeightedScores
from aar.search.word_hmms import WordHmms

UNSCRIPTED_FRAMES = 40  # this much sound between two words is more than a breath
_BLOCK, _COMMIT = 5500, 4000  # frames searched, and frames of the result that are kept
_BEHIND, _AHEAD = 500, 3500  # the window, in states; it widens while the place is lost
_WIDEST = 10
_GAP_COSTS = (8.0, 90.0)  # to start a pause, and to start unscripted sound
_SKIP_COST, _SKIP_WORD_COST = 70.0, 0.3
_MOST_CONTRAST = 40  # of the best state over the average; sharper scores would swamp those costs
_ANCHOR_STATES = 100  # a good, unbroken match this long fixes the place in the script
_EDGE_FRAMES = 20  # of pause, given to the exact alignment at each end of a run of words


class ScoreBlock(NamedTuple):
    scores: np.ndarray  # (frames, states)
    speech: np.ndarray  # (frames,) whether each lies in a segment


class WordAlignment(NamedTuple):
    syllables: np.ndarray  # (syllables, 2) frames, counted through all the pieces
    margin: float  # over unscripted sound, in the mean frame; 1 is the most, below 0 is poor

    @property
    def start(self) -> int:
        return int(self.syllables[0, 0])

    @property
    def end(self) -> int:
        return int(self.syllables[-1, 1])


@dataclass
class _Run:
    """Words first:last, heard in frames start:end of a block."""

    first: int
    last: int
    start: int
    end: int
    found: bool = True  # False: skipped words, facing unscripted sound


def align_long(
    models: WordHmms, words: np.ndarray, pieces: Iterable[ScoreBlock], filler: float
) -> list[WordAlignment | None]:
    """Where each of `words` is said, or None for one that is not.

    Unscripted sound scores `filler` of the way from a frame's best state to its average one.
    """
    follower = _Follower(models, words, filler)
    waiting: list[ScoreBlock] = []
    for piece in chain(pieces, [None]):
        waiting += [piece] if piece else []
        while waiting and (piece is None or sum(len(own.speech) for own in waiting) >= _BLOCK):
            scores, speech = map(np.concatenate, zip(*waiting, strict=True))
            used = follower.place(
                ScoreBlock(scores[:_BLOCK], speech[:_BLOCK]), not piece and len(speech) <= _BLOCK
            )
            waiting = [ScoreBlock(scores[used:], speech[used:])] if used < len(speech) else []
    placed = follower.placed
    worth = np.array(
        [1 + max(p.margin, 0) * min(p.end - p.start, 30 * len(p.syllables)) for _, p in placed]
    )
    kept = _heaviest_rise(np.array([word for word, _ in placed], np.int64), worth, len(words))
    found = dict(placed[index] for index in kept)
    return [found.get(word) for word in range(len(words))]


class _Follower:
    def __init__(self, models: WordHmms, words: np.ndarray, filler: float):
        self.placed: list[
            tuple[int, WordAlignment]
        ] = []  # in time order; it may step back in the text
        self._models, self._words, self._filler = models, words, filler
        self._shares = np.ones((models.syllable.max() + 1, 1), np.float32)
        sizes = np.diff(models.word_starts)[words]
        self._starts = starts_of(sizes)
        rows = models.word_rows[ranges(models.word_starts[words], sizes)]
        self._states = models.state[rows]  # with edges that suit the script's next and last words
        firsts, lasts = (
            models.edge[rows[ends]] for ends in (self._starts[:-1], self._starts[1:] - 1)
        )
        self._states[self._starts[1:-1]] = models.edge_states[
            firsts[1:], models.edge_phone[lasts[:-1]]
        ]
        self._states[self._starts[1:-1] - 1] = models.edge_states[
            lasts[:-1], models.edge_phone[firsts[1:]]
        ]
        self._frame = self._next = self._anchor = 0
        self._width = 1

    def place(self, block: ScoreBlock, final: bool) -> int:
        """Place the words of the block's earlier part, and return that part's length."""
        scores, top = block.scores, block.scores.max(axis=1)
        contrast = top - scores.mean(axis=1)
        if (excess := contrast.mean() / _MOST_CONTRAST) > 1:
            scores, top, contrast = scores / excess, top / excess, contrast / excess
        room = self._filler * contrast + 1e-3
        scores[:, BACKGROUND] = (
            top - 0.9 * room
        )  # a numeral takes unscripted sound before a gap does
        silence = scores[:, :SILENCE_STATES].max(axis=1)
        scores[:, :SILENCE_STATES] = silence[:, None]  # a pause's clicks and breaths have no order
        gaps = np.column_stack([silence, np.maximum(top - room, silence)])

        here, ahead = self._starts[self._anchor], self._starts[self._next]
        first, last = self._starts.searchsorted(
            [here - _BEHIND * self._width**1.5, ahead + _AHEAD * self._width]
        )
        last = min(last, len(self._words))
        steps = _best_path(
            self._states, self._starts[first : last + 1], scores, gaps, self._next - first
        )
        steps[:, 0] += first
        used = len(scores) if final else _cut(steps, block.speech)
        steps = steps[steps[:, 2] <= used]

        anchor = None
        for run in self._runs(steps, block.speech[:used], final):
            margin = self._align(run, scores, top, room)
            if (
                run.found
                and margin > 0
                and self._starts[run.last] - self._starts[run.first] >= _ANCHOR_STATES
            ):
                anchor = run.last
        if anchor is None:
            self._width = min(2 * self._width, _WIDEST)
        else:
            self._anchor, self._next, self._width = anchor, int(steps[-1, 0]) + 1, 1
        self._frame += used
        return used

    def _runs(self, steps: np.ndarray, speech: np.ndarray, final: bool) -> Iterator[_Run]:
        """Group the words into unbroken runs, with a little pause at each end."""
        heard, runs = starts_of(speech), list[_Run]()
        for word, start, end in steps.tolist():
            if (
                runs
                and runs[-1].last == word
                and heard[start] - heard[runs[-1].end] < UNSCRIPTED_FRAMES
            ):
                runs[-1].last, runs[-1].end = word + 1, end
            else:
                runs.append(_Run(word, word + 1, start, end))
        ending = len(self._words) if final else 0
        word, frame = self._next, 0
        for run in [*runs, _Run(ending, ending, len(speech), len(speech))]:
            needed = self._starts[run.first] - self._starts[word]
            if (
                0 < needed <= run.start - frame
                and needed <= heard[run.start] - heard[frame] <= 12 * needed
            ):
                yield _Run(word, run.first, frame, run.start, found=False)
                frame = run.start
            if run.last > run.first:
                following = next(
                    (other.start for other in runs if other.start >= run.end), len(speech)
                )
                start = run.start - min(run.start - frame, _EDGE_FRAMES)
                word, frame = (
                    run.last,
                    run.end + min((following - run.end) // 2, _EDGE_FRAMES),
                )
                yield _Run(run.first, run.last, start, frame)

    def _align(self, run: _Run, scores: np.ndarray, top: np.ndarray, room: np.ndarray) -> float:
        """Place the run's words exactly, and return their mean margin."""
        span, words = slice(run.start, run.end), self._words[run.first : run.last]
        evidence = WeightedScores(
            [TableScorer(scores[span])],
            self._shares,
            np.zeros(run.end - run.start, np.float32),
            _GAP_COSTS[0],
        )
        best = align(self._models, words, evidence)
        assert best  # every run has a frame for each of its states
        states = best.frame_states
        lost, spare = (
            np.append(0, values.cumsum())
            for values in (top[span] - scores[span][range(len(states)), states], room[span])
        )
        for place, frames in enumerate(
            syllable_frames(self._models, words, best.alignment), run.first
        ):
            start, end = frames[0, 0], frames[-1, 1]
            margin = 1 - (lost[end] - lost[start]) / (spare[end] - spare[start])
            self.placed.append(
                (place, WordAlignment(self._frame + run.start + frames, float(margin)))
            )
        return float(np.mean([p.margin for _, p in self.placed[-len(words) :]]))


def _cut(steps: np.ndarray, speech: np.ndarray) -> int:
    """A frame near _COMMIT, in the widest gap between words there."""
    starts = np.append(0, steps[:, 2]).clip(_COMMIT - 1000)
    ends = np.append(steps[:, 1], len(speech)).clip(max=_COMMIT)
    if (ends < starts).all():  # one word covers it all
        return int(steps[steps[:, 2] >= _COMMIT][0, 2])
    widest = (ends - starts).argmax()
    return int(starts[widest] + ends[widest]) // 2


@kernel
def _heaviest_rise(words: np.ndarray, worth: np.ndarray, count: int) -> np.ndarray:
    """The entries, last first, of the strictly rising subsequence of `words` worth the most."""
    totals, before = np.zeros(len(words) + 1), np.zeros(len(words) + 1, np.int64)  # 0: no entry
    best_below = np.zeros(count + 1, np.int64)  # a Fenwick tree of the best entry for each word
    for entry in range(1, len(words) + 1):
        node = words[entry - 1]
        while node:
            if totals[best_below[node]] > totals[before[entry]]:
                before[entry] = best_below[node]
            node -= node & -node
        totals[entry], node = totals[before[entry]] + worth[entry - 1], words[entry - 1] + 1
        while node <= count:
            if totals[entry] > totals[best_below[node]]:
                best_below[node] = entry
            node += node & -node
    kept, size, entry = np.empty(len(words), np.int64), 0, int(totals.argmax())
    while entry:
        kept[size], size, entry = entry - 1, size + 1, before[entry]
    return kept[:size]


@kernel
def _best_path(
    states: np.ndarray, starts: np.ndarray, scores: np.ndarray, gaps: np.ndarray, expected: int
) -> np.ndarray:
    """(words heard, 3): each one's place in the window, first frame, and one past its last.

    Each word's states follow a slot that holds the best score of the boundary before the word.
    """
    bounds, frames = len(starts), len(scores)
    slots = starts - starts[0] + np.arange(bounds)
    chain = np.zeros(slots[-1] + 1, np.uint32)
    for word in range(bounds - 1):
        for place in range(starts[word + 1] - starts[word]):
            chain[slots[word] + 1 + place] = states[starts[word] + place]
    old, new = np.full(len(chain), -1e30, np.float32), np.full(len(chain), -1e30, np.float32)
    old_since, new_since = np.zeros(len(chain), np.int32), np.zeros(len(chain), np.int32)
    in_gap, gap_since = np.full((bounds, 2), -1e30), np.zeros((bounds, 2), np.int32)
    # How each boundary was reached after each frame: from which boundary, and since which frame.
    source, since = (
        np.empty((frames + 1, bounds), np.int16),
        np.empty((frames + 1, bounds), np.int16),
    )
    for bound in range(bounds):
        old[slots[bound]] = -(bound != expected) * _SKIP_COST - _SKIP_WORD_COST * abs(
            bound - expected
        )
    for frame in range(frames):
        _advance(chain, scores[frame], old, old_since, new, new_since)
        skipping, skipped_from = -np.inf, 0
        for bound in range(bounds):
            slot = slots[bound]
            best, origin, began = -np.inf, bound, 0
            for kind in range(2):
                if old[slot] - _GAP_COSTS[kind] > in_gap[bound, kind]:
                    in_gap[bound, kind], gap_since[bound, kind] = (
                        old[slot] - _GAP_COSTS[kind],
                        frame,
                    )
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
    steps, count = np.empty((bounds, 3), np.int64), bounds
    frame, bound = frames, 0
    for other in range(bounds):
        bound = other if old[slots[other]] > old[slots[bound]] else bound
    while frame:
        origin, began = source[frame, bound], since[frame, bound]
        if origin != bound and began != frame:
            count -= 1
            steps[count, 0], steps[count, 1], steps[count, 2] = origin, began, frame
        frame, bound = began, origin
    return steps[count:]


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
        came, stayed, came_since, stayed_since = (
            old[slot],
            old[slot + 1],
            old_since[slot],
            old_since[slot + 1],
        )
        new[slot + 1] = came if came > stayed else stayed
        new_since[slot + 1] = came_since if came > stayed else stayed_since
    for slot in range(len(chain)):
        new[slot] += scores[chain[slot]]
