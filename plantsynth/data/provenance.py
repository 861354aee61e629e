"""Which pixels a model has seen, so that a test on the same pixels can be refused."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self


class Span(NamedTuple):
    """Rows of a file, as fractions of its height. The file is named by its content."""

    digest: str
    top: float = 0.0
    bottom: float = 1.0

    def __str__(self) -> str:
        return f"{self.digest}:{self.top!r}:{self.bottom!r}"

    @classmethod
    def parse(cls, text: str) -> Self:
        digest, top, bottom = text.split(":")
        return cls(digest, float(top), float(bottom))


class ImageSet:
    """A set of spans. Checkpoints and manifests store it as a list of strings."""

    def __init__(self, spans: Iterable[Span | str] = ()) -> None:
        self._by_file: dict[str, set[Span]] = defaultdict(set)
        for span in spans:
            parsed = Span.parse(span) if isinstance(span, str) else span
            self._by_file[parsed.digest].add(parsed)

    def touches(self, spans: Iterable[Span]) -> bool:
        return any(
            mine.top < other.bottom and other.top < mine.bottom
            for other in spans
            for mine in self._by_file.get(other.digest, ())
        )

    def edges(self, digest: str) -> set[float]:
        return {edge for span in self._by_file.get(digest, ()) for edge in (span.top, span.bottom)}

    def strings(self) -> list[str]:
        return sorted(str(span) for spans in self._by_file.values() for span in spans)
