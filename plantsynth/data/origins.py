"""Files that plantsynth made, and the record of what it made them from.

A folder keeps the whole record in provenance.json. Each picture also carries a short note, so that
it is still known when it has been moved.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from plantsynth.common.errors import UserError
from plantsynth.common.files import read_csv, read_json
from plantsynth.data.images import Pixels, read_header, write_image
from plantsynth.data.listing import is_tracing
from plantsynth.data.provenance import ImageSet, Span

MANIFEST, PROVENANCE = "manifest.csv", "provenance.json"
SYNTHESISING = ("expand", "generate", "render", "scenes")
PREDICTING = "segment"


@dataclass(frozen=True)
class Origin:
    """Where a picture came from.

    Args:
        task: The task that wrote it.
        spans: The images whose pixels or roots it shows.
        seen: What the model that made it was trained on. None if that record is lost.
    """

    task: str
    spans: Sequence[Span] = ()
    seen: ImageSet | None = field(default_factory=ImageSet)

    def write(self, path: Path, pixels: Pixels) -> None:
        """Saves a picture with this origin. A synthetic one says no more than that it is."""
        note: dict[str, Any] = {"task": self.task}
        if self.task not in SYNTHESISING and self.seen is not None:
            note["spans"] = [str(span) for span in self.spans]
            note["seen"] = [str(span._replace(fingerprint="")) for span in self.seen]
        write_image(path, pixels, json.dumps(note))


def seen_by(origins: Iterable[Origin]) -> ImageSet:
    records = {id(origin.seen): origin.seen for origin in origins}  # a folder's files share one
    return ImageSet(span for seen in records.values() for span in seen or ())


def provenance_record(
    task: str, method: str, seen: ImageSet, sources: Iterable[Span] = ()
) -> dict[str, Any]:
    """The content of provenance.json. `sources` are the images that the manifest's spans name."""
    whole = ImageSet(span._replace(top=0.0, bottom=1.0) for span in sources)
    return {"task": task, "method": method, "seen": seen.strings(), "sources": whole.strings()}


def method_of(checkpoint: dict[str, Any] | None, compositor: object = None) -> str:
    """How synthetic data was made, in a few words, such as `cyclegan, paste`."""
    source = checkpoint["config"]["labels"]["experiment"] if checkpoint else "cut-outs"
    return f"{source}, {type(compositor).__name__.lower()}" if compositor else source


class Synthetic(NamedTuple):
    rows: list[dict[str, str]]  # of the manifest
    spans: list[list[Span]]  # of each row
    seen: ImageSet  # by the models behind it
    method: str


def read_synthetic(folder: Path, *tasks: str) -> Synthetic:
    """A folder that one of these tasks wrote."""
    record = _record(folder)
    if record.get("task") not in tasks or "seen" not in record:
        named = " or ".join(f"task={task}" for task in tasks)
        raise UserError(f"data.synthetic={folder} is not a folder that {named} wrote")
    if not (folder / "results.json").exists():
        raise UserError(f"{folder} is unfinished; run its task={record['task']} command again")
    # People weed out bad samples by deleting their files.
    rows = [row for row in read_csv(folder / MANIFEST) if (folder / row["image"]).exists()]
    if not rows:
        raise UserError(f"{folder} has none of the images that its {MANIFEST} lists")
    method = record.get("method") or record["recipe"]  # its name in version 0.1
    return Synthetic(rows, _row_spans(rows, record), ImageSet(record["seen"]), method)


def _row_spans(rows: list[dict[str, str]], record: dict[str, Any]) -> list[list[Span]]:
    sources = {span.digest: span for span in ImageSet(record.get("sources", ()))}  # labelled last
    return [
        [
            # Version 0.1 lists no sources. Its first span is of the mask.
            sources.get(span.digest, span._replace(labelled=place == 0))._replace(
                top=span.top, bottom=span.bottom
            )
            for place, span in enumerate(map(Span.parse, row.get("spans", "").split()))
        ]
        for row in rows
    ]


def _record(folder: Path) -> dict[str, Any]:
    """The folder's provenance.json, or just the task that its config.yaml names."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = read_json(folder / PROVENANCE)
        return record if record["task"] in (*SYNTHESISING, PREDICTING) else {}
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError):
        task = yaml.safe_load((folder / "config.yaml").read_bytes())["task"]["name"]
        return {"task": task} if task in (*SYNTHESISING, PREDICTING) else {}
    return {}


class Origins:
    """Looks up the origins of files, reading each folder's record once."""

    def __init__(self) -> None:
        self._folders: dict[Path, tuple[Origin | None, dict[Path, list[Span]]]] = {}

    def of(self, file: Path) -> Origin | None:
        """None for a file that plantsynth did not make."""
        file = file.resolve()
        of_folder, listed = self._of_folder(file.parent)
        if of_folder and of_folder.task != PREDICTING:
            return replace(of_folder, spans=listed.get(file, ()))
        noted = None if is_tracing(file) else origin_in(read_header(file).note)
        if of_folder and noted and of_folder.seen:
            return replace(noted, seen=of_folder.seen)  # which has the fingerprints
        return noted or of_folder

    def of_folder(self, folder: Path) -> Origin | None:
        return self._of_folder(folder.resolve())[0]

    def _of_folder(self, folder: Path) -> tuple[Origin | None, dict[Path, list[Span]]]:
        if folder not in self._folders:
            if record := _record(folder):
                manifest = folder / MANIFEST
                rows = (
                    read_csv(manifest) if record["task"] == "expand" and manifest.exists() else []
                )
                listed = {
                    folder / row[key]: spans
                    for row, spans in zip(rows, _row_spans(rows, record), strict=True)
                    for key in ("image", "mask")
                }
                origin = Origin(record["task"], seen=ImageSet(record.get("seen", ())))
                self._folders[folder] = origin, listed
            else:
                is_top = folder == folder.parent
                self._folders[folder] = (None, {}) if is_top else self._of_folder(folder.parent)
        return self._folders[folder]


def origin_in(note: str) -> Origin | None:
    with suppress(ValueError, KeyError, TypeError):
        content = json.loads(note)
        seen = ImageSet(content["seen"]) if "seen" in content else None
        return Origin(content["task"], [Span.parse(s) for s in content.get("spans", ())], seen)
    return None
