"""Each file of a root folder as a labelled image, a mask, an unlabelled image, or left out."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from plantsynth.common.errors import UserError
from plantsynth.data.depth import Levels, levels_of
from plantsynth.data.fingerprints import first_copies, is_blank
from plantsynth.data.groups import place_of
from plantsynth.data.images import Pixels, read_rgb
from plantsynth.data.listing import (
    LeftOut,
    is_image,
    is_tracing,
    list_files,
    list_images,
    name_in,
    select,
)
from plantsynth.data.names import (
    BY_PRODUCT_WORDS,
    IMAGE_WORDS,
    MASK_WORDS,
    NEGATIONS,
    spelt,
    subject,
    words,
)
from plantsynth.data.origins import PREDICTING, SYNTHESISING, Origin, Origins, seen_by
from plantsynth.data.pairs import Matches, match_masks
from plantsynth.data.pictures import Texture, picture, pictures
from plantsynth.data.provenance import ImageSet, Span

SYNTHETIC, PREDICTED = "synthetic", "predicted by a model"
KEYS = "name them with data.images=FOLDER_OR_GLOB and data.masks=FOLDER_OR_GLOB"


@dataclass
class Inventory:
    """What a folder holds.

    Args:
        root: The folder, or a single file.
        left_out: Files by the reason.
        images: With a mask or without.
        masks: With an image or without.
        mask_of: The mask of each labelled image.
        origins: Of the files that plantsynth made.
        doubt: Why the pairs cannot be trusted, if they cannot.
    """

    root: Path
    left_out: LeftOut
    images: list[Path] = field(default_factory=list)
    masks: list[Path] = field(default_factory=list)
    mask_of: dict[Path, Path] = field(default_factory=dict)
    origins: dict[Path, Origin] = field(default_factory=dict)
    doubt: str = ""

    def levels(self, at_least: Levels | None = None) -> Levels:
        return levels_of((picture(image).extent for image in self.images), at_least)

    def read(self, image: Path, levels: Levels | None = None) -> Pixels:
        """RGB bytes, by `levels` or else on the scale of the whole set."""
        if picture(image).extent and not levels:
            levels = self.levels()
        return read_rgb(image, levels=levels)

    def spans(self, image: Path) -> list[Span]:
        """The image itself, and whatever it was made from."""
        own = picture(image).span()._replace(place=place_of(name_in(self.root, image)))
        return [own, *(self.origins[image].spans if image in self.origins else ())]

    def models_behind(self) -> ImageSet:
        """What was seen by the models that made any of the images, as far as that is recorded."""
        return seen_by(self.origins[image] for image in self.images if image in self.origins)

    def leave_out(self, reason: str, files: Iterable[Path]) -> None:
        """An image takes its mask with it."""
        unwanted = set(files)
        unwanted |= {self.mask_of.pop(file) for file in unwanted & self.mask_of.keys()}
        self.images = [file for file in self.images if file not in unwanted]
        self.masks = [file for file in self.masks if file not in unwanted]
        if unwanted:
            self.left_out[reason] += sorted(unwanted)

    def record(self) -> dict[str, Any]:
        """The list for splits.json."""

        def names(files: Iterable[Path]) -> list[str]:
            return [name_in(self.root, file) for file in files]

        return {
            "labelled": dict(zip(names(self.mask_of), names(self.mask_of.values()), strict=True)),
            "unlabelled": names(image for image in self.images if image not in self.mask_of),
            "masks": names(self.masks),
            "left_out": {reason: names(files) for reason, files in self.left_out.items()},
        }

    def tally(self) -> str:
        record = self.record()
        counts = {f"{kind} image(s)": record[kind] for kind in ("labelled", "unlabelled")}
        return tally(self.root, counts | {"mask(s)": self.masks}, record["left_out"])


def tally(root: Path, used: Mapping[str, Sized], left_out: Mapping[str, Sequence[str]]) -> str:
    lines = [f"{root}: " + ", ".join(f"{len(files)} {kind}" for kind, files in used.items())]
    lines += [f"  left out {len(files)}, {why}: {some(files)}" for why, files in left_out.items()]
    return "\n".join(lines)


def some(names: Sequence[object], shown: int = 3) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + more


def sort_out(
    root: Path, images: str | None = None, masks: str | None = None, real_only: bool = False
) -> Inventory:
    """Sorts the files below `root`, by their names and by what they show.

    Args:
        root: A folder, or a single file.
        images: A folder or glob that holds the images and nothing else.
        masks: The same for the masks.
        real_only: Leaves out what plantsynth made, even if there is nothing else.
    """
    list_images(root)
    files, passed = list_files(root)
    found = Inventory(root, passed)
    named_images = set(select(root, "data.images", images)) if images else set()
    named_masks = set(select(root, "data.masks", masks)) if masks else set()
    if named_masks > named_images:
        named_masks -= named_images
    named_images -= named_masks
    if images and not named_images:
        raise UserError(f"data.images={images} matches only files that data.masks={masks} matches")

    rest = [file for file in files if file not in named_images and file not in named_masks]
    others = {f for f in rest if f != root and not (is_image(PurePath(f.name)) or is_tracing(f))}
    found.leave_out("not an image that can be read", others)
    rest = [file for file in rest if file not in others]
    if images and masks:
        found.leave_out("in neither data.images nor data.masks", rest)
        rest = []
    unwanted = _by_products(root, rest, named_images)
    found.leave_out("a tool's picture of another image", unwanted)
    files = sorted(named_images.union(named_masks, rest) - unwanted)
    files = _without_made(found, files, named_masks, real_only)
    pictures(files)

    matches = _find_masks(found, [f for f in files if f not in named_masks], named_images)
    if images:
        found.leave_out("not in data.images", set(found.images) - named_images)
    if masks:
        found.leave_out("not in data.masks", found.masks)
        found.masks = [file for file in files if file in named_masks]
    if images or masks:
        matches = match_masks(root, found.images, found.masks, are_named=bool(masks))
    _pair(found, matches)
    return found


def images_to_segment(root: Path) -> Inventory:
    """Labelled or not. If all the files look like masks, they are taken as images after all."""
    found = sort_out(root)
    if not found.images:
        found.images = [file for file in found.masks if not is_tracing(file)]
        found.masks = [file for file in found.masks if is_tracing(file)]
    if not found.images:
        raise UserError(f"{root} holds no images")
    return found


def _by_products(root: Path, files: list[Path], named_images: set[Path]) -> set[Path]:
    """Overlays and the like of an image that is here, and RootPainter's own predictions."""
    said = _telling_words(root, [*files, *named_images])
    derived = {file for file in files if any(BY_PRODUCT_WORDS & part for part in said[file])}
    originals = {
        spelt(subject(file.stem))
        for file, parts in said.items()
        if file not in derived and not _is_named_mask(parts)
    }
    projects = {f.parents[2] for f in files if f.parent.match("projects/*/annotations/*")}
    projects |= {file.parent for file in list_files(root)[0] if file.suffix == ".seg_proj"}
    outputs = {project / name for project in projects for name in ("segmentations", "results")}
    return {file for file in derived if spelt(subject(file.stem)) in originals} | {
        file for file in files if outputs and not outputs.isdisjoint(file.parents)
    }


def _without_made(
    found: Inventory, files: list[Path], named_masks: set[Path], real_only: bool
) -> list[Path]:
    """Synthetic images give way to real ones, and predicted masks to drawn ones."""
    origins = Origins()
    found.origins = {file: origin for file in files if (origin := origins.of(file))}
    synthetic = {file for file, origin in found.origins.items() if origin.task in SYNTHESISING}
    if real_only or len(synthetic) < len(files):
        found.leave_out(SYNTHETIC, synthetic)
        files = [file for file in files if file not in synthetic]
    predicted = {
        f for f, origin in found.origins.items() if origin.task == PREDICTING
    } - named_masks
    real = [file for file in files if file not in predicted]
    if predicted and (real_only or any(p.texture != Texture.PHOTO for p in pictures(real))):
        found.leave_out(PREDICTED, predicted)
        return real
    return files


def _telling_words(root: Path, files: Sequence[Path]) -> dict[Path, list[set[str]]]:
    """The words of each file's name and then of its folders, less those that every path has."""
    paths = {file: PurePath(name_in(root, file)).with_suffix("").parts[::-1] for file in files}
    said = {file: [set(words(part)) for part in parts] for file, parts in paths.items()}
    places = [
        {(depth, word) for depth, part in enumerate(parts[:0:-1]) for word in part}
        | {(-1, word) for word in parts[0]}
        for parts in said.values()
    ]
    shared = defaultdict(set)
    for depth, word in set.intersection(*places) if places else ():
        shared[depth].add(word)
    return {
        file: [name - shared[-1], *(f - shared[len(folders) - i] for i, f in enumerate(folders, 1))]
        for file, (name, *folders) in said.items()
    }


def _is_named_mask(said: list[set[str]]) -> bool:
    """The nearest telling word decides, but `masks/IMG_1.png` is a mask."""
    name, *folders = said
    for part in (name - IMAGE_WORDS, *folders):
        if part & (MASK_WORDS | IMAGE_WORDS):
            return bool(part & MASK_WORDS and not part & NEGATIONS)
    return False


def _find_masks(found: Inventory, files: list[Path], named_images: set[Path]) -> Matches:
    """A mask is flat and named as one; or it has a namesake, and one of those two signs."""
    root, said = found.root, _telling_words(found.root, files)
    free = [file for file in files if file not in named_images]
    named = {file for file in free if is_tracing(file) or _is_named_mask(said[file])}
    masks = {file for file in named if picture(file).texture != Texture.PHOTO}
    matches = match_masks(root, [f for f in files if f not in masks], sorted(masks))
    for texture in (Texture.PLAIN, Texture.FLAT, Texture.PHOTO):
        taken = {image for images in matches.values() for image in images} | masks
        doubtful = {f for f in free if f not in taken and picture(f).texture == texture}
        doubtful &= named if texture == Texture.PHOTO else doubtful
        images = [
            file
            for file in files
            if file not in masks and file not in doubtful and picture(file).texture >= texture
        ]
        more = match_masks(root, images, sorted(doubtful), _have_one_shape)
        if all(is_blank(picture(mask).fingerprint) for mask in more):  # such as a dark frame
            continue
        second = {mask for mask, images in more.items() if taken.issuperset(images)}
        found.leave_out("a further picture of an image that has a mask", second)
        files = [file for file in files if file not in second]
        free = [file for file in free if file not in second]
        matches |= {mask: images for mask, images in more.items() if mask not in second}
        masks |= matches.keys()
    found.masks = sorted(masks)
    found.images = [file for file in files if file not in masks]
    return matches


def _have_one_shape(image: Path, mask: Path) -> bool:
    return picture(image).shape == picture(mask).shape


def _pair(found: Inventory, matches: Matches) -> None:
    def names(files: Sequence[Path]) -> str:
        return some([name_in(found.root, file) for file in files])

    masks_of = defaultdict(list)
    for mask, images in matches.items():
        if len(images) > 1 and any(first_copies([picture(i).fingerprint for i in images])):
            found.doubt = f"the mask {names([mask])} fits {names(images)}; {KEYS}"
        masks_of[images[0]].append(mask)
    tracings: list[Path] = []
    copies: list[Path] = []
    for image, masks in sorted(masks_of.items()):
        drawn = [mask for mask in masks if not is_tracing(mask)] or masks
        tracings += [mask for mask in masks if mask not in drawn]
        if len({picture(mask).fingerprint or picture(mask).digest for mask in drawn}) > 1:
            found.doubt = f"{names([image])} has several masks, {names(drawn)}; {KEYS}"
        else:
            copies += drawn[1:]
        found.mask_of[image] = drawn[0]
    found.leave_out("a tracing of an image that has a mask", tracings)
    found.leave_out("a copy of another mask", copies)
    if found.images and found.masks and not matches:
        found.doubt = (
            f"in {found.root}, no mask ({names(found.masks)}) has the name of an image "
            f"({names(found.images)}); rename them, or {KEYS}"
        )
