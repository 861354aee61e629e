"""Root-free backgrounds, from soil tiles, soil scans or the bare parts of labelled images."""

from collections.abc import Sequence

from plantsynth.common.errors import UserError
from plantsynth.data.masks import SOIL
from plantsynth.data.scans import Region
from plantsynth.data.tiles import Tile, survey

ROOT_CLEARANCE = 4  # pixels; masks often miss a root's edge


def soil_tiles(regions: Sequence[Region], size: int) -> list[Tile]:
    tiles = [tile for region in regions for tile in bare_tiles(region, size)]
    if not tiles:
        raise UserError(f"the soil images have no root-free square of {size} px")
    return tiles


def is_bare(tile: Tile) -> bool:
    return bool(tile.moved(0, 0, tile.size + 2 * ROOT_CLEARANCE).labels_within().max() == SOIL)


def bare_tiles(region: Region, size: int) -> list[Tile]:
    """In a labelled image, only where roots could grow: the frame's border is not soil."""
    counted = survey([region], size)
    bare = [tile for tile, roots in counted if roots == 0 and is_bare(tile)]
    columns = [tile.x for tile, roots in counted if roots]
    rows = [tile.y for tile, roots in counted if roots]
    among_roots = [
        tile
        for tile in bare
        if rows and min(rows) <= tile.y <= max(rows) and min(columns) <= tile.x <= max(columns)
    ]
    return among_roots or bare
