"""Show how a language's rules cut words, with no model."""

from pathlib import Path

from aar.files.plain import PathName
from aar.text.characters import as_written
from aar.text.normalise import normalise
from aar.text.syllables import Syllable, make_syllabifier


def syllables(
    text: str, *, language: str | None = None, pronunciations: PathName | None = None
) -> list[tuple[str, list[Syllable]]]:
    """Each normalised word and its syllables; none for a numeral or a word in another script."""
    return [(word, parts) for word, parts, _ in explain_syllables(text, language, pronunciations)]


def explain_syllables(
    text: str, language: str | None, pronunciations: PathName | None
) -> list[tuple[str, list[Syllable], str | None]]:
    """The same, with the reason for each word that has none."""
    listed = Path(pronunciations) if pronunciations else None
    cut = make_syllabifier([text], language, listed, "the text")
    return [(as_written(w), cut(w) or [], cut.fault(w)) for w in normalise(text, cut.rules)]
