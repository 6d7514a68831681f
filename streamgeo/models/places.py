"""Naming the town and country of a point."""

from typing import NamedTuple

import numpy as np

from streamgeo.compiled import Array, Floats, Ints, frozen, kernel

PLACE_RADIUS_KM = 100.0  # an answer less sure than this names no town
CELLS_A_DEGREE = 5
COLUMNS = 360 * CELLS_A_DEGREE
_KM_A_DEGREE = 111.2
_TOWN_REACH_KM = 50.0
_SAME_POINT_KM = 0.1
_RINGS = (1, 3, 8)  # of cells around a point; the last spans about 180 km


class Towns(NamedTuple):
    """Towns in the order of their grid cells."""

    cell_starts: Ints
    points: Floats  # lat, lon, and one over the square of the town's extent in km
    country: Ints


def cell_of(lat: Floats, lon: Floats) -> Ints:
    row = ((lat + 90) * CELLS_A_DEGREE).astype(np.int64)
    return row * COLUMNS + ((lon + 180) * CELLS_A_DEGREE).astype(np.int64) % COLUMNS


class Places:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._towns = Towns(*(frozen(arrays[f"town_{field}"]) for field in Towns._fields))
        self._spelling = arrays["town_names"].data
        self._name_starts = arrays["town_name_starts"]
        self._country_radius_km = frozen(arrays["country_radius_km"])
        self._countries = np.array([*arrays["country_codes"].tolist(), None], object)
        self._names: dict[int, str | None] = {-1: None}

    def name(
        self, lat: Floats, lon: Floats, radius_km: Floats
    ) -> tuple[list[str | None], list[str | None]]:
        """Each point's town and country, or None where its radius leaves them open."""
        cells = cell_of(lat, lon)
        towns, countries = _nearest(
            self._towns, self._country_radius_km, cells, lat, lon, radius_km
        )
        names, listed = self._names, towns.tolist()
        for town in set(listed).difference(names):
            start, end = self._name_starts[town : town + 2]
            names[town] = str(self._spelling[start:end], "utf-8")
        return [names[town] for town in listed], self._countries[countries].tolist()


@kernel
def _nearest(
    towns: Towns, country_radius_km: Floats, cells: Ints, lat: Floats, lon: Floats, radius: Floats
) -> tuple[Ints, Ints]:
    """The nearest town in units of its own extent, so that a city wins over its districts."""
    chosen, countries = np.full(len(lat), -1, np.int64), np.full(len(lat), -1, np.int64)
    starts, points = towns.cell_starts, towns.points
    for row in range(len(lat)):
        if not radius[row] < np.inf:
            continue
        blur = min(max(radius[row] / 2, 1.0), 4.0) ** 2
        narrowing = np.cos(np.radians(lat[row]))
        town, closest, least, nearest, apart = -1, -1, np.inf, np.inf, np.inf
        for ring in _RINGS:
            for band in range(cells[row] // COLUMNS - ring, cells[row] // COLUMNS + ring + 1):
                west = band * COLUMNS + max(cells[row] % COLUMNS - ring, 0)
                east = band * COLUMNS + min(cells[row] % COLUMNS + ring + 1, COLUMNS)
                if west < 0 or east >= len(starts):
                    continue
                for other in range(starts[west], starts[east]):
                    north = (points[other, 0] - lat[row]) * _KM_A_DEGREE
                    across = (points[other, 1] - lon[row]) * narrowing * _KM_A_DEGREE
                    squared = north * north + across * across
                    if squared < nearest:
                        closest, nearest = other, squared
                    extents = (squared + blur) * points[other, 2] * (squared > _SAME_POINT_KM**2)
                    if extents < least:
                        town, least, apart = other, extents, squared
            if town >= 0:
                break
        if town < 0:
            continue
        if towns.country[town] != towns.country[closest]:  # a city ends at the border
            town, apart = closest, nearest
        if radius[row] <= PLACE_RADIUS_KM and apart <= _TOWN_REACH_KM**2:
            chosen[row] = town
        if radius[row] <= country_radius_km[towns.country[town]]:
            countries[row] = towns.country[town]
    return chosen, countries
