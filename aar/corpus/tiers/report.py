"""Say which tiers were used and which were passed over, in a few lines for any number of files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aar.corpus.tiers.choice import Choice, tiers_named
from aar.errors import AarError

_MOST_LINES = 6  # for the tiers that are used; one more line sums the rest
_MOST_NAMES = 8
_SAMPLE_CHARACTERS = 60


@dataclass
class _Group:
    names: list[str] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    annotations: int = 0
    sample: str = ""
    silences: set[str] = field(default_factory=set)


class TierReport:
    """Gathers the choice made in each file. `wanted` is what --tier names."""

    def __init__(self, wanted: Sequence[str]):
        self.wanted = [wanted] if isinstance(wanted, str) else list(wanted)
        self._unmatched = dict.fromkeys(self.wanted)
        self._names: dict[str, None] = {}
        self._used: dict[tuple[str, int | None] | None, _Group] = {}  # by role and channel
        self._passed: dict[str, _Group] = {}  # by reason
        self._unsure = _Group()

    def add(self, path: Path, choice: Choice) -> None:
        for name in list(self._unmatched):
            if tiers_named(name, choice.tiers):
                del self._unmatched[name]
        for candidate in choice.tiers:
            self._names[candidate.tier.name] = None
            if candidate in choice.used:
                key = (candidate.role, choice.channels.get(candidate))
                has_line = key in self._used or len(self._used) < _MOST_LINES
                group = self._used.setdefault(key if has_line else None, _Group())
                group.annotations += len(candidate.said)
                group.silences |= candidate.silences
                if not group.sample:
                    texts = [interval.text for interval in candidate.said[:8]]
                    group.sample = texts[0] if " " in texts[0] else " ".join(texts)
            elif candidate.tier.name:
                group = self._passed.setdefault(choice.reasons[candidate], _Group())
            else:
                continue
            for listing in [group, self._unsure] if candidate in choice.unsure else [group]:
                listing.names.append(candidate.tier.name)
                listing.paths.append(path)

    def check_wanted(self, place: object) -> None:
        """Refuse a name that no file has."""
        if self._unmatched:
            names = [name for name in self._names if name]
            fix = f"choose from {quote_names(names, 40)}" if names else "leave --tier out"
            raise AarError(f"{place}: no tier is named {quote_names([*self._unmatched])}; {fix}")

    def lines(self) -> list[str]:
        lines = []
        for key, group in self._used.items():
            channel = f", on channel {key[1]}" if key and key[1] else ""
            silences = f"; {quote_names(sorted(group.silences))} read as silence"
            lines.append(
                f"Used {_tiers(group)}{channel}: {_count(group.annotations, 'annotation')} in "
                f'{_files(group)}, such as "{group.sample[:_SAMPLE_CHARACTERS]}"'
                + (silences if group.silences else "")
            )
        for reason, group in self._passed.items():
            lines.append(f"Passed over {_tiers(group)} in {_files(group)}: {reason}")
        return lines

    def warnings(self) -> list[str]:
        if not self._unsure.paths:
            return []
        more = len(set(self._unsure.paths)) - 1
        place = f"{self._unsure.paths[0]}" + (f" and {_count(more, 'more file')}" if more else "")
        return [
            f"{place}: {_tiers(self._unsure)} may hold speech, but went unused; "
            "name the right tiers with --tier"
        ]


def quote_names(names: list[str], most: int = _MOST_NAMES) -> str:
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(f"`{' '.join(name.split())[:80]}`" for name in distinct[:most])
    return shown + (f" and {len(distinct) - most} more" if len(distinct) > most else "")


def _tiers(group: _Group) -> str:
    names = [name for name in group.names if name]
    if not names:
        return "time marks"
    return f"{'tiers' if len(set(names)) > 1 else 'tier'} {quote_names(names)}"


def _files(group: _Group) -> str:
    return _count(len(set(group.paths)), "file")


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}" + ("" if number == 1 else "s")
