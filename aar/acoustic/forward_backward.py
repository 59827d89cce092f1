"""Forward-backward over syllable examples: state posteriors, likelihood and entropy."""

from typing import NamedTuple

import numpy as np

from aar.acoustic.gmm import DiagGmm
from aar.acoustic.gmm_estimation import Occupancy
from aar.kernel import kernel
from aar.ragged import ranges, starts_of


class SyllableExamples(NamedTuple):
    """Stretches of frames, each passing once through every state of its own chain."""

    first_frames: np.ndarray  # (examples,)
    lengths: np.ndarray  # (examples,) frames; at least the chain's size
    sizes: np.ndarray  # (examples,) states in the chain
    chains: np.ndarray  # the chains' states, end to end

    def select(self, chosen: np.ndarray) -> "SyllableExamples":
        chains = self.chains[np.repeat(chosen, self.sizes)]
        return SyllableExamples(
            self.first_frames[chosen], self.lengths[chosen], self.sizes[chosen], chains
        )


class Posteriors(NamedTuple):
    occupancy: Occupancy
    log_likelihoods: np.ndarray  # (examples,) log P(O)
    entropies: np.ndarray  # (examples,) of the state sequence: log P(O) - E[log P(S, O)]


def forward_backward(
    gmm: DiagGmm, self_loops: np.ndarray, terms: np.ndarray, examples: SyllableExamples
) -> Posteriors:
    """`loops` (states,) holds the chance of staying in each state; `terms` is from `expand`."""
    # State j of n can hold only frames j to j + length - n, so only those are scored.
    slack = np.repeat(examples.lengths - examples.sizes + 1, examples.sizes)
    frames = ranges(ranges(examples.first_frames, examples.sizes), slack)
    states = np.repeat(examples.chains, slack)
    emissions = gmm.score_pairs(terms, frames, states)
    stay = self_loops[examples.chains].astype(np.float64)
    weights, log_likelihoods, entropies = _forward_backward(
        emissions, np.log(stay), np.log1p(-stay), starts_of(examples.sizes), starts_of(slack)
    )
    kept = weights > 1e-4
    return Posteriors(
        Occupancy(frames[kept], states[kept], weights[kept]), log_likelihoods, entropies
    )


@kernel
def _forward_backward(
    emissions: np.ndarray,
    stay: np.ndarray,
    leave: np.ndarray,
    chains: np.ndarray,
    cells: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each example is a grid (state, delay); a path moves right to stay and down to move on."""
    weights = np.empty(len(emissions))
    log_likelihoods, entropies = np.empty(len(chains) - 1), np.empty(len(chains) - 1)
    forward, backward = np.empty(len(emissions)), np.empty(len(emissions))
    for example in range(len(chains) - 1):
        first, last = chains[example], chains[example + 1]
        width = cells[first + 1] - cells[first]
        for state in range(first, last):
            for cell in range(cells[state], cells[state + 1]):
                stayed = forward[cell - 1] + stay[state] if cell > cells[state] else -np.inf
                came = forward[cell - width] + leave[state - 1] if state > first else -np.inf
                reached = _log_add(stayed, came) if cell > cells[first] else 0.0
                forward[cell] = reached + emissions[cell]
        final = cells[last] - 1
        total = forward[final] + leave[last - 1]
        expected = 0.0
        for state in range(last - 1, first - 1, -1):
            occupancy = 0.0
            for cell in range(cells[state + 1] - 1, cells[state] - 1, -1):
                stays = goes = -np.inf
                if cell + 1 < cells[state + 1]:
                    stays = stay[state] + emissions[cell + 1] + backward[cell + 1]
                if state + 1 < last:
                    goes = leave[state] + emissions[cell + width] + backward[cell + width]
                backward[cell] = _log_add(stays, goes) if cell < final else leave[state]
                weights[cell] = np.exp(forward[cell] + backward[cell] - total)
                occupancy += weights[cell]
                expected += weights[cell] * emissions[cell]
            expected += (occupancy - 1) * stay[state] + leave[state]  # every state is left once
        log_likelihoods[example], entropies[example] = total, total - expected
    return weights, log_likelihoods, entropies


@kernel
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low < high - 30 else high + np.log1p(np.exp(low - high))
