"""Search a folder of recordings for words and phrases, by their sound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aar.config import DEFAULT_MODEL, Overrides
from aar.errors import AarError
from aar.files.notes import NOTE
from aar.files.text import PathName
from aar.keywords.index import Index
from aar.keywords.matching import EditCosts, Matcher, Matches, suppress_overlaps
from aar.keywords.shard import Shard
from aar.model.model import Model
from aar.model.storage import open_model
from aar.neural.ctc import word_labels
from aar.progress import log
from aar.text.normalise import normalise
from aar.workers import count_cores, parallel_map

MOST_PHONES = 200  # in a query
_MOST_COST = 2.5  # nats for each phone of the query; a worse match in the lattice is no candidate
_CTC_WEIGHT = 0.25  # the share of a candidate's cost that is CTC's
_HALF = 0.5  # nats for each phone that halve the score
_LEAST_SCORE, _FEWEST_HITS = 0.3, 10  # a poorer hit is listed only to make up that many


@dataclass(frozen=True)
class Hit:
    query: str
    path: str
    start: float  # seconds
    end: float
    score: float  # from 0 to 1, for a sure and exact match


@dataclass(frozen=True)
class Found:
    queries: list[str]  # those that could be searched for
    hits: list[Hit]  # for each query in turn, best first
    faults: list[str]  # recordings that could not be read, and queries that cannot be spelled
    channel: int | None = None


def search(
    folder: PathName,
    words: str | Sequence[str],
    model: PathName | Model = DEFAULT_MODEL,
    *,
    channel: int | None = None,
    preset: str | None = None,
    config: Overrides = None,
    jobs: int | None = None,
) -> Found:
    """Where each of `words` is said. One may be a phrase, and need not be known to the model.

    The folder's index is first brought up to date. The options are those of `Recognizer`.
    """
    model, queries, faults = open_model(model, preset, config), {}, []
    for text in dict.fromkeys([words] if isinstance(words, str) else words):
        try:
            queries[text] = _labels(text, model)
        except AarError as error:
            faults.append(str(error))
    if not queries:
        raise AarError(faults[0] if faults else "there is nothing to search for; give a word")
    for fault in faults:
        log.error("%s", fault)
    index = Index(Path(folder), model, channel, jobs)
    labels, costs = word_labels(model.lexicon), EditCosts.of(model.lexicon)
    hits: dict[str, list[Hit]] = {text: [] for text in queries}

    def search_shard(item: tuple[Shard, list[Path | None]]) -> dict[str, list[Hit]]:
        matcher = Matcher(item[0], labels, costs)
        return {text: list(_hits(text, query, matcher, *item)) for text, query in queries.items()}

    for found in parallel_map(search_shard, index.shards(), count_cores(jobs)):
        for text, own in found.items():
            hits[text] += own
    hits = {text: _best(own) for text, own in hits.items()}
    for text in (text for text, own in hits.items() if not own):
        log.info("Nothing sounds like `%s`", text)
    ranked = [hit for own in hits.values() for hit in own]
    return Found(list(queries), ranked, faults + index.faults, channel)


def _labels(text: str, model: Model) -> np.ndarray:
    words = [word for word in normalise(text, model.rules) if word != NOTE]
    if not words:
        raise AarError(f"`{text[:80]}` holds no word; give letters to search for")
    if unspelled := next((word for word in words if not model.syllabifier(word)), None):
        raise AarError(
            f"`{text[:80]}` cannot be spelled ({model.syllabifier.fault(unspelled)}); "
            "write it as the model's transcripts would"
        )
    lexicon = model.lexicon.for_words(words, model.syllabifier)
    starts, labels = word_labels(lexicon)
    spelled = [labels[starts[word] : starts[word + 1]] for word in lexicon.encode(words)]
    query = np.concatenate([[len(lexicon.phones)], *spelled])
    if len(query) > MOST_PHONES:
        raise AarError(f"`{text[:80]}` is over the limit of {MOST_PHONES} sounds; shorten it")
    return query


def _hits(
    text: str, query: np.ndarray, matcher: Matcher, shard: Shard, paths: list[Path | None]
) -> Iterator[Hit]:
    phones = len(query) - 2
    matches = _apart(matcher.matches(query, _MOST_COST * phones), shard)
    costs, by_ctc = matches.costs, matcher.ctc_costs(query, matches)
    if by_ctc is not None:
        costs = (1 - _CTC_WEIGHT) * costs + _CTC_WEIGHT * by_ctc
    scores = 0.5 ** (costs / (_HALF * phones))
    listed = 0
    for number in np.argsort(-scores, kind="stable"):
        start, end, score = matches.starts[number], matches.ends[number], scores[number]
        if score < _LEAST_SCORE and listed >= _FEWEST_HITS:
            return
        if path := paths[shard.recordings[end]]:
            first, last = _times(start, end, shard).astype(float).round(2).tolist()
            yield Hit(text, str(path), first, last, round(float(score), 4))
            listed += 1


def _times(starts: np.ndarray, ends: np.ndarray, shard: Shard) -> np.ndarray:
    """The seconds between these nodes, less a pause at the start, unless it is all a pause."""
    onsets, last = shard.onsets[starts], shard.times[ends]
    return np.array([np.where(onsets < last, onsets, shard.times[starts]), last])


def _apart(matches: Matches, shard: Shard) -> Matches:
    """The best of each group of matches that are mostly at the same time."""
    offsets = shard.recordings[matches.ends] * 1e6  # seconds; it keeps the recordings apart
    starts, ends = offsets + _times(matches.starts, matches.ends, shard)
    kept = suppress_overlaps(starts, ends, matches.costs)
    return Matches(*(column[kept] for column in matches))


def _best(hits: list[Hit]) -> list[Hit]:
    hits.sort(key=lambda hit: (-hit.score, hit.path, hit.start))
    return [
        hit for rank, hit in enumerate(hits) if rank < _FEWEST_HITS or hit.score >= _LEAST_SCORE
    ]
