"""The best path through known words. Alignment and lattice rescoring both use it.

A graph is a table of nodes, each after its predecessors. It is built of links. A link runs from
one word's last state, through an optional pause, to just before the next word's last state, so
that it holds both states that depend on the join.
"""

import numpy as np

from aar.acoustic.topology import SILENCE_STATES
from aar.kernel import kernel
from aar.language.lexicon import END, SILENCE, START
from aar.search.word_hmms import WordHmms

ROW, NEIGHBOUR, STATE, FROM, ALSO_FROM, PAUSE = range(6)
FIELDS = 6
NOWHERE, OUTSIDE = -1, -2  # predecessors: none, and the start of the graph
LINK_EXTRA = SILENCE_STATES + 2  # nodes in a link beyond the number of its word's states


@kernel
def add_link(
    models: WordHmms, graph: np.ndarray, size: int, before: int, word: int
) -> tuple[int, int]:
    """Append the link from word `before` to `word`. Returns the new size, and a second exit.

    The link leaves by its last node; a link to END may also leave without the pause.
    """
    entry = size - 1 if size else OUTSIDE
    rows = models.word_rows[models.word_starts[word] : models.word_starts[word + 1]]
    last_row = models.word_rows[models.word_starts[before + 1] - 1]
    opened = NOWHERE
    if not models.edge_in_word[models.edge[rows[0]]]:  # there is no pause inside a word
        closed = entry  # the node after which silence may come
        if before != START:
            closed, size = size, _add(models, graph, size, last_row, SILENCE, entry, NOWHERE)
        for place in range(SILENCE_STATES):
            source = size - 1 if place else closed
            size = _add(models, graph, size, models.word_rows[place], -1, source, NOWHERE)
        graph[size - SILENCE_STATES, PAUSE] = before != START and word != END
        if word == END:
            return size, closed if before != START else NOWHERE
        direct = entry if before == START else NOWHERE
        opened, size = size, _add(models, graph, size, rows[0], SILENCE, size - 1, direct)
    if before != START:
        first_sound = models.edge_phone[models.edge[rows[0]]]
        last_sound = models.edge_phone[models.edge[last_row]]
        size = _add(models, graph, size, last_row, first_sound, entry, NOWHERE)
        size = _add(models, graph, size, rows[0], last_sound, size - 1, NOWHERE)
    for place in range(1, len(rows) - 1):
        size = _add(
            models, graph, size, rows[place], -1, size - 1, opened if place == 1 else NOWHERE
        )
    return size, NOWHERE


@kernel
def run_viterbi(
    models: WordHmms,
    graph: np.ndarray,
    other_exit: int,
    scores: np.ndarray,
    columns: np.ndarray,
    shares: np.ndarray,
    onsets: np.ndarray,
    pause_penalty: float,
    first_frame: int,
    choices: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Search len(choices) frames, and note in `choices` (frames, nodes) how each was entered.

    Returns the best score that leaves the graph after each frame, and the last frame's exit.
    """
    size = len(graph)
    states = graph[:, STATE]
    best = np.full(size + 2, -np.inf)  # the two extra cells are OUTSIDE and NOWHERE
    leaving = np.full(size + 2, -np.inf)
    leaving[OUTSIDE] = 0
    exits = np.empty(len(choices))
    for step in range(len(choices)):
        frame = first_frame + step
        for node in range(size - 1, -1, -1):  # backwards, so predecessors still hold the last frame
            row, state = graph[node, ROW], states[node]
            entered, choice = leaving[graph[node, FROM]], FROM
            if leaving[graph[node, ALSO_FROM]] > entered:
                entered, choice = leaving[graph[node, ALSO_FROM]], ALSO_FROM
            if models.opens[row]:
                entered += onsets[frame]
            entered -= pause_penalty * graph[node, PAUSE]
            score = best[node] + models.stay[state]
            if entered > score:
                score = entered
            else:
                choice = 0
            if score > -np.inf:
                for stream in range(len(scores)):
                    score += (
                        shares[models.syllable[row], stream] * scores[stream, frame, columns[state]]
                    )
                best[node], leaving[node] = score, score + models.leave[state]
                choices[step, node] = choice
        leaving[OUTSIDE] = -np.inf
        exits[step] = max(leaving[size - 1], leaving[other_exit])
    return exits, size - 1 if leaving[size - 1] >= leaving[other_exit] else other_exit


@kernel
def _add(
    models: WordHmms, graph: np.ndarray, size: int, row: int, neighbour: int, one: int, other: int
) -> int:
    graph[size, ROW], graph[size, NEIGHBOUR] = row, neighbour
    graph[size, FROM], graph[size, ALSO_FROM], graph[size, PAUSE] = one, other, 0
    inside = neighbour < 0
    graph[size, STATE] = (
        models.state[row] if inside else models.edge_states[models.edge[row], neighbour]
    )
    return size + 1
