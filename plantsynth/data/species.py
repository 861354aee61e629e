"""The Plant Seedlings Dataset (Giselsson et al., 2017), under the names that its copies use."""

import re
from collections.abc import Collection, Sequence

from plantsynth.common.errors import UserError
from plantsynth.data.inventory import some

EPPO_CODES = {
    "charlock": "SINAR",
    "cleavers": "GALAP",
    "commonchickweed": "STEME",
    "fathen": "CHEAL",
    "maize": "ZEAMX",
    "scentlessmayweed": "MATIN",
    "shepherdspurse": "CAPBP",
    "smallfloweredcranesbill": "GERPU",
    "sugarbeet": "BEAVA",
}
GRASSES = {"blackgrass", "commonwheat", "loosesilkybent", "alomy", "trzax", "apesv"}


def eppo_codes(folders: Collection[str]) -> dict[str, str | None] | None:
    """Each folder's code, with None for a grass; or None if this is some other dataset."""
    known = EPPO_CODES | {code.lower(): code for code in EPPO_CODES.values()}
    known["sugarbeets"] = "BEAVA"
    keys = {folder: re.sub("[^a-z]", "", folder.lower()) for folder in folders}
    codes = {folder: known.get(key) for folder, key in keys.items()}
    all_known = all(key in known or key in GRASSES for key in keys.values())
    return codes if all_known and set(codes.values()) >= set(EPPO_CODES.values()) else None


def translated(theirs: Collection[str], ours: Sequence[str], whose: str) -> dict[str, int | None]:
    """For each of another model's classes, our label; None for a grass that we leave out."""
    is_paper = set(ours) == set(EPPO_CODES.values())
    names = (is_paper and eppo_codes(theirs)) or {name: name for name in theirs}
    if odd := sorted((set(filter(None, names.values()))) ^ set(ours)):
        hint = "; add data.grasses=false" if set(theirs) == set(EPPO_CODES.values()) else ""
        raise UserError(f"{whose} and the real data differ in these classes: {some(odd)}{hint}")
    return {
        name: None if ours_name is None else ours.index(ours_name)
        for name, ours_name in names.items()
    }
