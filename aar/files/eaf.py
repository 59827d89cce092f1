"""Make or change one of ELAN's annotation documents (EAF 3.0). What is not changed stays."""

import os
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import count
from mimetypes import guess_file_type
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

# The linguistic types of our tiers. Confidences have times of their own, and do not refer to the
# words, since pympi cannot follow a reference to a tier that is included in another.
SENTENCES, WORDS, CONFIDENCES = "aar-sentences", "aar-words", "aar-confidences"
_CONSTRAINTS = {SENTENCES: None, WORDS: "Included_In", CONFIDENCES: "Included_In"}

KIND = "LINGUISTIC_TYPE_REF"  # a tier's attribute

_SCHEMA = {
    "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation": (
        "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"
    )
}
_ORDER = ("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SLOTS = ("TIME_SLOT_REF1", "TIME_SLOT_REF2")


class Eaf:
    """An annotation is an ALIGNABLE_ANNOTATION or a REF_ANNOTATION element. Times are ELAN's."""

    def __init__(self, root: Element):
        self.root = root
        self._times = self._first("TIME_ORDER")
        self._last_used = root.find("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']")
        used = [a.get("ANNOTATION_ID") for a in root.iterfind("TIER/ANNOTATION/*")]
        used += [f"a{self._last_used.text}"] if self._last_used is not None else []
        self._annotation_ids = _new_ids("a", used)
        self._slot_ids = _new_ids("ts", [slot.get("TIME_SLOT_ID") for slot in self._times])

    @classmethod
    def parse(cls, text: str) -> Eaf:
        parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
        return cls(ElementTree.fromstring(text.lstrip(), parser))

    @classmethod
    def new(cls) -> Eaf:
        date = datetime.now().astimezone().isoformat(timespec="seconds")
        about = {"AUTHOR": "", "DATE": date, "FORMAT": "3.0", "VERSION": "3.0"}
        root = Element("ANNOTATION_DOCUMENT", about | _SCHEMA)
        header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
        SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = "0"
        return cls(root)

    @property
    def tiers(self) -> list[Element]:
        return self.root.findall("TIER")

    def link(self, media: Path, folder: Path, origin: float) -> None:
        """Let ELAN find a recording from `folder`. Its time starts `origin` seconds into that."""
        header, absolute = self._first("HEADER"), Path(os.path.abspath(media)).as_posix()
        linked = header.findall("MEDIA_DESCRIPTOR")
        own = (d for d in linked if re.split(r"[/\\]", d.get("MEDIA_URL", ""))[-1] == media.name)
        descriptor = next(own, None)
        if descriptor is None:
            kind = (guess_file_type(media)[0] or "audio").partition("/")[0]
            mime = "audio/x-wav" if media.suffix.lower() == ".wav" else f"{kind}/*"
            descriptor = Element("MEDIA_DESCRIPTOR", MEDIA_URL="", MIME_TYPE=mime)
            descriptor.attrib.update({"TIME_ORIGIN": str(round(1000 * origin))} if origin else {})
            header.insert(len(linked), descriptor)
        descriptor.set("MEDIA_URL", f"file:///{absolute.lstrip('/')}")  # ELAN does not %-encode
        if Path(absolute).anchor == Path(os.path.abspath(folder)).anchor:
            relative = Path(os.path.relpath(absolute, folder)).as_posix()
            descriptor.set("RELATIVE_MEDIA_URL", re.sub(r"^(?!\.\./)", "./", relative))

    def add_tier(self, name: str, kind: str, parent: Element | None = None) -> Element:
        """Of one of our types. It gets a number if the name is taken."""
        taken = {tier.get("TIER_ID") for tier in self.tiers}
        names = (f"{name}-{number}" if number > 1 else name for number in count(1))
        tier = Element("TIER", {KIND: kind})
        tier.set("TIER_ID", next(name for name in names if name not in taken))
        if parent is not None:
            tier.set("PARENT_REF", parent.attrib["TIER_ID"])
            if participant := parent.get("PARTICIPANT"):
                tier.set("PARTICIPANT", participant)
        self._insert(tier)
        self._declare(kind)
        return tier

    def add_aligned(self, tier: Element, start: float, end: float, text: str) -> None:
        slots = {name: next(self._slot_ids) for name in _SLOTS}
        for slot, seconds in zip(slots.values(), (start, end), strict=True):
            milliseconds = str(round(1000 * seconds))
            SubElement(self._times, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=milliseconds)
        self._add(tier, "ALIGNABLE_ANNOTATION", slots, text)

    def add_reference(self, tier: Element, parent: Element, text: str) -> None:
        reference = {"ANNOTATION_REF": parent.attrib["ANNOTATION_ID"]}
        self._add(tier, "REF_ANNOTATION", reference, text)

    def remove(self, annotations: Collection[Element]) -> None:
        """With the time slots that only they use. Nothing may depend on them."""
        removed = set(annotations)
        for tier in self.tiers:
            tier[:] = [holder for holder in tier if removed.isdisjoint(holder)]
        freed = {annotation.get(name) for annotation in annotations for name in _SLOTS}
        freed -= {a.get(name) for a in self.root.iter("ALIGNABLE_ANNOTATION") for name in _SLOTS}
        self._times[:] = [slot for slot in self._times if slot.get("TIME_SLOT_ID") not in freed]

    def to_text(self) -> str:
        self._sort()
        ElementTree.indent(self.root, "    ")
        text = _NOT_XML.sub("\ufffd", ElementTree.tostring(self.root, encoding="unicode"))
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'

    def _sort(self) -> None:
        """The slots, words and confidences. A slot with no time stays after the one before it."""
        times, reached = {}, 0
        for slot in self._times:
            times[slot.get("TIME_SLOT_ID")] = reached = int(slot.get("TIME_VALUE") or reached)
        self._times[:] = sorted(self._times, key=lambda slot: times[slot.get("TIME_SLOT_ID")])
        for tier in self.tiers:
            if tier.get(KIND) in (WORDS, CONFIDENCES):
                holders = tier.findall("ANNOTATION")
                tier[:] = sorted(holders, key=lambda holder: times[holder[0].get(_SLOTS[0])])

    def _add(self, tier: Element, tag: str, attributes: dict[str, str], text: str) -> None:
        name = next(self._annotation_ids)
        if self._last_used is not None:
            self._last_used.text = name.removeprefix("a")
        annotation = SubElement(SubElement(tier, "ANNOTATION"), tag, ANNOTATION_ID=name)
        annotation.attrib.update(attributes)
        set_text(annotation, text)

    def _declare(self, kind: str) -> None:
        """The type, and its constraint, unless the document has them."""
        constraint = _CONSTRAINTS[kind]
        if self.root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{kind}']") is None:
            element = Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=kind, TIME_ALIGNABLE="true")
            element.attrib.update({"CONSTRAINTS": constraint} if constraint else {})
            self._insert(element)
        if constraint and self.root.find(f"CONSTRAINT[@STEREOTYPE='{constraint}']") is None:
            about = constraint.replace("_", " ")
            self._insert(Element("CONSTRAINT", DESCRIPTION=about, STEREOTYPE=constraint))

    def _first(self, tag: str) -> Element:
        if (element := self.root.find(tag)) is None:
            self._insert(element := Element(tag))
        return element

    def _insert(self, element: Element) -> None:
        """After all that the schema puts before it."""
        earlier = _ORDER[: _ORDER.index(element.tag) + 1] if element.tag in _ORDER else _ORDER
        places = [place for place, other in enumerate(self.root, 1) if other.tag in earlier]
        self.root.insert(max(places, default=0), element)


def text_of(annotation: Element) -> str:
    return " ".join(annotation.findtext("ANNOTATION_VALUE", "").split())


def set_text(annotation: Element, text: str) -> None:
    value = annotation.find("ANNOTATION_VALUE")
    (SubElement(annotation, "ANNOTATION_VALUE") if value is None else value).text = text


def _new_ids(prefix: str, used: list[str | None]) -> Iterator[str]:
    numbers = (re.fullmatch(rf"{prefix}(\d{{1,18}})", name or "") for name in used)
    first = 1 + max((int(number[1]) for number in numbers if number), default=0)
    return (f"{prefix}{number}" for number in count(first))
