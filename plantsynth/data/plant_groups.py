"""Which photos show the same plant, and so must stay together."""

import re
from collections import Counter
from collections.abc import Sequence

from plantsynth.common.errors import UserError
from plantsynth.data.groups import match_group

# Such as plant12_day3.jpg, or a folder `pot 4/`.
NUMBERED_PLANT = re.compile(r"(?<![a-z])(plant|pot|individual)[-_ ]?0*(\d+)", re.IGNORECASE)


def plant_places(files: Sequence[str], classes: Sequence[str] | None, group: str) -> list[str]:
    """For each photo a `Span.place`, which is empty where the photo is a group of its own.

    Args:
        files: Their paths within the dataset.
        classes: Of each; None for unlabelled photos, whose names need not fit `group`.
        group: `image`, a regular expression, or `auto` for names that number plants or pots.
    """
    if group == "image":
        return [""] * len(files)
    if group != "auto":
        return [_matched(str(group), file, must_match=classes is not None) for file in files]
    plants = _numbered(files)
    if classes is None:  # such a photo may show that number's plant in any class
        return plants
    places = [plant and f"{plant}/{name}" for plant, name in zip(plants, classes, strict=True)]
    # Names that merely count the photos, such as plant_001.jpg, name no plant.
    is_repeated = max(Counter(filter(None, places)).values(), default=0) > 1
    return places if is_repeated else [""] * len(files)


def _numbered(files: Sequence[str]) -> list[str]:
    """The first plant that each path names. One that is in every path, as `plant2024/`, is none."""
    named = [
        [f"/{word.lower()}{number}" for word, number in NUMBERED_PLANT.findall(file)]
        for file in files
    ]
    everywhere = set.intersection(*map(set, named)) if len(named) > 1 else set()
    return [next((plant for plant in each if plant not in everywhere), "") for each in named]


def _matched(pattern: str, file: str, must_match: bool) -> str:
    try:
        return "/" + match_group(pattern, file).replace("/", " ")
    except UserError:
        if must_match:
            raise
        return ""
