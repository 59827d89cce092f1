"""The decision tree: it maps a state's context to a tied state, which has a GMM.

States 0 to 2 are silence. State 3 is the background: any speech. It absorbs numerals and
foreign words, and is the common footing on which the streams are compared.
"""

from dataclasses import dataclass

import numpy as np

from aar.acoustic.topology import PHONE, POSITION, SILENCE_STATES, SYLLABLE
from aar.kernel import kernel
from aar.language.lexicon import FIRST_PHONE, GARBAGE

BACKGROUND = SILENCE_STATES
FIRST_SPEECH_STATE = BACKGROUND + 1


@dataclass(frozen=True)
class DecisionTree:
    """A decision tree for each phone, or else a run of untied states for each syllable."""

    size: int  # states in all
    untied_starts: np.ndarray  # (seen syllables,) the first state of each; empty when tied
    roots: np.ndarray  # (phones,) a link; empty when untied
    columns: np.ndarray  # (nodes,) the part of the context that each node asks about
    answers: np.ndarray  # (nodes, values) bool; the last value stands for all higher ones
    links: np.ndarray  # (nodes, 2) for no and yes: a node, or -1 - state

    @classmethod
    def untied(cls, sizes: np.ndarray) -> DecisionTree:
        """Untied states for syllables of these sizes. Any later syllable gets the background."""
        ends = FIRST_SPEECH_STATE + np.cumsum(sizes[FIRST_PHONE:])
        firsts = np.concatenate([[0, BACKGROUND], ends - sizes[FIRST_PHONE:]]).astype(np.int32)
        none = np.zeros(0, np.int32)
        return cls(int(ends[-1]), firsts, none, none, np.zeros((0, 1), bool), none.reshape(0, 2))

    def states(self, contexts: np.ndarray) -> np.ndarray:
        """The state for each context."""
        if len(self.roots):
            speech = _descend(contexts, self.roots, self.columns, self.answers, self.links)
        else:
            seen = contexts[:, SYLLABLE] < len(self.untied_starts)
            first = self.untied_starts[np.where(seen, contexts[:, SYLLABLE], 0)]
            speech = np.where(seen, first + contexts[:, POSITION], BACKGROUND)
        special = np.where(contexts[:, PHONE] == GARBAGE, BACKGROUND, contexts[:, POSITION])
        return np.where(contexts[:, PHONE] >= FIRST_PHONE, speech, special).astype(np.int32)


@kernel
def _descend(
    rows: np.ndarray, roots: np.ndarray, columns: np.ndarray, answers: np.ndarray, links: np.ndarray
) -> np.ndarray:
    states = np.empty(len(rows), np.int32)
    highest = answers.shape[1] - 1
    for index in range(len(rows)):
        link = roots[rows[index, PHONE]]
        while link >= 0:
            value = min(rows[index, columns[link]], highest)
            link = links[link, int(answers[link, value])]
        states[index] = -1 - link
    return states
