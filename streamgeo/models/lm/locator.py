"""The default locator."""

import numpy as np

from streamgeo.compiled import Floats, Ints
from streamgeo.geo import xyz_to_latlon
from streamgeo.models.lm import scoring
from streamgeo.models.lm.tables import Blend, from_arrays
from streamgeo.models.locator import Clue, Estimates
from streamgeo.models.store import Contents
from streamgeo.models.terms import Matches, TermIndex, span_bounds
from streamgeo.text.tokens import Documents


class LanguageModel:
    def __init__(self, contents: Contents) -> None:
        self.index = TermIndex.from_arrays(contents.arrays)
        self._tree, self._evidence = from_arrays(contents.arrays)
        self._blend = Blend(**{k: float(v) for k, v in contents.settings["blend"].items()})
        children = self._tree.first_child
        self._most_nodes = int(children[children[0]] + np.diff(children).max())

    def estimate(self, tokens: Documents) -> Estimates:
        return self.estimate_matches(self.index.match(tokens))

    def estimate_matches(self, matches: Matches) -> Estimates:
        sites, radii, term_counts = self._locate(matches)
        lat, lon = xyz_to_latlon(self._tree.points[sites, :3].astype(float))
        return Estimates(lat, lon, np.log(radii), term_counts > 0)

    def explain(self, tokens: Documents) -> list[Clue]:
        matches = self.index.match(tokens)
        weights = scoring.support(self._tree, self._evidence, matches, self._locate(matches)[0][0])
        columns = (*span_bounds(matches.spans), weights)
        return [Clue(*clue) for clue in zip(*(column.tolist() for column in columns), strict=True)]

    def _locate(self, matches: Matches) -> tuple[Ints, Floats, Ints]:
        most_matches = int(np.diff(matches.offsets).max(initial=0))
        scratch = scoring.make_scratch(most_matches, self._most_nodes)
        return scoring.locate(self._tree, self._evidence, self._blend, matches, scratch)
