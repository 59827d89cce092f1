"""Forward-backward over syllable examples: state posteriors, likelihood and entropy."""

from typing import NamedTuple

import numpy as np

from aar.acoustic.gmm import DiagGmm
from aar.acoustic.gmm_estimation import Occupancy
from aar.kernel import kernel
from aar.ragged import ranges, starts_of


class SyllableExamples(NamedTuple):
    """Runs of frames, each passing once through every state of its own chain."""

    first_frames: np.ndarray  # (examples,)
    lengths: np.ndarray  # (examples,) frames; at least the chain's size
    sizes: np.ndarray  # (examples,) states in the chain
    chains: np.ndarray  # the chains' states, end to end

    def select(self, chosen: np.ndarray) -> SyllableExamples:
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
    """`self_loops` (states,) holds the self-loop probabilities; `terms` is from `expand`."""
    # State j of n can hold only frames j to j + length - n, so only those are scored.
    slack = np.repeat(examples.lengths - examples.sizes + 1, examples.sizes)
    frames = ranges(ranges(examples.first_frames, examples.sizes), slack)
    states = np.repeat(examples.chains, slack)
    emissions = gmm.score_pairs(terms, frames, states)
    loops = self_loops[examples.chains].astype(np.float64)
    weights, log_likelihoods, entropies = _forward_backward(
        emissions, np.log(loops), np.log1p(-loops), starts_of(examples.sizes), starts_of(slack)
    )
    kept = weights > 1e-4
    occupancy = Occupancy(frames[kept], states[kept], weights[kept])
    return Posteriors(occupancy, log_likelihoods, entropies)


@kernel
def _forward_backward(
    emissions: np.ndarray,
    self_loop: np.ndarray,
    forward: np.ndarray,
    chains: np.ndarray,
    cells: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each example is a grid (state, delay); a path moves right by a self-loop, or else down."""
    weights = np.empty(len(emissions))
    log_likelihoods, entropies = np.empty(len(chains) - 1), np.empty(len(chains) - 1)
    alpha, beta = np.empty(len(emissions)), np.empty(len(emissions))
    for example in range(len(chains) - 1):
        first, last = chains[example], chains[example + 1]
        width = cells[first + 1] - cells[first]
        for state in range(first, last):
            for cell in range(cells[state], cells[state + 1]):
                stayed = alpha[cell - 1] + self_loop[state] if cell > cells[state] else -np.inf
                came = alpha[cell - width] + forward[state - 1] if state > first else -np.inf
                reached = _log_add(stayed, came) if cell > cells[first] else 0.0
                alpha[cell] = reached + emissions[cell]
        final = cells[last] - 1
        total = alpha[final] + forward[last - 1]
        expected = 0.0
        for state in range(last - 1, first - 1, -1):
            occupancy = 0.0
            for cell in range(cells[state + 1] - 1, cells[state] - 1, -1):
                stays = goes = -np.inf
                if cell + 1 < cells[state + 1]:
                    stays = self_loop[state] + emissions[cell + 1] + beta[cell + 1]
                if state + 1 < last:
                    goes = forward[state] + emissions[cell + width] + beta[cell + width]
                beta[cell] = _log_add(stays, goes) if cell < final else forward[state]
                weights[cell] = np.exp(alpha[cell] + beta[cell] - total)
                occupancy += weights[cell]
                expected += weights[cell] * emissions[cell]
            expected += (occupancy - 1) * self_loop[state] + forward[state]  # it is left once
        log_likelihoods[example], entropies[example] = total, total - expected
    return weights, log_likelihoods, entropies


@kernel
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low < high - 30 else high + np.log1p(np.exp(low - high))
