"""Show how a language's rules cut words, with no model."""

from pathlib import Path

from aar.files.plain import PathName
from aar.text.normalise import normalise
from aar.text.syllables import Syllable, make_syllabifier


def syllables(
    text: str, *, language: str | None = None, pronunciations: PathName | None = None
) -> list[tuple[str, list[Syllable]]]:
    """Each normalised word and its syllables; none for a numeral or a word in another script."""
    words, listed = normalise(text), Path(pronunciations) if pronunciations else None
    syllabifier = make_syllabifier([text], language, listed, "the text")
    return [(word, syllabifier(word) or []) for word in words]
