import gzip
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aar.errors import AarError
from aar.files.text import read_lines
from aar.language.arpa import arpa_lines, read_arpa
from aar.language.interpolation import from_tables, interpolate, to_tables
from aar.language.kneser_ney import NgramEstimator, join_sentences
from aar.language.lexicon import END, START, UNKNOWN
from aar.language.ngrams import advance, score_words
from aar.language.subwords import Vocabulary, join_subwords, learn_bpe
from aar.text.g2p_rules import choose_rules
from aar.text.syllables import Syllabifier
from aar.training.lm import without

SIZE = 40
LATIN = Syllabifier(choose_rules("Latin"))
DATA = Path(__file__).parent / "data"


def sentences(seed, count=400, first=3):
    random = np.random.default_rng(seed)
    draw = lambda: first + (random.zipf(1.5, random.integers(1, 7)) - 1) % (SIZE - first)  # noqa: E731
    return [draw().astype(np.int32) for _ in range(count)]


def textbook(text, order):
    """Chen and Goodman's interpolated modified Kneser-Ney, with dictionaries."""
    padded = [(START, *words.tolist(), END) for words in text]
    seen = Counter(
        s[i : i + n] for s in padded for n in range(1, order + 1) for i in range(len(s) - n + 1)
    )
    before = Counter(gram[1:] for gram in seen)
    counts = {
        g: c if len(g) == order or g[0] == START else before[g]
        for g, c in seen.items()
        if g != (START,)
    }
    vocabulary = {gram[0] for gram in counts if len(gram) == 1} | {UNKNOWN}

    def discount(gram):
        n = Counter(count for other, count in counts.items() if len(other) == len(gram))
        if not all(n[k] for k in (1, 2, 3, 4)):
            return min(counts[gram], 3) / 2
        values = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
        return values[min(counts[gram], 3) - 1] if min(values) > 0 else min(counts[gram], 3) / 2

    discounts = {gram: discount(gram) for gram in counts}

    def probability(history, word):
        lower = probability(history[1:], word) if history else 1 / len(vocabulary)
        family = [gram for gram in counts if gram[:-1] == history]
        if not family:
            return lower
        discounted = counts.get((*history, word), 0) - discounts.get((*history, word), 0)
        freed = sum(discounts[g] for g in family)
        return (discounted + freed * lower) / sum(counts[g] for g in family)

    return probability


@pytest.mark.parametrize("order", [2, 3, 4])
def test_probabilities_equal_the_textbook_formula(order):
    text = sentences(0)
    ngrams = NgramEstimator([join_sentences(text)], SIZE, order).mix([1.0])
    expected = textbook(text, order)
    for words in sentences(1, 15):
        run = join_sentences([words])
        wanted = [
            expected(tuple(run[max(0, i - order + 1) : i]), run[i]) for i in range(1, len(run))
        ]
        assert np.exp(score_words(ngrams, run)[1:]) == pytest.approx(wanted, rel=1e-4)


def test_a_mix_sums_to_one_after_every_history():
    texts = [join_sentences(sentences(0, 30)), join_sentences(sentences(1, 60, first=10))]
    ngrams = NgramEstimator(texts, SIZE, 3).mix([0.3, 0.7])
    for history in range(len(ngrams.word)):
        assert sum(np.exp(advance(ngrams, history, w)[0]) for w in range(SIZE)) == pytest.approx(
            1, abs=1e-4
        )


def listed(ngrams):
    return {tuple(gram) for table in to_tables(ngrams)[1:] for gram in table.grams.tolist()}


@pytest.mark.parametrize("order", [3, 5])
@pytest.mark.parametrize("in_subwords", [False, True])
def test_just_the_ngrams_seen_once_that_touch_three_words_are_pruned(order, in_subwords):
    marks = np.zeros((SIZE + 2, 2), bool)
    marks[SIZE:] = True, False  # two endings, for the words with even numbers
    marks[4:SIZE:2, 1] = in_subwords
    texts, seen, touched = [], Counter(), {}
    for seed in (0, 1):
        texts.append([])
        for words in sentences(seed, 150):
            subwords = [(START, None)]
            for place, word in enumerate(words.tolist()):
                cut = [word, SIZE + word % 4 // 2] if marks[word, 1] else [word]
                subwords += [(subword, place) for subword in cut]
            subwords.append((END, None))
            texts[-1].append([subword for subword, _ in subwords[1:-1]])
            for length in range(2, order + 1):
                for at in range(len(subwords) - length + 1):
                    gram, places = zip(*subwords[at : at + length], strict=True)
                    seen[gram] += 1
                    touched[gram] = len(set(places) - {None})
    ngrams = NgramEstimator(list(map(join_sentences, texts)), SIZE + 2, order, marks).mix([1, 2])
    public = {gram for gram in seen if seen[gram] > 1 or touched[gram] < 3}
    assert listed(ngrams) == public != set(seen)
    for history in range(0, len(ngrams.word), 5):
        total = sum(np.exp(advance(ngrams, history, word)[0]) for word in range(SIZE + 2))
        assert total == pytest.approx(1, abs=1e-4)


def test_nothing_stored_tells_how_two_pruned_sentences_went_on():
    def model(*private):
        text = join_sentences([*sentences(0, first=10), *private])
        return NgramEstimator([text], SIZE, 4, np.zeros((SIZE, 2), bool)).mix([1.0])

    one, other = model([3, 4, 5, 6, 7], [8, 5, 9]), model([3, 4, 5, 9], [8, 5, 6, 7])
    for ours, theirs in zip(one, other, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_the_text_that_is_like_the_dev_text_gets_the_larger_weight():
    texts = [join_sentences(sentences(0)), join_sentences(sentences(1, first=20))]
    dev_text = join_sentences(sentences(2, 50, first=20))
    assert NgramEstimator(texts, SIZE, 3).best_weights(dev_text)[1] > 0.9


def test_dev_sentences_leave_the_text_even_from_inside_longer_lines():
    lines = [line.split() for line in ("a b c d", "x a b c d y", "a b c", "yes", "yes please")]
    assert without(lines, [list("abcd"), ["yes"]]) == [list("abc"), ["yes", "please"]]


def test_probabilities_equal_kenlms():
    """data/kenlm.arpa is what KenLM's `lmplz -o 3` makes of the random words in data/kenlm.txt."""
    names, tables = read_arpa(DATA / "kenlm.arpa")
    number = {"<s>": START, "</s>": END, "<unk>": UNKNOWN}
    numbers = np.array([number.setdefault(name, len(number)) for name in names])
    theirs = from_tables([t._replace(grams=numbers[t.grams]) for t in tables], len(number))
    text = [map(number.get, line.split()) for line in read_lines(DATA / "kenlm.txt") if line]
    ours = NgramEstimator([join_sentences(text)], len(number), 3).mix([1.0])
    np.testing.assert_array_equal(ours.word, theirs.word)
    np.testing.assert_allclose(ours.log_prob[2:], theirs.log_prob[2:], atol=1e-5)
    np.testing.assert_allclose(ours.backoff[1:], theirs.backoff[1:], atol=1e-5)


@pytest.mark.parametrize(("seed", "top_share"), [(0, 0.3), (1, 0.05), (2, 0)])
def test_a_pruned_arpa_model_scores_as_the_format_defines(tmp_path, seed, top_share):
    """Any n-gram may be missing, whatever is listed around it, and any may have a weight."""
    random, names = np.random.default_rng(seed), ["<s>", "</s>", "a", "b", "c\u00a0d"]
    listed, lines = {}, []
    for order, share in enumerate((1, 0.3, 0.3, top_share), 1):
        lines.append(f"\\{order}-grams:")
        for gram in product(range(5), repeat=order):
            if START not in gram[1:] and random.random() < share:
                log_prob, backoff = listed[gram] = random.uniform(-2, 0, 2).round(3)
                lines.append(f"{log_prob}\t{' '.join(names[word] for word in gram)}\t{backoff}")
    (tmp_path / "a.arpa").write_text("\n".join([*lines, "\\end\\"]), encoding="utf-8")

    def expected(gram):
        if gram in listed:
            return listed[gram][0]
        return listed.get(gram[:-1], (0, 0))[1] + expected(gram[1:])

    run = [START, *random.integers(1, 5, 500).tolist()]
    wanted = [expected(tuple(run[max(0, at - 3) : at + 1])) for at in range(1, len(run))]
    for _ in range(2):  # the second time, as written back
        words, tables = read_arpa(tmp_path / "a.arpa")
        ngrams = from_tables(tables, len(words))
        scores = score_words(ngrams, np.array(run, np.int32))[1:] / np.log(10)
        np.testing.assert_allclose(scores, wanted, atol=1e-4)
        (tmp_path / "a.arpa").write_text("".join(arpa_lines(ngrams, words)), encoding="utf-8")


def test_a_gzipped_arpa_model_is_read_whole_or_refused(tmp_path, monkeypatch):
    path, packed = tmp_path / "a.arpa.GZ", gzip.compress((DATA / "kenlm.arpa").read_bytes())
    path.write_bytes(packed)
    np.testing.assert_equal(read_arpa(path), read_arpa(DATA / "kenlm.arpa"))
    with monkeypatch.context() as patch, pytest.raises(AarError, match="limit"):
        patch.setattr("aar.language.arpa.MOST_TEXT_BYTES", len(packed))
        read_arpa(path)
    for damaged in (packed[:-20], packed[:50] + bytes(50) + packed[100:], b"plain text"):
        path.write_bytes(damaged)
        with pytest.raises(AarError, match="not a whole gzip file"):
            read_arpa(path)


def test_finished_models_mix_exactly_where_listed_and_sum_to_one():
    texts = [join_sentences(sentences(0, 30)), join_sentences(sentences(1, 60, first=10))]
    models = [NgramEstimator([t], SIZE, n).mix([1.0]) for t, n in zip(texts, (3, 2), strict=True)]
    mixed = interpolate(models, [0.3, 0.7])
    first, second, both = (np.exp(score_words(m, texts[0])) for m in [*models, mixed])
    np.testing.assert_allclose(both, 0.3 * first + 0.7 * second, rtol=1e-4)
    for history in range(len(mixed.word)):
        total = sum(np.exp(advance(mixed, history, word)[0]) for word in range(SIZE))
        assert total == pytest.approx(1, abs=1e-4)


@given(
    st.dictionaries(st.text("takim", min_size=1, max_size=9), st.integers(0, 9), min_size=1),
    st.integers(1, 9),
)
def test_subwords_make_up_their_words_in_whole_syllables(counts, min_count):
    pronounced = {word: LATIN(word) for word in counts}
    vocabulary = Vocabulary()
    segmentations = learn_bpe(pronounced, counts, min_count, vocabulary)
    pronunciations = vocabulary.pronunciations
    for word, subwords in segmentations.items():
        assert join_subwords(subwords) == word
        assert [part for subword in subwords for part in pronunciations[subword]] == pronounced[
            word
        ]
        assert [p.endswith("+") for p in subwords] == [True] * (len(subwords) - 1) + [False]
        assert len(subwords) == 1 or counts[word] < min_count
