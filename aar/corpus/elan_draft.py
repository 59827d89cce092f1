"""Put a recognizer's draft into an ELAN file: in new tiers, or in the segments that await one."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from aar.corpus.annotations.elan import annotation_spans, linked_media, read_elan
from aar.corpus.tiers.unfilled import tiers_to_fill
from aar.files import eaf
from aar.files.audio import Excerpt
from aar.files.eaf import Eaf, set_text, text_of
from aar.files.notes import as_draft
from aar.files.text import read_text
from aar.transcript import TimedWord, Transcript

_Span = tuple[float, float]  # seconds


class OpenSegment(NamedTuple):
    """One that is empty, or holds a draft that nobody has touched."""

    audio: Excerpt
    tier: Element
    annotation: Element | None  # a dependent tier may have none yet
    parent: Element | None  # the annotation that a new one will refer to
    guesses: list[Element]  # the words and confidences of its last draft


class ElanDraft:
    """`segments` is None if the file is not cut yet, and then takes a whole transcript."""

    def __init__(self, audio: Path, base: Path | None, tiers: Sequence[str], channel: int | None):
        self._audio, self._origin = audio, 0.0
        self.segments: list[OpenSegment] | None = None
        if base is None:
            self._document = Eaf.new()
            return
        text = read_text(base)
        annotations = read_elan(text, base, audio)
        self._document, self._origin = Eaf.parse(text), annotations.origin
        self._spans = annotation_spans(self._document.root, self._origin)
        chosen = tiers_to_fill(annotations.tiers, tiers, base, audio)
        if chosen:
            self.segments = [
                segment
                for tier in self._document.tiers
                if (name := tier.get("TIER_ID", "").strip()) in chosen
                for segment in self._open_segments(tier, channel or chosen[name])
            ]

    def add_transcript(self, transcript: Transcript) -> None:
        """Its speakers get no participant, since S1 is another person in the next recording."""
        speakers = dict.fromkeys(sentence.speaker or "S1" for sentence in transcript.segments)
        for speaker in speakers or ([] if self._document.tiers else ["S1"]):
            tier = self._document.add_tier(f"sentences@{speaker}", eaf.SENTENCES)
            for sentence in transcript.segments:
                start, end = max(sentence.start - self._origin, 0), sentence.end - self._origin
                if (sentence.speaker or "S1") == speaker and end > start:
                    self._document.add_aligned(tier, start, end, as_draft(sentence.text))
                    self._add_words(tier, sentence.words, -self._origin, (start, end))

    def fill(self, transcripts: Sequence[Transcript | None]) -> None:
        """One for each of `segments`, or None for a segment that is to stay as it is."""
        pairs = [pair for pair in zip(self.segments or [], transcripts, strict=True) if pair[1]]
        self._document.remove([guess for segment, _ in pairs for guess in segment.guesses])
        for (audio, tier, annotation, parent, _), transcript in pairs:
            assert transcript
            words = transcript.in_written_form().words
            text = as_draft(" ".join(word.word for word in words)) if words else ""
            if annotation is not None:
                set_text(annotation, text)
            elif parent is not None and text:
                self._document.add_reference(tier, parent, text)
            start, end = audio.start - self._origin, audio.end - self._origin
            self._add_words(tier, words, start, (start, end))

    def to_text(self, folder: Path) -> str:
        """To be saved in `folder`."""
        if not linked_media(self._document.root, folder):
            self._document.link(self._audio, folder, self._origin)
        return self._document.to_text()

    def _open_segments(self, tier: Element, channel: int | None) -> Iterator[OpenSegment]:
        places: list[tuple[Element | None, Element | None]]
        places = [(annotation, None) for annotation in tier.iterfind("ANNOTATION/*")]
        places += [(None, parent) for parent in self._childless_parents(tier)]
        spans = [self._spans.get(parent if a is None else a) for a, parent in places]
        counts, aligned = Counter(spans), self._aligned(tier)
        word_tiers = self._children([aligned], eaf.WORDS)
        confidence_tiers = self._children([aligned], eaf.CONFIDENCES)
        words_in, confidences_in = self._finder(word_tiers), self._finder(confidence_tiers)
        glosses_in = self._finder(self._children(word_tiers + confidence_tiers))  # or the like
        for (annotation, parent), span in zip(places, spans, strict=True):
            if not span or counts[span] > 1 or span[1] <= span[0]:  # it has no time of its own
                continue
            words = words_in(span)
            untouched = as_draft(" ".join(map(text_of, words))) if words else ""
            text = "" if annotation is None else text_of(annotation)
            if text == untouched and not glosses_in(span):
                audio = Excerpt(self._audio, *span, channel)
                yield OpenSegment(audio, tier, annotation, parent, words + confidences_in(span))

    def _childless_parents(self, tier: Element) -> list[Element]:
        parent = self._parent(tier)
        if parent is None or self._constraint(tier) != "Symbolic_Association":
            return []
        referred = {annotation.get("ANNOTATION_REF") for annotation in tier.iter("REF_ANNOTATION")}
        annotations = parent.iterfind("ANNOTATION/*")
        return [own for own in annotations if own.get("ANNOTATION_ID") not in referred]

    def _finder(self, tiers: list[Element]) -> Callable[[_Span], list[Element]]:
        """Gives those tiers' annotations that start within a span, in order."""
        timed = [a for tier in tiers for a in tier.iterfind("ANNOTATION/*") if a in self._spans]
        timed.sort(key=self._spans.__getitem__)
        starts = [self._spans[annotation][0] for annotation in timed]
        return lambda span: timed[bisect_left(starts, span[0]) : bisect_left(starts, span[1])]

    def _add_words(
        self, tier: Element, words: list[TimedWord], shift: float, limits: _Span
    ) -> None:
        """`shift` takes their times to ELAN's. They must lie within their sentence's `limits`."""
        if not words:
            return
        word_tier = self._child_or_new(self._aligned(tier), eaf.WORDS, "words")
        confidence_tier = self._child_or_new(self._aligned(tier), eaf.CONFIDENCES, "confidences")
        for word in words:
            start, end = max(word.start + shift, limits[0]), min(word.end + shift, limits[1])
            if end > start:
                self._document.add_aligned(word_tier, start, end, word.word)
                self._document.add_aligned(confidence_tier, start, end, f"{word.confidence:.2f}")

    def _child_or_new(self, parent: Element, kind: str, role: str) -> Element:
        if children := self._children([parent], kind):
            return children[0]
        speaker = parent.attrib["TIER_ID"].rpartition("@")[2]
        return self._document.add_tier(f"{role}@{speaker}", kind, parent)

    def _children(self, parents: list[Element], kind: str | None = None) -> list[Element]:
        names = {parent.get("TIER_ID") for parent in parents}
        children = [tier for tier in self._document.tiers if tier.get("PARENT_REF") in names]
        return [tier for tier in children if kind in (None, tier.get(eaf.KIND))]

    def _parent(self, tier: Element) -> Element | None:
        name = tier.get("PARENT_REF")
        return next((t for t in self._document.tiers if name and t.get("TIER_ID") == name), None)

    def _aligned(self, tier: Element) -> Element:
        """The tier whose times this one has. Only such a tier can have timed words under it."""
        for _ in self._document.tiers:  # parents may be in a loop
            parent = self._parent(tier)
            if parent is None or not self._constraint(tier).startswith("Symbolic"):
                break
            tier = parent
        return tier

    def _constraint(self, tier: Element) -> str:
        kinds = self._document.root.findall("LINGUISTIC_TYPE")
        own = (kind for kind in kinds if kind.get("LINGUISTIC_TYPE_ID") == tier.get(eaf.KIND))
        return next((kind.get("CONSTRAINTS", "") for kind in own), "")
