"""The fast search, alignment and lattice against plain versions, on random scores."""

from collections import Counter
from itertools import islice, pairwise, product

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import logsumexp

from aar.acoustic.topology import LEFT, PART, PHONE, POSITION, RIGHT, SYLLABLE, Topology
from aar.config import load_config
from aar.decoding.alignment import align
from aar.decoding.beam import search
from aar.decoding.lattice import Lattice, _best_totals, build_lattice, score_arcs
from aar.decoding.nbest import nbest_paths
from aar.decoding.prefix_tree import build_prefix_tree
from aar.decoding.rescoring import arc_posteriors, best_arcs, expand_histories, expanded_scores
from aar.decoding.scorer import TableScorer, WeightedScores
from aar.decoding.word_hmms import build_word_hmms
from aar.language.kneser_ney import NgramEstimator, join_sentences
from aar.language.lexicon import END, FIRST_WORD, SILENCE, START, build_lexicon
from aar.language.ngrams import advance, score_words
from aar.recognition.confidence import word_posteriors
from aar.text.g2p_rules import choose_rules
from aar.text.syllables import Syllabifier

CONFIG = load_config({"units": {"states": 3, "states_per_sound": 1}})
WEIGHTS = replace(CONFIG.weights, language=2.0, word_penalty=1.5, pause_penalty=0.7)
WIDE = replace(CONFIG.search, beam=1e5, word_beam=1e5, most_active=5000)
STATES = 41


class HashTree:
    """Ties states arbitrarily, but by every kind of context."""

    def states(self, rows):
        mixed = rows[:, [PHONE, PART, LEFT, RIGHT]] @ [7, 3, 11, 5] % (STATES - 3) + 3
        return np.where(rows[:, PHONE] == SILENCE, rows[:, POSITION], mixed).astype(np.int32)


class World:
    def __init__(self, seed, frames=45, order=2):
        random = np.random.default_rng(seed)
        syllabifier = Syllabifier(choose_rules("Latin"))
        words = ["ta", "tak", "taka", "ka", "kat", "a", "k", "tt", "t't"]  # with homophones
        whole = build_lexicon(Counter(words), syllabifier)
        subwords = {name: syllabifier(name.strip("+")) for name in ("ta+", "+ka+", "+kat", "+a")}
        self.lexicon = whole.for_pronunciations(subwords, syllabifier, kept=len(whole.words))
        self.words = list(range(FIRST_WORD, len(self.lexicon.words)))
        text = [random.choice(self.words, 3) for _ in range(6)] + [np.array(self.words)]
        estimator = NgramEstimator([join_sentences(text)], len(self.lexicon.words), order)
        self.ngrams = estimator.mix([1.0])
        self.topology = Topology(self.lexicon, CONFIG.units)
        self.self_loops = random.uniform(0.2, 0.8, STATES)
        self.hmms = build_word_hmms(self.topology, HashTree(), self.self_loops)
        self.tree = build_prefix_tree(self.hmms, self.ngrams, self.lexicon.spoken)
        self.tables = [
            TableScorer(random.normal(0, 5, (frames, STATES)).astype(np.float32)) for _ in range(2)
        ]
        self.onsets = random.normal(size=frames).astype(np.float32)
        self.stream_weights = random.dirichlet([1, 1], len(self.lexicon.examples)).astype(
            np.float32
        )

    def scores(self, two_streams):
        tables = self.tables if two_streams else self.tables[:1]
        weights = self.stream_weights if two_streams else np.ones_like(self.stream_weights[:, :1])
        return WeightedScores(tables, weights, self.onsets, WEIGHTS.pause_penalty)

    def search(self, settings=WIDE, look_ahead=None):
        scorer, onsets = self.tables[0], self.onsets
        return search(
            self.tree, self.hmms, self.ngrams, scorer, onsets, settings, WEIGHTS, look_ahead
        )

    def rows(self, word, left=SILENCE, right=SILENCE):
        contexts, rows, starts = self.topology.words
        chain = contexts[rows[starts[word] : starts[word + 1]]].copy()
        chain[0, LEFT], chain[-1, RIGHT] = left, right
        return chain

    def through(self, rows, entering, scores):
        """Given the score of entering a chain before each frame, the score of having left it."""
        states, current = HashTree().states(rows), np.full(len(rows), -np.inf)
        opens = (rows[:, POSITION] == 0) & (rows[:, PHONE] != SILENCE)
        self_loop, forward = np.log(self.self_loops[states]), np.log1p(-self.self_loops[states])
        left = [-np.inf]
        emitted = sum(
            scores.stream_weights[rows[:, SYLLABLE], k] * t.values[:, states]
            for k, t in enumerate(scores.scorers)
        )
        for frame, onset in enumerate(self.onsets):
            moved = np.append(entering[frame], (current + forward)[:-1]) + onset * opens
            current = np.maximum(current + self_loop, moved) + emitted[frame]
            left.append(current[-1] + forward[-1])
        return np.array(left)

    def plain_alignment(self, words, scores):
        """Try every choice of pauses around the words."""
        marks = self.lexicon.boundary_marks
        best = -np.inf
        for pauses in product([False, True], repeat=len(words) + 1):
            if any(pauses[i] and marks[word, 0] for i, word in enumerate(words)):
                continue
            chain = [self.rows(START)] if pauses[0] else []
            for i, word in enumerate(words):
                left = SILENCE if pauses[i] or not i else self.rows(words[i - 1])[-1, PHONE]
                silence_next = pauses[i + 1] or i + 1 == len(words)
                right = SILENCE if silence_next else self.rows(words[i + 1])[0, PHONE]
                chain.append(self.rows(word, left, right))
                if pauses[i + 1]:
                    chain.append(self.rows(START))
            if chain:
                score = self.through(np.concatenate(chain), self.at_start, scores)[-1]
                best = max(best, score - WEIGHTS.pause_penalty * sum(pauses[1:-1]))
        return best

    @property
    def at_start(self):
        return np.append(0, np.full(len(self.onsets), -np.inf))

    def plain_search(self):
        """The best score of any sentence: add one word at a time until nothing improves."""
        scores = self.scores(two_streams=False)
        phones = range(len(self.lexicon.phones))
        ended, fresh = {}, {(START, SILENCE): self.at_start}  # by word, and the phone after it
        while fresh:
            ended |= fresh
            latest, fresh = fresh, {}
            for (before, expected), times in latest.items():
                if expected == SILENCE:
                    paused = self.through(self.rows(START), times, scores)
                    if before == START:
                        times = np.maximum(times, paused)
                    else:
                        times = paused - WEIGHTS.pause_penalty
                left = SILENCE if expected == SILENCE else self.rows(before)[-1, PHONE]
                for word, right in product(self.words, phones):
                    marks = self.lexicon.boundary_marks
                    if marks[before, 1] != marks[word, 0] or (marks[word, 1] and right == SILENCE):
                        continue
                    if expected in (SILENCE, self.rows(word)[0, PHONE]):
                        log_prob = advance(self.ngrams, 1 + before, word)[0]
                        link = WEIGHTS.language * log_prob - WEIGHTS.word_penalty
                        found = self.through(self.rows(word, left, right), times + link, scores)
                        known = fresh.get((word, right), ended.get((word, right), found - np.inf))
                        if (found > known + 1e-9).any():
                            fresh[word, right] = np.maximum(found, known)
        return max(
            max(times[-1], self.through(self.rows(START), times, scores)[-1])
            + WEIGHTS.language * advance(self.ngrams, 1 + word, END)[0]
            for (word, right), times in ended.items()
            if right == SILENCE
        )

    def bigram_score(self, words):
        run = [START, *words, END]
        links = sum(advance(self.ngrams, 1 + a, b)[0] for a, b in pairwise(run))
        return WEIGHTS.language * links - WEIGHTS.word_penalty * len(words)


def best_words(ends):
    words, entry = [], ends.entries[ends.best]["back"]
    while entry:
        words.append(int(ends.entries[entry]["word"]))
        entry = ends.entries[entry]["back"]
    return words[::-1]


@pytest.mark.parametrize("seed", range(4))
def test_the_search_without_pruning_equals_the_plain_search(seed):
    world = World(seed, frames=28)
    ends = world.search()
    words = best_words(ends)
    assert ends.score == pytest.approx(world.plain_search(), abs=1e-2)
    acoustic = world.plain_alignment(words, world.scores(two_streams=False))
    assert ends.score == pytest.approx(acoustic + world.bigram_score(words), abs=1e-2)
    look_ahead = np.vstack([world.tables[1].values[1:], np.zeros(STATES)], dtype="f4")
    assert world.search(look_ahead=look_ahead).score == pytest.approx(ends.score, abs=1e-2)


@pytest.mark.parametrize("seed", range(4))
def test_alignment_equals_trying_every_pause(seed):
    world = World(seed)
    words = world.lexicon.encode([[], ["tak"], ["ta+", "+a"], ["k", "ta+", "+ka+", "+kat"]][seed])
    scores = world.scores(two_streams=True)
    alignment = align(world.hmms, words, scores)
    assert alignment.score == pytest.approx(world.plain_alignment(words.tolist(), scores), abs=1e-3)
    assert len(alignment.frame_states) == len(world.onsets)


def test_too_many_words_have_no_alignment():
    world = World(0, frames=8)
    assert align(world.hmms, np.array(world.words[:3]), world.scores(two_streams=False)) is None


@pytest.mark.parametrize("seed", range(4))
def test_the_lattice_holds_the_best_path_with_its_exact_score(seed):
    world = World(seed)
    ends = world.search(replace(WIDE, beam=20, word_beam=15, most_active=60))
    lattice = build_lattice(ends, world.hmms, world.ngrams, WEIGHTS.language, 1e-6)
    acoustic = score_arcs(lattice, world.hmms, world.scores(two_streams=False))
    best = {0: 0.0}
    words = [*best_words(ends), END]
    for word in words:
        reached = {}
        for arc in np.flatnonzero(lattice.words == word):
            score = best.get(lattice.sources[arc], -np.inf) + acoustic[arc]
            reached[lattice.targets[arc]] = max(score, reached.get(lattice.targets[arc], -np.inf))
        best = reached
    total = best[len(lattice.frames) - 1]
    assert ends.score - 1e-2 <= total + world.bigram_score(words[:-1])
    assert total <= world.plain_alignment(words[:-1], world.scores(two_streams=False)) + 1e-2


@pytest.mark.parametrize("seed", range(4))
def test_fewer_word_ends_outrank_the_best_path_when_context_counts(seed):
    """Those that did would take its rivals' places in the lattice."""
    world = World(seed)
    ends = world.search()
    in_word = world.lexicon.boundary_marks[ends.entries["word"], 1].astype(np.int64)
    totals = _best_totals(ends.entries, in_word, world.ngrams, WEIGHTS.language)
    unmarked = _best_totals(ends.entries, 0 * in_word, world.ngrams, 0.0)
    assert totals[ends.best] == pytest.approx(ends.score)
    assert (totals <= unmarked + 1e-3).all()
    assert (totals > ends.score + 1).sum() < 0.5 * (unmarked > ends.score + 1).sum()


def test_a_words_posterior_sums_the_ways_to_spell_it():
    lexicon, syllabifier = World(0).lexicon, Syllabifier(choose_rules("Latin"))
    whole = {"takat": syllabifier("takat")}
    lexicon = lexicon.for_pronunciations(whole, syllabifier, kept=len(lexicon.words))
    frames = np.array([0, 10, 11, 20, 21, 40, 50])
    arcs = [(0, 5, "takat", 0.1), (0, 4, "taka", 0.4), (0, 1, "ta+", 0.2), (0, 2, "ta+", 0.3)]
    arcs += [(1, 3, "+ka+", 0.2), (2, 5, "+kat", 0.3), (3, 5, "+a", 0.2), (4, 5, "a", 0.4)]
    sources, targets, names, posteriors = map(np.array, zip(*arcs, strict=True))
    lattice = Lattice(frames, frames, sources, targets, lexicon.encode(names))
    words = [np.array(word) for word in ([0], [3, 5], [1], [2, 4, 6])]
    assert word_posteriors(lattice, posteriors, words, lexicon) == pytest.approx(
        [0.4, 0.4, 0.4, 0.2]
    )


@pytest.mark.parametrize("seed", range(4))
def test_rescoring_equals_listing_every_lattice_path(seed):
    world = World(seed, frames=24, order=3)
    lattice = build_lattice(world.search(), world.hmms, world.ngrams, WEIGHTS.language, 9)
    acoustic = score_arcs(lattice, world.hmms, world.scores(two_streams=True))

    def routes(node):
        if node == len(lattice.frames) - 1:
            return [[]]
        return [
            [arc, *rest]
            for arc in np.flatnonzero(lattice.sources == node)
            for rest in routes(lattice.targets[arc])
        ]

    every = routes(0)
    language = [
        score_words(world.ngrams, np.append(START, lattice.words[route])).sum() for route in every
    ]
    totals = np.array([acoustic[r].sum() - WEIGHTS.word_penalty * (len(r) - 1) for r in every])
    totals += WEIGHTS.language * np.array(language)
    wanted = np.zeros(len(acoustic))
    for route, total in zip(every, totals, strict=True):
        wanted[route] += np.exp(total - logsumexp(totals))

    expanded = expand_histories(lattice, acoustic, world.ngrams, WEIGHTS)
    scores = expanded_scores(expanded, lattice, acoustic, WEIGHTS)
    assert len(every) > 1
    assert best_arcs(expanded, scores).tolist() == every[totals.argmax()][:-1]
    np.testing.assert_allclose(arc_posteriors(expanded, scores, len(acoustic)), wanted, atol=0.01)
    for route in every:
        marks = world.lexicon.boundary_marks[lattice.words[route]]
        assert (marks[:-1, 1] == marks[1:, 0]).all()
    best = {tuple(lattice.words[every[n]][:-1].tolist()): totals[n] for n in np.argsort(totals)}
    listed = list(islice(nbest_paths(expanded, lattice, scores), 3))
    assert [score for score, _ in listed] == pytest.approx(sorted(best.values())[::-1][:3])
    assert all(best[words] == pytest.approx(score) for score, words in listed)
