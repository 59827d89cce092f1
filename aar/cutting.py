"""Cut a run of words at its best places, until every part is short enough."""

from collections.abc import Callable, Iterator, Sequence


def cut_to_fit(
    span: slice, fits: Callable[[slice], bool], strengths: Sequence[float]
) -> Iterator[slice]:
    """The parts, in order. `strengths[n]` says how good a cut before item n is.

    A cut falls in a part's middle half, so that none is left with a stray item or two.
    """
    size = span.stop - span.start
    if size < 2 or fits(span):
        yield span
        return
    margin, middle = max(size // 4, 1), (span.start + span.stop) / 2
    places = range(span.start + margin, span.stop - margin + 1)
    cut = max(places, key=lambda place: (strengths[place], -abs(place - middle)))
    yield from cut_to_fit(slice(span.start, cut), fits, strengths)
    yield from cut_to_fit(slice(cut, span.stop), fits, strengths)
