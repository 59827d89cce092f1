"""The best path through known words. Forced alignment and lattice rescoring both use it.

A graph is a table of nodes, each after its predecessors. It is built of links. A link runs from
one word's last state, through an optional pause, to just before the next word's last state, so
that it holds both states that have cross-word context.
"""

import numpy as np

from aar.acoustic.topology import SILENCE_STATES
from aar.decoding.scorer import GatheredScores
from aar.decoding.word_hmms import WordHmms
from aar.kernel import kernel
from aar.language.lexicon import END, SILENCE, START

ROW, NEIGHBOUR, STATE, FROM, ALSO_FROM, PAUSE = range(6)
FIELDS = 6
NOWHERE, OUTSIDE = -1, -2  # predecessors: none, and the start of the graph
LINK_EXTRA = SILENCE_STATES + 2  # nodes in a link beyond the number of its word's states


@kernel
def add_link(
    hmms: WordHmms, graph: np.ndarray, size: int, before: int, word: int
) -> tuple[int, int]:
    """Append the link from word `before` to `word`. Returns the new size, and a second exit.

    The link leaves by its last node; a link to END may also leave without the pause.
    """
    entry = size - 1 if size else OUTSIDE
    rows = hmms.word_rows[hmms.word_starts[word] : hmms.word_starts[word + 1]]
    last_row = hmms.word_rows[hmms.word_starts[before + 1] - 1]
    after_pause = NOWHERE
    if not hmms.edge_in_word[hmms.edge[rows[0]]]:  # there is no pause inside a word
        before_pause = entry
        if before != START:
            before_pause = size
            size = _add(hmms, graph, size, last_row, SILENCE, entry, NOWHERE)
        for position in range(SILENCE_STATES):
            source = size - 1 if position else before_pause
            size = _add(hmms, graph, size, hmms.word_rows[position], -1, source, NOWHERE)
        graph[size - SILENCE_STATES, PAUSE] = before != START and word != END
        if word == END:
            return size, before_pause if before != START else NOWHERE
        direct = entry if before == START else NOWHERE
        after_pause = size
        size = _add(hmms, graph, size, rows[0], SILENCE, size - 1, direct)
    if before != START:
        first_phone = hmms.edge_phone[hmms.edge[rows[0]]]
        last_phone = hmms.edge_phone[hmms.edge[last_row]]
        size = _add(hmms, graph, size, last_row, first_phone, entry, NOWHERE)
        size = _add(hmms, graph, size, rows[0], last_phone, size - 1, NOWHERE)
    for position in range(1, len(rows) - 1):
        also_from = after_pause if position == 1 else NOWHERE
        size = _add(hmms, graph, size, rows[position], -1, size - 1, also_from)
    return size, NOWHERE


@kernel
def run_viterbi(
    hmms: WordHmms,
    graph: np.ndarray,
    other_exit: int,
    gathered: GatheredScores,
    first_frame: int,
    backpointers: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Fill `backpointers` (frames, nodes) with FROM, ALSO_FROM, or 0 for a self-loop.

    Returns the best score that leaves the graph after each frame, and the last frame's exit.
    """
    scores, columns, stream_weights, onsets, pause_penalty = gathered
    size = len(graph)
    best = np.full(size + 2, -np.inf)  # the two extra cells are OUTSIDE and NOWHERE
    leaving = np.full(size + 2, -np.inf)
    leaving[OUTSIDE] = 0
    exits = np.empty(len(backpointers))
    for elapsed in range(len(backpointers)):
        frame = first_frame + elapsed
        for node in range(size - 1, -1, -1):  # backwards, so predecessors still hold the last frame
            row, state = graph[node, ROW], graph[node, STATE]
            entered, backpointer = leaving[graph[node, FROM]], FROM
            if leaving[graph[node, ALSO_FROM]] > entered:
                entered, backpointer = leaving[graph[node, ALSO_FROM]], ALSO_FROM
            if hmms.starts_syllable[row]:
                entered += onsets[frame]
            entered -= pause_penalty * graph[node, PAUSE]
            score = best[node] + hmms.self_loop[state]
            if entered > score:
                score = entered
            else:
                backpointer = 0
            if score > -np.inf:
                for stream in range(len(scores)):
                    weight = stream_weights[hmms.syllable[row], stream]
                    score += weight * scores[stream, frame, columns[state]]
                best[node], leaving[node] = score, score + hmms.forward[state]
                backpointers[elapsed, node] = backpointer
        leaving[OUTSIDE] = -np.inf
        exits[elapsed] = max(leaving[size - 1], leaving[other_exit])
    return exits, size - 1 if leaving[size - 1] >= leaving[other_exit] else other_exit


@kernel
def _add(
    hmms: WordHmms, graph: np.ndarray, size: int, row: int, neighbour: int, source: int, also: int
) -> int:
    state = hmms.state[row] if neighbour < 0 else hmms.edge_states[hmms.edge[row], neighbour]
    graph[size, ROW], graph[size, NEIGHBOUR], graph[size, STATE] = row, neighbour, state
    graph[size, FROM], graph[size, ALSO_FROM], graph[size, PAUSE] = source, also, 0
    return size + 1
