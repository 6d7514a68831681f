"""The live map's base map, unpacked from TopoJSON for matplotlib."""

import json
from importlib.resources import files

import numpy as np

from streamgeo.compiled import Floats

_ATLAS = "static/vendor/world-atlas/countries-50m.json"


def country_outlines() -> list[Floats]:
    """Rings of (longitude, latitude). One that crosses the date line runs on past 180°."""
    atlas = json.loads(files("streamgeo.dashboard").joinpath(_ATLAS).read_bytes())
    scale, origin = atlas["transform"]["scale"], atlas["transform"]["translate"]
    arcs = [np.cumsum(steps, axis=0) * scale + origin for steps in atlas["arcs"]]
    outlines = []
    for country in atlas["objects"]["countries"]["geometries"]:
        if country["properties"]["name"] == "Antarctica":  # its ring goes round the pole
            continue
        for outer, *_ in [country["arcs"]] if country["type"] == "Polygon" else country["arcs"]:
            ring = np.concatenate([arcs[n] if n >= 0 else arcs[~n][::-1] for n in outer])
            ring[:, 0] = np.unwrap(ring[:, 0], period=360)
            outlines.append(ring)
    return outlines
