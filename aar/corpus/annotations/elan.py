"""Read ELAN's annotation files (EAF), giving every tier the times that ELAN means for it.

The XML is read directly. pympi refuses valid files (one with no schema location, a licence with
no URL, an id with no digit), and leaves unaligned slots and time origins to its caller.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from aar.corpus.annotations.intervals import Annotations, Interval, Tier, fold
from aar.errors import AarError
from aar.files.eaf import text_of

_NO_PARTICIPANT = ("unknown", "unspecified", "none", "***", "?")


class _Place(NamedTuple):
    """Where an annotation is: in the shortest span around it that has a time at each end."""

    span: tuple[float, float] | None  # seconds; None if there is no such span
    order: tuple[int, ...]  # among the annotations of that span


class _Medium(NamedTuple):
    name: str
    origin: float  # seconds into this file at which ELAN's time starts
    is_audio: bool


def read_elan(text: str, path: Path, audio: Path | None) -> Annotations:
    try:
        root = ElementTree.fromstring(text.lstrip())
        media = [_medium(element) for element in root.iter("MEDIA_DESCRIPTOR")]
        origin = _time_origin(media, audio, path) if audio else 0.0
        tiers = list(_tiers(root, origin, path))
        return Annotations(tiers, media=[m.name for m in media], origin=origin)
    except (ElementTree.ParseError, KeyError, ValueError, OverflowError) as error:
        raise AarError(
            f"{path}: not a whole ELAN file ({error}); save it again from ELAN"
        ) from None


def annotation_spans(root: Element, origin: float) -> dict[Element | None, tuple[float, float]]:
    """The seconds of each annotation that has any, in a document that `read_elan` accepts."""
    places = _places(list(root.iter("TIER")), _times(root, origin))
    return {annotation: place.span for annotation, place in places.items() if place.span}


def linked_media(root: Element, folder: Path) -> list[Path]:
    """The recordings that a document in `folder` links, where they exist. Sound files are first."""
    found = []
    for element in sorted(root.iter("MEDIA_DESCRIPTOR"), key=lambda e: not _is_audio(e)):
        urls = (element.get(key, "") for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL"))
        names = [re.sub(r"^file:(//)?(/(?=\w:))?", "", url) for url in urls]
        paths = [folder / name for name in [*names, *map(unquote, names)]]
        found += [Path(os.path.normpath(path)) for path in paths if os.path.isfile(path)][:1]
    return found


def _is_audio(medium: Element) -> bool:
    return medium.get("MIME_TYPE", "").startswith("audio")


def _medium(element: Element) -> _Medium:
    url = element.get("RELATIVE_MEDIA_URL") or element.get("MEDIA_URL", "")
    return _Medium(
        re.split(r"[/\\]", unquote(url))[-1],
        int(element.get("TIME_ORIGIN") or 0) / 1000,
        _is_audio(element),
    )


def _time_origin(media: list[_Medium], audio: Path, path: Path) -> float:
    """That of the linked file which `audio` is, or was converted or renamed from."""
    same_name = [m for m in media if fold(m.name) == fold(audio.name)]
    same_stem = [m for m in media if fold(PurePosixPath(m.name).stem) == fold(audio.stem)]
    likely = same_name or same_stem or media
    origins = {m.origin for m in likely if m.is_audio} or {m.origin for m in likely}
    if len(origins) > 1:
        raise AarError(
            f"{path}: its media files start at different times, and none is {audio.name}; "
            "link that file in ELAN"
        )
    return origins.pop() if origins else 0.0


def _tiers(root: Element, origin: float, path: Path) -> Iterator[Tier]:
    kinds = {kind.get("LINGUISTIC_TYPE_ID"): kind.attrib for kind in root.iter("LINGUISTIC_TYPE")}
    elements = list(root.iter("TIER"))
    places = _places(elements, _times(root, origin))
    for element in elements:
        name = element.get("TIER_ID", "")
        kind = element.get("LINGUISTIC_TYPE_REF", "")
        intervals, untimed = _intervals(element, places)
        participant = element.get("PARTICIPANT", "").strip()
        yield Tier(
            name.strip(),
            intervals,
            speaker="" if participant.lower() in _NO_PARTICIPANT else participant,
            faults=[
                f'{path}: "{text[:40]}" on tier `{name}` has no time; align it in ELAN'
                for text in untimed
            ],
            kind=kind,
            parent=element.get("PARENT_REF", "").strip(),
            subdivides=kinds.get(kind, {}).get("CONSTRAINTS", "").endswith("Subdivision"),
            has_vocabulary=bool(kinds.get(kind, {}).get("CONTROLLED_VOCABULARY_REF")),
        )


def _times(root: Element, origin: float) -> dict[str, float | None]:
    return {slot.attrib["TIME_SLOT_ID"]: _seconds(slot, origin) for slot in root.iter("TIME_SLOT")}


def _seconds(slot: Element, origin: float) -> float | None:
    value = slot.get("TIME_VALUE")
    return round(int(value) / 1000 + origin, 3) if value else None


def _places(tiers: list[Element], times: dict[str, float | None]) -> dict[Element, _Place]:
    """The place of each annotation. One that refers to another shares that one's span."""
    places: dict[Element, _Place] = {}
    children = defaultdict[str | None, list[Element]](list)
    for tier in tiers:
        places.update(_aligned_places(list(tier.iter("ALIGNABLE_ANNOTATION")), times))
        for child in tier.iter("REF_ANNOTATION"):
            children[child.attrib["ANNOTATION_REF"]].append(child)
    waiting = list(places)
    while waiting:
        parent = waiting.pop()
        siblings = children.pop(parent.get("ANNOTATION_ID"), [])
        for number, child in enumerate(_chained(siblings, "PREVIOUS_ANNOTATION", "ANNOTATION_ID")):
            places[child] = _Place(places[parent].span, (*places[parent].order, number))
            waiting.append(child)
    return places


def _aligned_places(
    annotations: list[Element], times: dict[str, float | None]
) -> Iterator[tuple[Element, _Place]]:
    """Annotations that meet at an unaligned slot share a span, so that no time is guessed."""
    runs: list[list[Element]] = []
    is_open = False  # whether the last annotation's end has no time
    for annotation in _chained(annotations, "TIME_SLOT_REF1", "TIME_SLOT_REF2"):
        if runs and (is_open or times[annotation.attrib["TIME_SLOT_REF1"]] is None):
            runs[-1].append(annotation)
        else:
            runs.append([annotation])
        is_open = times[annotation.attrib["TIME_SLOT_REF2"]] is None
    for run in runs:
        starts = [times[annotation.attrib["TIME_SLOT_REF1"]] for annotation in run]
        ends = [times[annotation.attrib["TIME_SLOT_REF2"]] for annotation in run]
        # At a tier's edges, an annotation may lie before every known time, or after them all.
        first = next((n for n, time in enumerate(starts) if time is not None), len(run))
        last = max((n for n, time in enumerate(ends) if time is not None), default=-1)
        for number, annotation in enumerate(run):
            is_timed = first <= number <= last
            span = (starts[first] or 0.0, ends[last] or 0.0) if is_timed else None
            yield annotation, _Place(span, (number,))


def _chained(annotations: list[Element], back_key: str, key: str) -> Iterator[Element]:
    """In order, where attribute `back_key` of each equals attribute `key` of the one before."""
    known = {annotation.get(key) for annotation in annotations} - {None}
    following = {a.get(back_key): a for a in annotations if a.get(back_key) in known}
    heads = [annotation for annotation in annotations if annotation.get(back_key) not in known]
    seen: set[Element] = set()
    for head in heads + annotations:  # a loop or a fork has no head, and is not to be lost
        link: Element | None = head
        while link is not None and link not in seen:
            seen.add(link)
            yield link
            link = following.get(link.get(key))


def _intervals(tier: Element, places: dict[Element, _Place]) -> tuple[list[Interval], list[str]]:
    """The tier's intervals, and the texts that have no time."""
    parts_by_span = defaultdict[tuple[float, float], list[tuple[tuple[int, ...], str]]](list)
    untimed = []
    for annotation in tier.iterfind("ANNOTATION/*"):
        text = text_of(annotation)
        span, order = places.get(annotation, _Place(None, ()))
        if span:
            parts_by_span[span].append((order, text))
        elif text:
            untimed.append(text)
    intervals = []
    for (start, end), parts in parts_by_span.items():
        texts = [text for _, text in sorted(parts, key=lambda part: part[0]) if text]
        # A part that opens with - or = is an affix or a clitic, and one that ends so is a prefix.
        text = re.sub(r"(?<=\w)(?:[-=]\n[-=]?|\n[-=])(?=\w)", "", "\n".join(texts))
        intervals.append(Interval(start, end, text.replace("\n", " "), parts=len(parts)))
    return intervals, untimed
