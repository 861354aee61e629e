"""Which of the folders above a photo names its class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from plantsynth.common.errors import UserError
from plantsynth.data.names import IMAGE_WORDS, words

SPLIT_WORDS = {
    *("train", "training", "test", "testing", "val", "valid", "validation", "trainval"),
    *("eval", "dev", "holdout"),
}
SHARD_WORDS = {"shard", "part", "batch", "chunk", "fold", "split", "set", "data", "dataset"}
MASK_FOLDERS = {"mask", "masks", "labels", "annotations", "gt", "segmentations"}
UNLABELLED_WORDS = {"unlabelled", "unlabeled", "unsorted"}

Classes = dict[PurePosixPath, str]  # a photo that is not in it is unlabelled


def folder_classes(photos: Sequence[PurePosixPath], named: Collection[str] = ()) -> Classes:
    """The class is the first folder that wraps no more than one class, and is no split or shard.

    `named` are the class folders, if the user has named them.
    """
    if named:
        return _named_classes(photos, named)
    chains = {
        photo: [part for part in photo.parts[:-1] if not _divides(part)]
        for photo in photos
        if not any(UNLABELLED_WORDS.intersection(words(part)) for part in photo.parts[:-1])
    }
    _keep_classes_named_as_splits(chains)
    chains = _unwrapped({photo: chain for photo, chain in chains.items() if chain})
    depth = _class_depth(chains.values())
    classes = {photo: chain[depth] for photo, chain in chains.items() if len(chain) > depth}
    # Beside train/<class>/, a folder such as extras/ or test/unknown/ is no class.
    by_split = defaultdict(set)
    for photo, name in classes.items():
        if _is_in_split(photo, name):
            by_split[photo.parts[: photo.parts.index(name)]].add(_plain(name))
    if divided := {name for names in by_split.values() if len(names) > 1 for name in names}:
        classes = {photo: name for photo, name in classes.items() if _plain(name) in divided}
    return one_spelling(classes)


def is_in_mask_folder(photo: PurePosixPath) -> bool:
    return any(part.casefold() in MASK_FOLDERS for part in photo.parts[:-1])


def one_spelling(classes: Classes) -> Classes:
    """`Sugar beet` and `sugar_beet` are one class, under its commonest spelling."""
    spellings: dict[str, str] = {}
    for name, _ in Counter(classes.values()).most_common():
        spellings.setdefault(_plain(name), unicodedata.normalize("NFC", name))
    return {photo: spellings[_plain(name)] for photo, name in classes.items()}


def _plain(name: str) -> str:
    return re.sub(r"(?<=\w)[-_\s]+(?=\w)", " ", unicodedata.normalize("NFC", name).casefold())


def _divides(folder: str) -> bool:
    """Such as `train`, `contest_test`, `part2` or `images_001`."""
    said = {word for word in words(folder) if not word.isdecimal()}
    return bool(said & SPLIT_WORDS or (said and said <= SHARD_WORDS | IMAGE_WORDS))


def _is_in_split(photo: PurePosixPath, below: str) -> bool:
    above = photo.parts[: photo.parts.index(below)]
    return any(SPLIT_WORDS.intersection(words(part)) for part in above)


def _keep_classes_named_as_splits(chains: dict[PurePosixPath, list[str]]) -> None:
    """A folder of photos called `test` that stands among class folders may be either."""
    leaves = defaultdict(set)
    for photo in chains:
        leaves[photo.parent.parent].add(photo.parent.name)
    for photo, chain in chains.items():
        name = photo.parent.name
        if not _divides(name):
            continue
        beside = sorted(leaves[photo.parent.parent] - {""})
        classes = [each for each in beside if not _divides(each)]
        if not classes:
            continue
        if _is_in_split(photo, name):
            chain.append(name)
        elif len(classes) > 1 or len(beside) == 2:
            raise UserError(
                f"the folder {photo.parent} could be a class or a split; name the classes, as in "
                f"{_key(classes)} or {_key([*classes, name])}"
            )


def _unwrapped(chains: dict[PurePosixPath, list[str]]) -> dict[PurePosixPath, list[str]]:
    while len({chain[0] for chain in chains.values()}) == 1:
        deeper = {photo: chain[1:] for photo, chain in chains.items() if chain[1:]}
        if 2 * len(deeper) <= len(chains) and len({chain[0] for chain in deeper.values()}) < 2:
            break
        chains = deeper
    return chains


def _class_depth(chains: Iterable[list[str]]) -> int:
    """0, unless the first folders repeat each other's subfolders, as site1/ and site2/ would."""
    nested = {(chain[0], chain[1]) for chain in chains if chain[1:]}
    outer, inner = sorted({a for a, _ in nested}), Counter(b for _, b in nested)
    if sum(count > 1 for count in inner.values()) < 2:
        return 0
    if _are_numbered(outer) != _are_numbered(inner):
        return int(_are_numbered(outer))
    raise UserError(
        f"the classes could be the folders or their subfolders; name them, as in {_key(outer)} or "
        f"{_key(sorted(inner))}"
    )


def _are_numbered(names: Iterable[str]) -> bool:
    """Such as day1 and day2, or dates; but class1 and class2 are what they say."""
    stems = {re.sub(r"\d+", "", name).casefold() for name in names}
    return len(stems) == 1 and not re.search("class|species|label", min(stems))


def _named_classes(photos: Sequence[PurePosixPath], named: Collection[str]) -> Classes:
    wanted = {_plain(name): name for name in named}
    classes = {
        photo: wanted[_plain(part)]
        for photo in photos
        for part in photo.parts[:-1]
        if _plain(part) in wanted
    }
    if missing := set(named) - set(classes.values()):
        raise UserError(f"data.classes names {min(missing)}, but no such folder holds images")
    return classes


def _key(names: Sequence[str]) -> str:
    listed = ",".join(
        name if re.fullmatch(r"[A-Za-z][\w-]*", name, re.A) else f'"{name}"' for name in names
    )
    return f"'data.classes=[{listed}]'"
