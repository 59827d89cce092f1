"""The fast search, alignment and lattice against plain versions, on random scores."""

from collections import Counter
from itertools import islice, pairwise, product

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import logsumexp

from aar.acoustic.topology import LEFT, PART, PHONE, PLACE, RIGHT, SYLLABLE, Topology
from aar.config import load_config
from aar.language.kneser_ney import NgramEstimator, join_sentences
from aar.language.lexicon import END, FIRST_WORD, SILENCE, START, build_lexicon
from aar.language.ngrams import advance, score_words
from aar.search.alignment import align
from aar.search.beam import search
from aar.search.lattice import build_lattice, score_arcs
from aar.search.nbest import nbest_paths
from aar.search.prefix_tree import build_prefix_tree
from aar.search.rescoring import arc_posteriors, best_arcs, expand_histories, expanded_scores
from aar.search.scorer import TableScorer, WeightedScores
from aar.search.word_hmms import build_word_hmms
from aar.text.g2p_rules import choose_rules
from aar.text.syllables import Syllabifier

CONFIG = load_config({"units": {"states": 3, "states_per_sound": 1}})
WEIGHTS = replace(CONFIG.weights, language=2.0, word_penalty=1.5, pause_penalty=0.7)
WIDE = replace(CONFIG.search, beam=1e5, word_beam=1e5, most_active=5000)
STATES = 41


class HashTying:
    """Ties states arbitrarily, but by every kind of context."""

    def states(self, rows):
        mixed = rows[:, [PHONE, PART, LEFT, RIGHT]] @ [7, 3, 11, 5] % (STATES - 3) + 3
        return np.where(rows[:, PHONE] == SILENCE, rows[:, PLACE], mixed).astype(np.int32)


class World:
    def __init__(self, seed, frames=45, order=2):
        random = np.random.default_rng(seed)
        spelled = Counter(
            ["ta", "tak", "taka", "ka", "kat", "a", "k", "tt", "t't"]
        )  # with homophones
        self.lexicon = build_lexicon(spelled, syllabifier := Syllabifier(choose_rules("Latin")))
        pieces = {name: syllabifier(name.strip("+")) for name in ("ta+", "+ka+", "+kat", "+a")}
        self.lexicon = self.lexicon.for_pronunciations(pieces, syllabifier, len(self.lexicon.words))
        self.words = list(range(FIRST_WORD, len(self.lexicon.words)))
        text = [random.choice(self.words, 3) for _ in range(6)] + [np.array(self.words)]
        self.ngrams = NgramEstimator([join_sentences(text)], len(self.lexicon.words), order).mix(
            [1.0]
        )
        self.topology, self.self_loops = (
            Topology(self.lexicon, CONFIG.units),
            random.uniform(0.2, 0.8, STATES),
        )
        self.models = build_word_hmms(self.topology, HashTying(), self.self_loops)
        self.network = build_prefix_tree(self.models, self.ngrams, self.lexicon.spoken)
        self.tables = [
            TableScorer(random.normal(0, 5, (frames, STATES)).astype(np.float32)) for _ in range(2)
        ]
        self.onsets = random.normal(size=frames).astype(np.float32)
        self.shares = random.dirichlet([1, 1], len(self.lexicon.examples)).astype(np.float32)

    def evidence(self, weighted):
        if weighted:
            return WeightedScores(self.tables, self.shares, self.onsets, WEIGHTS.pause_penalty)
        return WeightedScores(
            self.tables[:1],
            np.ones((len(self.shares), 1), np.float32),
            self.onsets,
            WEIGHTS.pause_penalty,
        )

    def search(self, settings=WIDE, futures=None):
        return search(
            self.network,
            self.models,
            self.ngrams,
            self.tables[0],
            self.onsets,
            settings,
            WEIGHTS,
            futures,
        )

    def rows(self, word, left=SILENCE, right=SILENCE):
        descriptions, rows, starts = self.topology.words
        own = descriptions[rows[starts[word] : starts[word + 1]]].copy()
        own[0, LEFT], own[-1, RIGHT] = left, right
        return own

    def through(self, rows, entering, evidence):
        """Given the score of entering a chain before each frame, the score of having left it."""
        states, current = HashTying().states(rows), np.full(len(rows), -np.inf)
        opens = (rows[:, PLACE] == 0) & (rows[:, PHONE] != SILENCE)
        stay, leave, left = (
            np.log(self.self_loops[states]),
            np.log1p(-self.self_loops[states]),
            [-np.inf],
        )
        emitted = sum(
            evidence.stream_weights[rows[:, SYLLABLE], k] * t.values[:, states]
            for k, t in enumerate(evidence.scorers)
        )
        for frame, onset in enumerate(self.onsets):
            moved = np.append(entering[frame], (current + leave)[:-1]) + onset * opens
            current = np.maximum(current + stay, moved) + emitted[frame]
            left.append(current[-1] + leave[-1])
        return np.array(left)

    def plain_alignment(self, words, evidence):
        """Try every choice of pauses around the words."""
        best = -np.inf
        for pauses in product([False, True], repeat=len(words) + 1):
            if any(
                self.lexicon.boundary_marks[word, 0] and pauses[i] for i, word in enumerate(words)
            ):
                continue
            chain = [self.rows(START)] * pauses[0]
            for i, word in enumerate(words):
                left = SILENCE if pauses[i] or not i else self.rows(words[i - 1])[-1, PHONE]
                right = (
                    SILENCE
                    if pauses[i + 1] or i + 1 == len(words)
                    else self.rows(words[i + 1])[0, PHONE]
                )
                chain += [self.rows(word, left, right), *[self.rows(START)] * pauses[i + 1]]
            if chain:
                score = self.through(np.concatenate(chain), self.at_start, evidence)[-1]
                best = max(best, score - WEIGHTS.pause_penalty * sum(pauses[1:-1]))
        return best

    @property
    def at_start(self):
        return np.append(0, np.full(len(self.onsets), -np.inf))

    def plain_search(self):
        """The best score of any sentence: add one word at a time until nothing improves."""
        evidence, sounds = self.evidence(False), range(len(self.lexicon.phones))
        ended, fresh = {}, {(START, SILENCE): self.at_start}  # by word, and the sound after it
        while fresh:
            ended |= fresh
            latest, fresh = fresh, {}
            for (before, expected), times in latest.items():
                if expected == SILENCE:
                    paused = self.through(self.rows(START), times, evidence)
                    times = (
                        np.maximum(times, paused)
                        if before == START
                        else paused - WEIGHTS.pause_penalty
                    )
                left = SILENCE if expected == SILENCE else self.rows(before)[-1, PHONE]
                for word, right in product(self.words, sounds):
                    joins = self.lexicon.boundary_marks
                    if joins[before, 1] != joins[word, 0] or (joins[word, 1] and right == SILENCE):
                        continue
                    if expected in (SILENCE, self.rows(word)[0, PHONE]):
                        link = (
                            WEIGHTS.language * advance(self.ngrams, 1 + before, word)[0]
                            - WEIGHTS.word_penalty
                        )
                        found = self.through(self.rows(word, left, right), times + link, evidence)
                        known = fresh.get((word, right), ended.get((word, right), found - np.inf))
                        if (found > known + 1e-9).any():
                            fresh[word, right] = np.maximum(found, known)
        return max(
            max(times[-1], self.through(self.rows(START), times, evidence)[-1])
            + WEIGHTS.language * advance(self.ngrams, 1 + word, END)[0]
            for (word, right), times in ended.items()
            if right == SILENCE
        )

    def bigram_score(self, words):
        run = [START, *words, END]
        links = sum(advance(self.ngrams, 1 + a, b)[0] for a, b in pairwise(run))
        return WEIGHTS.language * links - WEIGHTS.word_penalty * len(words)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_without_pruning_equals_the_plain_search(seed):
    world = World(seed, frames=28)
    ends = world.search()
    words = ends.best_words().tolist()
    assert ends.score == pytest.approx(world.plain_search(), abs=1e-2)
    own = world.plain_alignment(words, world.evidence(False)) + world.bigram_score(words)
    assert ends.score == pytest.approx(own, abs=1e-2)
    guessed = world.search(
        futures=np.vstack([world.tables[1].values[1:], np.zeros(STATES)], dtype="f4")
    )
    assert guessed.score == pytest.approx(ends.score, abs=1e-2)


@pytest.mark.parametrize("seed", range(4))
def test_alignment_equals_trying_every_pause(seed):
    world = World(seed)
    words = world.lexicon.encode([[], ["tak"], ["ta+", "+a"], ["k", "ta+", "+ka+", "+kat"]][seed])
    evidence = world.evidence(True)
    alignment = align(world.models, words, evidence)
    assert alignment.score == pytest.approx(
        world.plain_alignment(words.tolist(), evidence), abs=1e-3
    )
    assert len(alignment.frame_states) == len(world.onsets)


def test_too_many_words_have_no_alignment():
    world = World(0, frames=8)
    assert align(world.models, np.array(world.words[:3]), world.evidence(False)) is None


@pytest.mark.parametrize("seed", range(4))
def test_the_lattice_holds_the_best_path_with_its_exact_score(seed):
    world = World(seed)
    ends = world.search(replace(WIDE, beam=20, word_beam=15, most_active=60))
    lattice = build_lattice(ends, world.models, 1e-6)
    acoustic = score_arcs(lattice, world.models, world.evidence(False))
    best = {0: 0.0}
    words = [*ends.best_words().tolist(), END]
    for word in words:
        reached = {}
        for arc in np.flatnonzero(lattice.words == word):
            score = best.get(lattice.sources[arc], -np.inf) + acoustic[arc]
            reached[lattice.targets[arc]] = max(score, reached.get(lattice.targets[arc], -np.inf))
        best = reached
    total = best[len(lattice.frames) - 1]
    assert ends.score - 1e-2 <= total + world.bigram_score(words[:-1])
    assert total <= world.plain_alignment(words[:-1], world.evidence(False)) + 1e-2


@pytest.mark.parametrize("seed", range(4))
def test_rescoring_equals_listing_every_lattice_path(seed):
    world = World(seed, frames=24, order=3)
    lattice = build_lattice(world.search(), world.models, 9)
    acoustic = score_arcs(lattice, world.models, world.evidence(True))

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

    paths = expand_histories(lattice, acoustic, world.ngrams, WEIGHTS)
    scores = expanded_scores(paths, lattice, acoustic, WEIGHTS)
    assert len(every) > 1
    assert best_arcs(paths, scores).tolist() == every[totals.argmax()][:-1]
    np.testing.assert_allclose(arc_posteriors(paths, scores, len(acoustic)), wanted, atol=0.01)
    assert all(
        (
            world.lexicon.boundary_marks[lattice.words[r][:-1], 1]
            == world.lexicon.boundary_marks[lattice.words[r][1:], 0]
        ).all()
        for r in every
    )
    best = {tuple(lattice.words[every[n]][:-1].tolist()): totals[n] for n in np.argsort(totals)}
    listed = list(islice(nbest_paths(paths, lattice, scores), 3))
    assert [score for score, _ in listed] == pytest.approx(sorted(best.values())[::-1][:3])
    assert all(best[words] == pytest.approx(score) for score, words in listed)
