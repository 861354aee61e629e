"""Which mask belongs to which image, by their names."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path

from plantsynth.data.listing import name_in
from plantsynth.data.names import IMAGE_WORDS, spelt, subject, words

Name = tuple[str, ...]
Matches = dict[Path, list[Path]]  # for each mask, the images that fit it equally well
MOST_NAMESAKES = 100  # more are not ranked
WHOLE = slice(None)
TRIMS = [WHOLE, *(slice(-n) for n in (1, 2, 3)), *(slice(n, None) for n in (1, 2, 3))]


def match_masks(
    root: Path,
    images: Sequence[Path],
    masks: Sequence[Path],
    fits: Callable[[Path, Path], bool] = lambda image, mask: True,
    are_named: bool = False,
) -> Matches:
    """Each folder of masks is matched by the first way of comparing names that suits it.

    Args:
        root: The folder from which paths count.
        images: The files that may be images.
        masks: The files that may be masks.
        fits: A further condition on a pair.
        are_named: The user named both sides, so the names may differ by more.
    """
    matches: Matches = {}
    if not images or not masks:
        return matches
    sites = _Sites(root, images, masks)
    waiting = _series(masks)
    comparisons = _comparisons(images, masks, lambda: are_named and not matches)
    for attempt, name_of in enumerate(comparisons):
        taken = {image for near in matches.values() for image in near}
        sides = [i for i in images if i not in taken], [m for m in masks if m not in matches]
        if not all(sides):
            break
        names = {file: name_of[side](file) for side in (0, 1) for file in sides[side]}
        # Where no name occurs twice on a side, the name alone says which image is meant.
        has_sites = attempt or any(len({names[f] for f in side}) < len(side) for side in sides)
        keys = {file: (name, sites.of[file] if has_sites else None) for file, name in names.items()}
        by_key = defaultdict(list)
        for image in sides[0]:
            by_key[keys[image]].append(image)
        for folder, series in waiting.items():
            fitting = {mask: [i for i in by_key[keys[mask]] if fits(i, mask)] for mask in series}
            found = {mask: sites.nearest(mask, near) for mask, near in fitting.items() if near}
            distinct = {each[0] for each in found.values() if len(each) == 1}
            # Equal names always count. A looser comparison must explain most that are left.
            if attempt == 0 or 2 * len(distinct) > len(series):
                matches |= found
                waiting[folder] = [mask for mask in series if mask not in found]
    return matches


def _comparisons(
    images: Sequence[Path], masks: Sequence[Path], may_stretch: Callable[[], bool]
) -> Iterator[tuple[Callable[[Path], str], Callable[[Path], str]]]:
    """Names as they are; then without one side's fixed words; then without one side's end too.

    For both sides to lose an end is a stretch: `plant1_day1` would get the mask of `plant1_day2`.
    """

    def as_is(file: Path) -> str:
        return spelt(subject(file.stem))

    yield as_is, as_is
    bare = _without_fixed_words(images, masks) | _without_fixed_words(masks, images)

    def trimmed(trim: slice) -> Callable[[Path], str]:
        return lambda file: spelt(bare[file][trim] or bare[file])

    for trims in product(TRIMS, TRIMS):
        if WHOLE in trims:
            yield trimmed(trims[0]), trimmed(trims[1])
    stretches = [(trimmed(a), trimmed(b)) for a, b in product(TRIMS[1:], TRIMS[1:])]
    for stretch in (*stretches, (lambda file: "", lambda file: "")):  # at last, by site alone
        if may_stretch():
            yield stretch


def _without_fixed_words(side: Sequence[Path], other: Sequence[Path]) -> dict[Path, Name]:
    """A fixed word is in every name of a folder, and in no name of the other side."""
    elsewhere = {word for file in other for word in subject(file.stem)}
    bare = {}
    for series in _series(side).values():
        shared = set.intersection(*(set(subject(file.stem)) for file in series)) - elsewhere
        for file in series:
            bare[file] = tuple(w for w in subject(file.stem) if w.isdecimal() or w not in shared)
    return bare


def _series(files: Sequence[Path]) -> dict[Path, list[Path]]:
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(file)
    return by_folder


class _Sites:
    """A site is a folder name that both images and masks lie under, such as `site1` or `train`."""

    def __init__(self, root: Path, images: Sequence[Path], masks: Sequence[Path]) -> None:
        self.folders = {file: _folders(root, file) for file in (*images, *masks)}
        of_images, of_masks = (
            {f for x in side for f in self.folders[x]} for side in (images, masks)
        )
        common = of_images & of_masks
        self.of = {
            file: frozenset(common.intersection(each)) for file, each in self.folders.items()
        }
        self.root = root

    def nearest(self, mask: Path, near: list[Path]) -> list[Path]:
        if not 1 < len(near) <= MOST_NAMESAKES:
            return near
        scores = [self._closeness(image, mask) for image in near]
        best = max(scores)
        return [image for image, score in zip(near, scores, strict=True) if score == best]

    def _closeness(self, image: Path, mask: Path) -> tuple[int, ...]:
        image_path, mask_path = (name_in(self.root, file) for file in (image, mask))
        folder_words = [set(subject(path.rpartition("/")[0])) for path in (image_path, mask_path)]
        return (
            self.folders[image] == self.folders[mask],
            len(folder_words[0] & folder_words[1]),
            len(image.stem) if image.stem.casefold() in mask.stem.casefold() else 0,
            not IMAGE_WORDS.isdisjoint(words(image_path)),
        )


def _folders(root: Path, file: Path) -> list[str]:
    parts = name_in(root, file).split("/")[:-1]
    if parts[-4:-3] == ["projects"] and parts[-2] == "annotations":
        parts = parts[:-4]  # RootPainter's own folders say nothing of where the image is
    return [name for part in parts if (name := spelt(subject(part)))]
