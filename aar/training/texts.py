"""Read the texts, choose the rules, and spell the words that training hears."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from aar.errors import AarError
from aar.files.notes import NOTE
from aar.files.plain import read_lines
from aar.language.lexicon import FIRST_SOUND, Lexicon, build_lexicon
from aar.progress import log
from aar.text.characters import as_written
from aar.text.normalise import normalise
from aar.text.rules import Rules
from aar.text.script import Script
from aar.text.syllables import Syllabifier
from aar.training.selection import Recording

Sentence = list[str]
_LONGEST_SENTENCE = 60  # words


def read_sentences(path: Path, rules: Rules | None = None) -> list[Sentence]:
    sentences = [words for line in read_lines(path) if (words := normalise(line, rules))]
    if not sentences:
        raise AarError(f"{path}: the file holds no words; give text with one sentence on a line")
    return sentences


def transcript_sentences(
    recordings: Iterable[Recording], long_seconds: float, rules: Rules
) -> list[Sentence]:
    """A bulletin's text is cut up, even with no breaks, so that a part can be held back."""
    sentences = []
    for item in recordings:
        if item.seconds <= long_seconds:
            sentences.append(item.words)
            continue
        for words in Script.parse(item.utterance.text, rules).sentences():
            starts = range(0, len(words), _LONGEST_SENTENCE)
            sentences += [words[at : at + _LONGEST_SENTENCE] for at in starts]
    return sentences


def check_script(text: Sequence[Sentence], syllabifier: Syllabifier, source: object) -> None:
    if text and not any(syllabifier(word) for words in text for word in words):
        raise AarError(
            f"{source}: no word is in {syllabifier.rules.script} script; "
            "give text in the language of the speech"
        )


def name_rejected(words: Sequence[str], syllabifier: Syllabifier) -> str:
    """The first few words, each with the reason that it has no syllables."""
    return ", ".join(f"{as_written(word[:30])} ({syllabifier.fault(word)})" for word in words[:3])


def heard_lexicon(transcripts: Iterable[Sentence], syllabifier: Syllabifier) -> Lexicon:
    """The transcripts' words, whole. Those that cannot be spelled are named."""
    counts = Counter(word for words in transcripts for word in words)
    lexicon = build_lexicon(counts, syllabifier)
    del counts[NOTE]
    heard = np.count_nonzero(lexicon.examples[FIRST_SOUND:])
    log.info("The transcripts hold %d distinct words and %d syllables", len(counts), heard)
    orthography = syllabifier.rules.orthography
    if unusual := sorted({*orthography.initial, *orthography.medial, *orthography.borrowed}):
        log.info("These count as letters too: %s", as_written(" ".join(unusual)))
    if unspelled := [w for w, _ in counts.most_common() if not lexicon.spoken[lexicon.index[w]]]:
        log.warning(
            "%d numerals or foreign words, such as %s, cannot be recognized; "
            "spell them out, or list them in --pronunciations",
            len(unspelled), name_rejected(unspelled, syllabifier),
        )  # fmt: skip
    return lexicon
