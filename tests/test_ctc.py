"""CTC's targets, gradient and lattice scores against plain versions."""

from collections import Counter
from itertools import chain, groupby, pairwise, product

import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp
from test_neural import slopes

from aar.acoustic.topology import Topology
from aar.config import load_config
from aar.decoding.lattice import Lattice
from aar.language.lexicon import END, START, build_lexicon
from aar.neural.ctc import BLANK, CtcTargets, ctc_gradient, word_labels
from aar.recognition.ctc_rescoring import ctc_arc_scores
from aar.text.g2p_rules import choose_rules
from aar.text.syllables import Syllabifier

RANDOM = np.random.default_rng(0)
SYLLABIFIER = Syllabifier(choose_rules("Latin"))
WHOLE = build_lexicon(Counter(["taka", "a", "strak"]), SYLLABIFIER)
PIECES = {name: SYLLABIFIER(name.strip("+")) for name in ("ta+", "+kat")}
LEXICON = WHOLE.for_pronunciations(PIECES, SYLLABIFIER, kept=len(WHOLE.words))


def spelled(labels):
    return "".join([*LEXICON.phones, " "][label] for label in labels)


def test_a_word_ends_with_a_boundary_and_its_first_piece_does_not():
    starts, labels = word_labels(LEXICON)
    found = dict(
        zip(LEXICON.words, (spelled(labels[a:b]) for a, b in pairwise(starts)), strict=True)
    )
    wanted = {"<s>": "", "</s>": "", "strak": "strak ", "a": "a ", "ta+": "ta", "+kat": "kat "}
    assert wanted.items() <= found.items()


@pytest.mark.parametrize("states", [3, 5, 11])
def test_an_alignment_gives_its_words_labels(states):
    config = load_config({"units": {"states": states, "states_per_sound": 1}})
    rows, word_rows, starts = Topology(LEXICON, config.units).words
    said = [START, *LEXICON.encode(["taka", "a", "</s>", "strak", "ta+", "+kat"])]
    contexts = rows[np.concatenate([word_rows[starts[w] : starts[w + 1]] for w in said])]
    targets = CtcTargets.from_alignment(contexts, np.full(len(contexts), 2), len(LEXICON.phones))
    assert spelled(targets.labels) == "taka a strak takat "
    visited = [node for node, _ in groupby(targets.nodes)]
    assert visited == sorted([0, 2 * len("taka a "), *range(1, 2 * len(targets.labels), 2)])


def test_the_gradient_equals_listing_every_path():
    labels, earliest, latest = np.array([2, 1, 2, 2, 1]), [3, 3, 5, 5, 7], [3, 5, 7, 7, 8]
    nodes = np.insert(labels, range(6), BLANK)

    def follows(one, other):
        return other - one in (0, 1) or (other - one == 2 and nodes[one] != nodes[other])

    allowed = (range(a - a % 2, b + b % 2 + 1) for a, b in zip(earliest, latest, strict=True))
    paths = [path for path in product(*allowed) if all(follows(*pair) for pair in pairwise(path))]

    def loss(logits):
        return -logsumexp(log_softmax(logits, axis=1)[range(5), nodes[paths]].sum(axis=1))

    logits = RANDOM.normal(size=(5, 3))
    found = ctc_gradient(np.float32([logits]), labels, np.int32([earliest]), np.int32([latest]))
    np.testing.assert_allclose(found[0], slopes(loss, logits), atol=1e-4)


def test_an_example_with_too_many_labels_teaches_nothing():
    logits, nodes = RANDOM.normal(size=(1, 2, 3)).astype(np.float32), np.int32([[1, 9]])
    assert not ctc_gradient(logits, np.array([1, 2, 1, 2, 1]), nodes, nodes).any()


@pytest.mark.parametrize("seed", range(5))
def test_arc_scores_add_up_to_each_paths_best_spelling(seed):
    words = [[], [], [1, 1, 3], [2], [1, 2, 3], [2, 3]]
    spellings = np.cumsum([0, *map(len, words)]), np.int32([*chain(*words)])
    arcs = [(0, 1, 3), (0, 2, 2), (0, 2, 5), (1, 2, 4), (2, 3, END)]
    lattice = Lattice(np.array([0, 4, 10, 14]), np.zeros(4, int), *np.array(arcs).T.copy())
    logits = np.random.default_rng(seed).normal(size=(7, 4)).astype(np.float32)
    best = {}
    for path in product(range(4), repeat=7):
        text = tuple(label for label, _ in groupby(path) if label != BLANK)
        best[text] = max(best.get(text, -np.inf), logits[range(7), path].sum())

    scores = ctc_arc_scores(lattice, spellings, logits)
    found = [scores[[0, 3, 4]].sum(), scores[[1, 4]].sum(), scores[[2, 4]].sum()]
    wanted = np.array([best[2, 1, 2, 3], best[1, 1, 3], best[2, 3]])
    np.testing.assert_allclose(found, wanted - wanted.max(), atol=1e-4)
