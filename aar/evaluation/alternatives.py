"""Turn a reference into words and choices: sclite's `{ a / b }`, `@` for none, and `(optional)`."""

import re

from aar.errors import AarError
from aar.evaluation.edit_distance import MOST_WORDS, Reference
from aar.files.notes import split_notes
from aar.text.g2p_rules import Rules
from aar.text.normalise import normalise

_BRACES = re.compile(r"\{([^{}]*)\}")
_OPTIONAL = re.compile(r"(?<!\S)\(([^\s()]+)\)(?!\S)")
_NONE = re.compile(r"(?<!\S)@(?!\S)")


def parse_reference(text: str, rules: Rules | None, place: str, is_trn: bool = False) -> Reference:
    """Normalised words and choices, with no notes. `place` names the text in a message.

    Other forms than trn hold ordinary writing, so there a choice needs spaces around its slash.
    """

    def speech(text: str) -> str:
        parts = split_notes(text)
        parts[1::2] = [note if is_choice(note) else " " for note in parts[1::2]]
        return "".join(parts)

    def is_choice(part: str) -> bool:
        if not _BRACES.fullmatch(part):
            return False
        inside = speech(part[1:-1])
        return "/" in inside if is_trn else "/" in inside.split()

    def words(text: str) -> list[str]:
        return normalise(_NONE.sub(" ", text), rules)

    reference: list[str | list[list[str]]] = []
    for index, part in enumerate(_BRACES.split(speech(text))):
        if index % 2 and is_choice(f"{{{part}}}"):
            reference.append([words(run) for run in speech(part).split("/")])
        elif not is_trn:
            reference += normalise(part, rules)
        elif "{" in part or "}" in part:
            raise AarError(f"{place} has unpaired or nested braces; write `{{ a / b }}`")
        else:
            for at, run in enumerate(_OPTIONAL.split(part)):
                reference += [[words(run), []]] if at % 2 else words(run)
    longest = sum(1 if isinstance(item, str) else max(map(len, item)) for item in reference)
    if longest > MOST_WORDS:
        raise AarError(f"{place} has over {MOST_WORDS:,} words, the limit for scoring; split it")
    return reference


def open_choices(text: str) -> str:
    """The text with the words of every choice as plain words, to infer the orthography from."""
    return _BRACES.sub(lambda found: found[1] if " / " in found[1] else found[0], text)


def first_choices(reference: Reference) -> list[str]:
    return [word for item in reference for word in ([item] if isinstance(item, str) else item[0])]
