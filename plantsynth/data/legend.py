"""What each colour of a set of masks means. It is decided once, for the whole set."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.common.progress import say
from plantsynth.data.masks import ROOT, SOIL, UNKNOWN
from plantsynth.data.tones import (
    CLEAR,
    NOISE,
    VOC_IGNORE,
    Colour,
    Tones,
    are_class_numbers,
    distance,
)

BLACK, ONE, WHITE = ((level, level, level, 255) for level in (0, 1, 255))
RED, GREEN = (255, 0, 0, 255), (0, 255, 0, 255)
NAMED: dict[str, Colour] = {
    **{"black": BLACK, "white": WHITE, "red": RED, "green": GREEN, "blue": (0, 0, 255, 255)},
    **{"cyan": (0, 255, 255, 255), "magenta": (255, 0, 255, 255), "yellow": (255, 255, 0, 255)},
    "clear": CLEAR,
}
Colours = str | int | Sequence[str | int] | None
Masks = Mapping[Path, dict[Colour, float]]  # each mask's share of each colour, the commonest first


@dataclass(frozen=True)
class ColourKeys:
    """What the user has said about the masks' colours.

    Args:
        root: `auto`; `rarer`, for all but each mask's commonest colour; or the colours of roots.
        ignore: The colours of pixels that are neither root nor soil.
        prefix: What the names of the two keys begin with, for messages.
    """

    root: Colours = "auto"
    ignore: Colours = None
    prefix: str = ""

    def __post_init__(self) -> None:
        self.colours("ignore")
        if self.root not in ("auto", "rarer"):
            self.colours("root")

    def colours(self, which: str) -> list[Colour]:
        value = getattr(self, which)
        names = [] if value is None else [value] if isinstance(value, str | int | float) else value
        return [self._parse(which, str(name)) for name in names]

    def _parse(self, which: str, name: str) -> Colour:
        levels = [int(n) for n in name.split("-")] if re.fullmatch(r"\d+(-\d+-\d+)?", name) else []
        if name not in NAMED and not (levels and max(levels) < 256):
            raise UserError(
                f"{self.prefix}{which}_colour={name} is not a colour; use a level such as 128, "
                f"red-green-blue such as 12-112-40, or one of: {', '.join(NAMED)}"
            )
        return NAMED.get(name) or (*(levels * 3)[:3], 255)


class Legend(NamedTuple):
    palettes: dict[Path, dict[Colour, int]]  # the label of each colour, in each mask
    is_guessed: bool  # roots were taken to be the set's rarer colour


def name_of(colour: Colour) -> str:
    names = {each: name for name, each in NAMED.items()}
    levels = colour[:1] if len(set(colour[:3])) == 1 else colour[:3]
    return names.get(colour) or "-".join(map(str, levels))


def read_legend(tones: Mapping[Path, Tones], keys: ColourKeys, where: Path) -> Legend:
    masks = _with_common_colours(tones)
    colours = list(dict.fromkeys(colour for shares in masks.values() for colour in shares))
    named_root = [] if keys.root in ("auto", "rarer") else keys.colours("root")
    roots = {found for c in named_root if (found := _pointed_at(c, colours, keys, where))}
    unknown = _unknown(masks, colours, keys, where) - roots
    known = [colour for colour in colours if colour not in unknown]
    is_annotated = {RED, GREEN} == set(known) and CLEAR in unknown
    is_guessed = keys.root == "auto" and not is_annotated
    if keys.root == "auto":
        roots = {RED} if is_annotated else {*_guess_roots(masks, known, keys, where)}

    palettes = {}
    for path, shares in masks.items():
        if keys.root == "rarer":
            roots = set(known) - {next((c for c in shares if c not in unknown), None)}
        # A colour that this mask lacks may still be that of a speck in it, but not of its noise.
        least = NOISE if tones[path].is_soft else 0
        lacking = [c for c in colours if min(distance(c, own) for own in shares) > least]
        palettes[path] = {
            colour: UNKNOWN if colour in unknown else ROOT if colour in roots else SOIL
            for colour in (*shares, *lacking)
        }
    return Legend(palettes, is_guessed)


def _with_common_colours(tones: Mapping[Path, Tones]) -> Masks:
    """Shades that only rounding sets apart, such as 254 and 255, become the commoner one."""
    totals: Counter[Colour] = Counter()
    for each in tones.values():
        totals.update(each.shares)
    colours = [colour for colour, _ in totals.most_common()]
    span = max(distance(colours[0], colour) for colour in colours)
    common: dict[Colour, Colour] = {RED: RED, GREEN: GREEN}  # RootPainter's
    for colour in colours:
        near = (c for c in common.values() if distance(c, colour) <= span // 8)
        common[colour] = next((c for c in near if not are_class_numbers([c, colour])), colour)
    masks: dict[Path, dict[Colour, float]] = {}
    for path, each in tones.items():
        masks[path] = defaultdict(float)
        for colour, share in each.shares.items():
            masks[path][common[colour]] += share
    return {path: dict(shares) for path, shares in masks.items()}


def _pointed_at(
    colour: Colour, colours: Sequence[Colour], keys: ColourKeys, where: Path
) -> Colour | None:
    """Of two colours, `white` is the brighter and `black` the darker."""
    opaque = [each for each in colours if each != CLEAR or colour == CLEAR] or colours
    nearest = min(opaque, key=lambda each: np.linalg.norm(np.subtract(each, colour)).item())
    is_loose = colour in (BLACK, WHITE) and len(colours) == 2
    if is_loose or distance(nearest, colour) <= _tolerance(colours):
        return nearest
    if len(colours) == 1:  # no mask shows a root
        return None
    raise UserError(
        f"{keys.prefix}root_colour={name_of(colour)}, but the masks in {where} are "
        f"{_listed(colours)}"
    )


def _tolerance(colours: Sequence[Colour]) -> int:
    return 0 if are_class_numbers(colours) else NOISE


def _unknown(masks: Masks, colours: list[Colour], keys: ColourKeys, where: Path) -> set[Colour]:
    unknown = {VOC_IGNORE}
    if BLACK in colours and any({ONE, WHITE} <= shares.keys() for shares in masks.values()):
        unknown.add(WHITE)  # VOC's 255
    if {RED, GREEN, CLEAR} == set(colours):  # RootPainter's unpainted pixels
        unknown.add(CLEAR)
    for colour in keys.colours("ignore"):
        nearest = min(colours, key=lambda each: distance(each, colour))
        if distance(nearest, colour) <= _tolerance(colours):
            unknown.add(nearest)
        else:
            say(f"No mask in {where} has {keys.prefix}ignore_colour={name_of(colour)}")
    return unknown


def _guess_roots(masks: Masks, known: list[Colour], keys: ColourKeys, where: Path) -> list[Colour]:
    """The rarer of two colours over the whole set, since one tile alone may be mostly root."""
    key = f"{keys.prefix}root_colour"
    if len(known) > 2:
        return _roots_of_several_styles(masks, known, keys, where)
    if len(known) < 2:
        return []
    darker, brighter = sorted(known, key=sum)
    bright, dark = (sum(s.get(colour, 0) for s in masks.values()) for colour in (brighter, darker))
    share = bright / (bright + dark)
    if not 0.4 < share < 0.6:
        return [darker if share > 0.5 else brighter]
    if darker == CLEAR or brighter == ONE:
        return [brighter]
    raise UserError(
        f"the masks in {where} are {share:.0%} {name_of(brighter)}, so either could be root; "
        f"add {key}={name_of(brighter)} or {key}={name_of(darker)}, or {key}=rarer if they differ"
    )


def _roots_of_several_styles(
    masks: Masks, known: list[Colour], keys: ColourKeys, where: Path
) -> list[Colour]:
    """Masks from several tools can be read together if each ground has one hue of root."""
    drawn = {path: [c for c in shares if c in known] for path, shares in masks.items()}
    grounds = {colours[0] for colours in drawn.values() if colours}
    marks = defaultdict(set)
    for ground, *others in filter(None, drawn.values()):
        marks[ground].update(others)
    roots = {colour for colours in marks.values() for colour in colours}
    is_two_toned = all(len(colours) <= 2 for colours in drawn.values())
    if is_two_toned and not roots & grounds and all(_one_hue(*each) for each in marks.items()):
        return list(roots)

    counts = Counter(colour for colours in drawn.values() for colour in colours)
    soil = max(known, key=lambda colour: sum(shares.get(colour, 0) for shares in masks.values()))
    others = [colour for colour in known if colour != soil]
    root = max(others, key=lambda colour: (counts[colour], colour == ONE, sum(colour)))
    odd = next(colour for colour in others if colour != root)
    example = next(path for path, colours in drawn.items() if odd in colours)
    raise UserError(
        f"the masks in {where} are {_listed([soil, *others])} ({example.name} has "
        f"{name_of(odd)}); say which is root, as in {keys.prefix}root_colour={name_of(root)}, and "
        f"the rest is soil; {keys.prefix}ignore_colour={name_of(odd)} leaves a colour out, and "
        f"{keys.prefix}root_colour=rarer takes all but each mask's commonest colour as root"
    )


def _one_hue(ground: Colour, marks: Collection[Colour]) -> bool:
    """As 1 and 255 on 0 have."""
    steps = np.array(list(marks), float).reshape(-1, 4) - ground
    directions = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    return bool((directions @ directions.T > 0.95).all())


def _listed(colours: Sequence[Colour]) -> str:
    names = [name_of(colour) for colour in colours[:6]]
    last = names.pop() if len(colours) <= 6 else f"{len(colours) - 6} more colours"
    return f"{', '.join(names)} and {last}"
