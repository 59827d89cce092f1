"""Read the texts, warn about their spelling, and make the transcripts' lexicon."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from aar.errors import AarError
from aar.files.notes import NOTE, spoken_text
from aar.files.text import PathName, read_lines
from aar.language.lexicon import FIRST_PHONE, Lexicon, build_lexicon
from aar.progress import log
from aar.text.characters import as_written, is_word_character
from aar.text.conventions import Conventions, learn_conventions
from aar.text.g2p_rules import Rules
from aar.text.normalise import normalise
from aar.text.syllables import Syllabifier
from aar.text.written import WrittenText
from aar.training.dataset import TrainingUtterance

Sentence = list[str]
_LONGEST_SENTENCE = 60  # words
_INNER_SYMBOL = re.compile(r"(?<=[^\s\d])[:·!|?=@^~+°*#$%&‿↓↑](?=[^\W\d])")  # some spell with them


def read_sentences(path: Path, rules: Rules | None = None) -> list[Sentence]:
    return to_sentences(read_lines(path), rules, path)


def to_sentences(lines: Sequence[str], rules: Rules | None, path: PathName) -> list[Sentence]:
    sentences = [words for line in lines if (words := normalise(line, rules))]
    if not sentences:
        raise AarError(f"{path}: the file holds no words; give text with one sentence on a line")
    return sentences


def conventions_of(
    utterances: Iterable[TrainingUtterance], more: Sequence[str], rules: Rules
) -> Conventions:
    """How the transcripts and the lines of `more` text are written. Each is judged by itself."""
    said = [line for item in utterances for line in item.utterance.text.splitlines()]
    return learn_conventions(said, rules) + learn_conventions(more, rules)


def transcript_sentences(
    utterances: Iterable[TrainingUtterance], long_seconds: float, rules: Rules
) -> list[Sentence]:
    """A bulletin's text is cut up, even with no breaks, so that a part can be held out."""
    sentences = []
    for item in utterances:
        if item.seconds <= long_seconds:
            sentences.append(item.words)
            continue
        for words in WrittenText.parse(item.utterance.text, rules).sentences():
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


def spelling_warnings(
    texts: Sequence[str], transcripts: Iterable[Sentence], syllabifier: Syllabifier
) -> list[str]:
    """About the words that cannot be spelled, and those that a symbol cuts in two."""
    counts, warnings = Counter(word for words in transcripts for word in words), []
    if rejected := [w for w, _ in counts.most_common() if w != NOTE and not syllabifier(w)]:
        warnings.append(
            f"{len(rejected)} numerals or foreign words, such as "
            f"{name_rejected(rejected, syllabifier)}, cannot be recognized; "
            "spell them out, or list them in --pronunciations"
        )
        if not syllabifier.rules.numbers and any(word.isdecimal() for word in rejected):
            warnings[-1] += "; --language CODE spells out numerals in some languages"
    tokens = sorted({token for text in texts for token in spoken_text(text).split()})
    cut: dict[str, list[str]] = {}
    for token in tokens:
        for symbol in set(_INNER_SYMBOL.findall(token)):
            if not is_word_character(symbol) and len(normalise(token, syllabifier.rules)) > 1:
                cut.setdefault(symbol, []).append(token)
    warnings += [
        f"`{symbol}` cuts {len(examples)} words in two, such as {examples[0][:30]}; "
        "if it is a letter, list it under `letters` in a --language file"
        for symbol, examples in cut.items()
        if symbol not in syllabifier.rules.orthography.medial
    ]
    return warnings


def training_lexicon(transcripts: Iterable[Sentence], syllabifier: Syllabifier) -> Lexicon:
    """The transcripts' words, whole."""
    counts = Counter(word for words in transcripts for word in words)
    lexicon = build_lexicon(counts, syllabifier)
    del counts[NOTE]
    syllables = np.count_nonzero(lexicon.examples[FIRST_PHONE:])
    log.info("The transcripts hold %d distinct words and %d syllables", len(counts), syllables)
    orthography = syllabifier.rules.orthography
    if unusual := sorted({*orthography.initial, *orthography.medial, *orthography.borrowed}):
        log.info("These count as letters too: %s", as_written(" ".join(unusual)))
    return lexicon
