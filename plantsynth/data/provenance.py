"""Which pixels a model has seen, so that a test on the same pixels or tubes can be refused."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from plantsynth.data.fingerprints import FingerprintIndex


class Span(NamedTuple):
    """Rows of an image or a mask.

    Args:
        digest: Of the file's content.
        top: Where the rows begin, as a fraction of the height.
        bottom: Where they end.
        labelled: Whether a person's labels of these rows were used.
        place: What the image shows, such as `/T2/L4` for a study, a tube and a location. The
            place `/T2` includes it. Empty if it is not known.
        fingerprint: Knows the image when it has been saved again. Empty for a mask.
    """

    digest: str
    top: float = 0.0
    bottom: float = 1.0
    labelled: bool = False
    place: str = ""
    fingerprint: str = ""

    def __str__(self) -> str:
        return f"{self.rows()}:{int(self.labelled)}:{quote(self.place)}:{self.fingerprint}"

    def rows(self) -> str:
        """The short form, which says only which rows of which file."""
        return f"{self.digest}:{self.top!r}:{self.bottom!r}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Either form. The short one does not say if labels were used, so they count as used."""
        digest, top, bottom, *details = text.split(":")
        labelled, place, fingerprint = details or ("1", "", "")
        return cls(digest, float(top), float(bottom), labelled == "1", unquote(place), fingerprint)

    def part(self, top: float, bottom: float) -> Self:
        """From `top` to `bottom` of these rows."""
        depth = self.bottom - self.top
        return self._replace(top=self.top + top * depth, bottom=self.top + bottom * depth)


class ImageSet:
    """A set of spans, which checkpoints and datasets store as a list of strings.

    Args:
        spans: Spans, or their strings.
    """

    def __init__(self, spans: Iterable[Span | str] = ()) -> None:
        self._spans = _joined(Span.parse(s) if isinstance(s, str) else s for s in spans)
        self._by_digest: dict[str, list[Span]] = defaultdict(list)
        self._by_fingerprint: dict[str, list[Span]] = defaultdict(list)
        self._by_place: dict[str, list[Span]] = defaultdict(list)
        self._within_place: dict[str, list[Span]] = defaultdict(list)
        self._copies: dict[str, list[Span]] = {}
        for span in self._spans:
            self._by_digest[span.digest].append(span)
            self._by_fingerprint[span.fingerprint].append(span)
            self._by_place[span.place].append(span)
            for place in _enclosing(span.place):
                self._within_place[place].append(span)

    def __iter__(self) -> Iterator[Span]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def __or__(self, other: "ImageSet") -> "ImageSet":
        return ImageSet([*self, *other])

    def touches(self, spans: Iterable[Span], places: bool = True) -> bool:
        """Whether any of the rows are in this set: in one image, or with `places` in one place."""
        return any(
            mine.top < other.bottom and other.top < mine.bottom
            for other in spans
            for mine in self.matching(other, places)
        )

    def matching(self, span: Span, places: bool = True) -> Iterator[Span]:
        """This set's spans of the same image or place, whatever their rows."""
        yield from self._by_digest.get(span.digest, ())
        if span.fingerprint:
            if span.fingerprint not in self._copies:
                groups, index = self._index
                found = index.copies(span.fingerprint)
                self._copies[span.fingerprint] = [mine for i in found for mine in groups[i]]
            yield from self._copies[span.fingerprint]
        if places and span.place:
            yield from self._within_place.get(span.place, ())
            for place in _enclosing(span.place)[:-1]:
                yield from self._by_place.get(place, ())

    @cached_property
    def _index(self) -> tuple[list[list[Span]], FingerprintIndex]:
        return list(self._by_fingerprint.values()), FingerprintIndex(list(self._by_fingerprint))

    def strings(self) -> list[str]:
        return [str(span) for span in self._spans]

    def label_ids(self, own: Iterable[tuple[str, list[Span]]]) -> list[str]:
        """The labelled images in this set. `own` gives the id and spans of each in the dataset.

        So an image has one id, whether it came as itself, as a copy or as its mask alone.
        """
        labelled = ImageSet(span for span in self if span.labelled)
        known = list(own)
        ids = {name for name, spans in known if labelled.touches(spans, places=False)}
        ours = ImageSet(span for _, spans in known for span in spans)
        return sorted(ids | {s.digest for s in labelled if not ours.touches([s], places=False)})


def _enclosing(place: str) -> list[str]:
    """`/T2` and `/T2/L4` for `/T2/L4`."""
    parts = place.split("/")
    return ["/".join(parts[:end]) for end in range(2, len(parts) + 1)]


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Sorted, with the overlapping rows of one image as one span."""

    def image(span: Span) -> Span:
        return span._replace(top=0.0, bottom=1.0)

    joined: list[Span] = []
    for span in sorted(set(spans), key=lambda span: (image(span), span.top)):
        if joined and image(joined[-1]) == image(span) and span.top < joined[-1].bottom:
            joined[-1] = joined[-1]._replace(bottom=max(joined[-1].bottom, span.bottom))
        else:
            joined.append(span)
    return joined
