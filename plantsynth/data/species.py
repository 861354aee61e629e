"""The Plant Seedlings Dataset (Giselsson et al., 2017), under the names that its copies use."""

import re
from collections.abc import Collection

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
