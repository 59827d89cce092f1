"""What a model holds, the syllables that it has too few examples of, and words to record."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from aar.files.text import PathName
from aar.language.lexicon import FIRST_PHONE
from aar.language.ngrams import sample_words
from aar.model.model import Model
from aar.model.storage import open_model
from aar.ragged import ranges
from aar.streams import PRIMARY

_SAMPLED = 200_000  # words or subwords drawn from the language model, to stand for new speech
_SUGGESTED = 30
_NEARLY_ALL = 0.999  # no estimate can promise every syllable


@dataclass(frozen=True)
class WantedSyllable:
    sounds: str
    examples: int  # in the training speech
    share: float  # of the syllables in new speech, as the language model expects it
    words: list[str]  # that hold it


@dataclass(frozen=True)
class Inspection:
    model: Model
    examples: np.ndarray  # (syllables,) in the training speech
    expected: np.ndarray  # (syllables,) each one's share of new speech
    to_record: list[WantedSyllable]  # the rare ones that new speech will need most

    def coverage(self, fewest: int) -> float:
        """The share of new speech's syllables that have at least this many examples.

        The language model knows of no syllable that its texts lack. So each syllable of the
        training speech is also taken in turn as new, against the rest (Good and Turing).
        """
        heard = self.examples[FIRST_PHONE:]
        left_one_out = heard[heard > fewest].sum() / max(heard.sum(), 1)
        return float(min(self.expected[self.examples >= fewest].sum(), left_one_out))

    def facts(self) -> dict[str, str]:
        model, summary, acoustics = self.model, self.model.summary, self.model.acoustics
        subwords = int(model.lexicon.boundary_marks[model.recognizable].any(axis=1).sum())
        rare = model.config.training.rare_examples
        facts = {
            "Language": model.rules.name,
            "Training speech": f"{summary.hours:g} hours in {summary.recordings} recordings"
            + (f" by {summary.speakers} speakers" if summary.speakers else ""),
            "Vocabulary": f"{model.recognizable.sum() - subwords} words and {subwords} pieces",
            "N-grams": f"{len(model.ngrams.word) - 1}",
            "Syllables heard": f"{np.count_nonzero(self.examples[FIRST_PHONE:])}",
            "Expected syllables that were heard": f"{min(self.coverage(1), _NEARLY_ALL):.1%}; "
            f"{rare} times or more, {min(self.coverage(rare), _NEARLY_ALL):.1%}",
            "States": f"{acoustics.tree.size}, with "
            f"{len(acoustics.gmms[PRIMARY].gmm.weights)} Gaussians in each stream",
        }
        for tuning in model.tuned:
            wer, errors = tuning.held_back_wer, "no held-back figure"
            if wer is not None:
                errors = f"held-back WER {wer:.1%} on {tuning.held_back_words} words"
            default = " (default)" if tuning is model.tuning else ""
            facts[f"Preset {tuning.preset}{default}"] = errors
        for name, encoder in model.encoders.items():
            facts[name.title()] = f"{encoder.name} {encoder.revision[:8]}, {encoder.layers}"
        return facts


def inspect(model: PathName | Model) -> Inspection:
    loaded = open_model(model)
    lexicon, marks = loaded.lexicon, loaded.lexicon.boundary_marks
    drawn = sample_words(loaded.ngrams, np.random.default_rng(0).random(_SAMPLED))
    drawn = drawn[lexicon.spoken[drawn]]
    sizes = np.diff(lexicon.word_starts)[drawn]
    syllables = lexicon.word_syllables[ranges(lexicon.word_starts[drawn], sizes)]
    expected = np.bincount(syllables, minlength=len(lexicon.examples)) / max(len(syllables), 1)
    few = (lexicon.examples < loaded.config.training.rare_examples) & (expected > 0)
    # The letters that the language model backs off to are no syllables to record.
    letters = (np.diff(lexicon.syllable_starts) == 1) & (lexicon.examples == 0)
    rare = np.flatnonzero(few & ~letters)
    groups, places = lexicon.group(drawn), np.repeat(np.arange(len(drawn)), sizes)
    ends = np.array([group.stop for group in groups], int)

    def wanted(syllable: int) -> WantedSyllable:
        holders = ends.searchsorted(places[syllables == syllable], "right")
        spelled = [drawn[groups[n]] for n in holders[holders < len(groups)][:200]]
        words = Counter(lexicon.decode(w)[0] for w in spelled if not marks[w[0], 0])
        phones = lexicon.syllable_phones[slice(*lexicon.syllable_starts[syllable : syllable + 2])]
        return WantedSyllable(
            " ".join(lexicon.phones[phone] for phone in phones),
            int(lexicon.examples[syllable]),
            float(expected[syllable]),
            [word for word, _ in words.most_common(3)],
        )

    ranked = rare[np.argsort(-expected[rare], kind="stable")[:_SUGGESTED]]
    return Inspection(loaded, lexicon.examples, expected, list(map(wanted, ranked)))
