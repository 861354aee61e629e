"""Which root images show the same tube, location or plant, and so must stay together."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from plantsynth.common.errors import UserError
from plantsynth.data.fingerprints import first_linked, share_grain
from plantsynth.data.names import subject
from plantsynth.data.provenance import ImageSet
from plantsynth.data.regions import Region

# Minirhizotron cameras write T<tube>_L<location>, and people make folders such as `tube 3/`.
_START, _LOCATION = r"(?<![A-Za-z\d])", r"(?i:l|loc|location|window)[-_ ]?(\d+)(?![A-Za-z\d])"
TUBE_AND_LOCATION = re.compile(rf"{_START}(?i:t|tube)[-_ ]?(\d+)[-_ /.]?{_LOCATION}")
TUBE = re.compile(rf"{_START}(?:(?i:tube)[-_ ]?(\d+)|T(\d{{3,}})(?![A-Za-z\d]))")
LOCATION = re.compile(rf"{_START}{_LOCATION}")
# RootPainter cuts a scan into datasets/<dataset>/<scan>_000.jpg, <scan>_001.jpg, ...
CROP = re.compile(r"(?:^|/)datasets/[^/]+/(.+)_\d{3}\.\w+$")
MOST_NAMESAKES = 20  # that an unlabelled image is compared with

Place = tuple[str, ...]  # a tube's number and perhaps a location's, as they are written


def _numbers(name: str) -> Place:
    """The file's own name counts before its folders."""
    if both := TUBE_AND_LOCATION.findall(name):
        return both[-1]
    tubes = ["".join(match) for match in TUBE.findall(name)]
    return (tubes[-1], *LOCATION.findall(name)[-1:]) if tubes else ()


def _spelt(place: Place) -> str:
    return "/".join(f"{letter}{int(number)}" for letter, number in zip("TL", place, strict=False))


def place_of(name: str, study: str = "") -> str:
    """Such as `/T2/L4`, from a file's path; empty if that names no tube."""
    numbers = _numbers(name)
    return f"{study}/{_spelt(numbers)}" if numbers else ""


def group_regions(
    regions: Sequence[Region], group: str, folds: int, study: str = ""
) -> tuple[list[Region], str]:
    """The regions with their groups and places, and in words what was grouped by.

    Args:
        regions: Whole images. Those with masks decide between tubes and locations.
        group: `auto`, `image`, or a regular expression.
        folds: Tubes are split into locations if there are fewer tubes than this.
        study: Sets these tubes apart from those of another study with the same numbers.
    """
    names = [region.name for region in regions]
    if group == "auto":
        deciding = [region.name for region in regions if region.mask] or names
        found, meaning = _by_tube(names, deciding, folds)
        scans = _by_scan(names)
        if meaning == "image" and any(scans):
            found, meaning = [(scan, scan) for scan in scans], "scan"
    elif group == "image":
        found, meaning = [("", "")] * len(names), "image"
    else:
        matches = [match_group(group, name) for name in names]
        found, meaning = [(match, match.replace("/", " ")) for match in matches], group
    grouped = [
        replace(region, group=name or region.name, place=f"{study}/{place}" if place else "")
        for region, (name, place) in zip(regions, found, strict=True)
    ]
    return _with_copies_joined(grouped), meaning


def _by_tube(
    names: list[str], deciding: list[str], folds: int
) -> tuple[list[tuple[str, str]], str]:
    """Each file's group and place, which are empty where it is a group of its own."""
    tubes = {_spelt(_numbers(name)[:1]) or name for name in deciding}
    has_locations = any(len(_numbers(name)) == 2 for name in deciding)
    if not any(map(_numbers, names)) or (len(tubes) == 1 and not has_locations):
        return [("", "")] * len(names), "image"
    depth = 2 if len(tubes) < folds and has_locations else 1
    spellings: dict[str, str] = {}  # T3 and T003 are one tube
    found = []
    for name in names:
        place = _numbers(name)[:depth]
        written = "_".join(letter + number for letter, number in zip("TL", place, strict=False))
        found.append((spellings.setdefault(_spelt(place), written), _spelt(place)))
    return found, "tube" if depth == 1 else "tube and location"


def _by_scan(names: list[str]) -> list[str]:
    """The scan that each of RootPainter's crops was cut from, and each such scan itself."""
    crops = [match[1] if (match := CROP.search(name)) else "" for name in names]
    # A series that is numbered from 001, or is the only one, is of whole images.
    scans = {crop for crop, name in zip(crops, names, strict=True) if f"{crop}_000." in name} - {""}
    stems = [crop or PurePosixPath(name).stem for crop, name in zip(crops, names, strict=True)]
    return [stem if stem in scans and len(scans) > 1 else "" for stem in stems]


def match_group(pattern: str, name: str) -> str:
    """In the file's own name, or else in its path."""
    try:
        in_name = None if "/" in pattern else re.search(pattern, PurePosixPath(name).name)
        match = in_name or re.search(pattern, name)
    except re.error as error:
        raise UserError(f"data.group={pattern} is not a regular expression: {error}") from error
    if match is None:
        raise UserError(f"data.group={pattern} does not match {name}")
    return "_".join(filter(None, match.groups())) or match[0]


def _with_copies_joined(regions: list[Region]) -> list[Region]:
    """Groups that hold the same image, or crops of it, become one."""
    shown = [replace(region, mask=None).spans() for region in regions]
    images = ImageSet(span for spans in shown for span in spans)
    first: dict[str, int] = {}
    for number, (region, spans) in enumerate(zip(regions, shown, strict=True)):
        for key in (f"group {region.group}", *(span.digest for span in spans)):
            first.setdefault(key, number)
    links = [(number, first[f"group {region.group}"]) for number, region in enumerate(regions)]
    links += [
        (number, first[other.digest])
        for number, spans in enumerate(shown)
        for span in spans
        for other in images.matching(span, places=False)
    ]
    leaders = first_linked(len(regions), [*links, *_look_alikes(regions)])
    names: dict[int, str] = {}  # a labelled image's group keeps its name, and so its fold
    for region, leader in sorted(zip(regions, leaders, strict=True), key=lambda r: not r[0].mask):
        names.setdefault(leader, region.group)
    return [replace(region, group=names[i]) for region, i in zip(regions, leaders, strict=True)]


def _look_alikes(regions: list[Region]) -> Iterator[tuple[int, int]]:
    """Unlabelled images that are named after a labelled one and show its ground, as overlays do."""
    stems = [subject(region.layer.path.stem) for region in regions]
    labelled = defaultdict(list)
    for number, region in enumerate(regions):
        if region.mask:
            labelled[stems[number]].append(number)
    for number, (region, stem) in enumerate(zip(regions, stems, strict=True)):
        namesakes = [i for end in range(1, len(stem) + 1) for i in labelled.get(stem[:end], ())]
        for other in [] if region.mask or region.place else namesakes[:MOST_NAMESAKES]:
            if share_grain(region.layer.fingerprint, regions[other].layer.fingerprint):
                yield number, other
                break
