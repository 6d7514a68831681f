"""The arrays of a language model.

The world is a tree of nodes: regions, their areas, and the areas' sites, numbered in that order
and, among siblings, from the likeliest down. A term has a posting at each node that it makes
likelier than the node's parent. Odds are stored as logarithms, in whole steps.
"""

from typing import NamedTuple

from streamgeo.compiled import Array, Floats, Ints, frozen

STEPS_A_NAT = 32
NO_ODDS = -1000  # in steps; too low for any context to lift

LEARNED, NAME, CODE, HANDLE = range(4)  # kinds of term, each with its own response to context


class Tree(NamedTuple):
    points: Floats  # x, y, z of the node's likeliest site, and the mean squared km from there
    prior: Floats
    parent: Ints
    first_child: Ints  # for each region and area, and one more; so the first is the region count
    vocabulary_size: Ints  # how many terms have a posting at the node


class Evidence(NamedTuple):
    starts: Ints  # three for each term: its postings at regions, at areas and at sites
    node: Ints
    odds: Ints  # for each posting: the term's log odds at its node, and beside that node
    traits: Ints  # for each term: its kind, its own shift, and its total log odds
    weight: Floats
    shifts: Ints  # what each context adds to the log odds, for each kind of term


class Blend(NamedTuple):
    """How terms combine, and how a point is chosen.

    A node's best term counts in full and the others for a share, since they repeat each other.
    """

    share: float = 0.85
    site_share: float = 0.3
    crowding: float = 0.3  # the shares fall by this power of the terms' total weight
    lead: float = 1.0  # scales what the best term counts for beyond its share
    repetition: float = 0.0  # the power of its count by which a repeated term's odds grow
    jaccard: float = 0.0  # what a site gains by having the same terms as the post
    softness: float = 0.3  # how much an area's own spread blurs the choice
    site_softness: float = 0.6
    hit_worth: float = 24.0  # what being within a kilometre is worth, in nats of squared distance
    quantile: float = 0.8


def to_arrays(tree: Tree, evidence: Evidence) -> dict[str, Array]:
    return {f"node_{name}": array for name, array in tree._asdict().items()} | {
        f"evidence_{name}": array for name, array in evidence._asdict().items()
    }


def from_arrays(arrays: dict[str, Array]) -> tuple[Tree, Evidence]:
    return (
        Tree(*(frozen(arrays[f"node_{name}"]) for name in Tree._fields)),
        Evidence(*(frozen(arrays[f"evidence_{name}"]) for name in Evidence._fields)),
    )
