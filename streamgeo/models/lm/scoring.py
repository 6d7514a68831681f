"""The four stages: score the areas, choose one, refine the point, give a radius."""

import math
from typing import NamedTuple

import numpy as np

from streamgeo.compiled import Floats, Ints, inline, kernel
from streamgeo.models.lm.guesses import MASS, SPREAD, choose, radius
from streamgeo.models.lm.tables import STEPS_A_NAT, Blend, Evidence, Tree
from streamgeo.models.terms import Matches

LEAST_LOG_ODDS = -5 * STEPS_A_NAT  # a term less likely than this to mean a place is passed over
ALWAYS_WEIGHED = 4  # the likeliest regions, and an area's likeliest sites
_NEGLIGIBLE = 0.004  # of the likeliest guess

_ZERO = 2048
_LOG_RATIO = np.logaddexp(0, np.arange(-_ZERO, _ZERO) / STEPS_A_NAT).astype(np.float32)
_SUM, _BEST, _TERMS, _COVERED = range(4)


class Scratch(NamedTuple):
    """Room to score one document at a time. Nothing in it carries over to the next."""

    terms: Ints  # the document's distinct terms and their shifts
    seen: Ints  # a hash table of positions in `terms`
    scores: Floats  # for each region and area, and then for each site of one area
    touched: Ints
    guesses: Floats
    nodes: Ints  # of the guesses
    spare: Floats


def make_scratch(most_matches: int, most_nodes: int) -> Scratch:
    room = most_nodes + 3
    return Scratch(
        np.empty((most_matches, 3), np.int32),
        np.zeros(4 << most_matches.bit_length(), np.int32),
        np.zeros((room, 4), np.float32),
        np.empty(room, np.int32),
        np.empty((5, room), np.float32),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
    )


@kernel
def locate(
    tree: Tree, evidence: Evidence, blend: Blend, matches: Matches, scratch: Scratch
) -> tuple[Ints, Floats, Ints]:
    """Each document's site, its radius before calibration, and how many terms it had."""
    size = len(matches.offsets) - 1
    sites, radii, term_counts = np.empty(size, np.int32), np.empty(size), np.empty(size, np.int32)
    guesses, nodes, points = scratch.guesses, scratch.nodes, tree.points
    for document in range(size):
        terms, weight = _distinct_terms(evidence, matches, document, scratch)
        crowding = max(weight, 1.0) ** -blend.crowding

        areas = _score_areas(tree, evidence, terms, blend.share * crowding, blend.lead, scratch)
        chosen = choose(guesses, 0, areas, blend.softness, scratch.spare)
        area, mass = nodes[chosen], 0.0
        if tree.parent[area] < 0:
            area = tree.first_child[area]
        else:
            mass, guesses[MASS, chosen] = guesses[MASS, chosen], 0

        share = blend.site_share * crowding
        end = _score_sites(tree, evidence, terms, area, share, blend, areas, scratch)
        site = nodes[choose(guesses, areas, end, blend.softness, scratch.spare)]
        for guess in range(areas, end):
            guesses[MASS, guess] *= mass

        x, y, z = points[site, 0], points[site, 1], points[site, 2]
        radii[document] = radius(guesses, end, x, y, z, blend.quantile, scratch.spare)
        sites[document], term_counts[document] = site, terms
    return sites, radii, term_counts


@kernel
def support(tree: Tree, evidence: Evidence, matches: Matches, site: int) -> Floats:
    """How much each match raises the log probability of `site`, before terms are blended."""
    area = tree.parent[site]
    raised = np.zeros(len(matches.terms))
    for match, term in enumerate(matches.terms):
        shift = _shift(evidence, term, matches.contexts[match])
        if evidence.traits[term, 2] + shift >= LEAST_LOG_ODDS:
            for posting in range(evidence.starts[3 * term], evidence.starts[3 * term + 3]):
                if evidence.node[posting] in (site, area, tree.parent[area]):
                    ratio = _LOG_RATIO[_ZERO + evidence.odds[posting, 0] + shift]
                    raised[match] = max(raised[match], ratio * evidence.weight[term])
    return raised


@inline
def _shift(evidence: Evidence, term: int, context: int) -> int:
    return int(evidence.traits[term, 1] + evidence.shifts[evidence.traits[term, 0], context])


@inline
def _distinct_terms(
    evidence: Evidence, matches: Matches, document: int, scratch: Scratch
) -> tuple[int, float]:
    """List each term once, in its most telling context. Returns their count and total weight."""
    terms, seen, last = scratch.terms, scratch.seen, len(scratch.seen) - 1
    count, weight = 0, 0.0
    for match in range(matches.offsets[document], matches.offsets[document + 1]):
        term = matches.terms[match]
        shift = _shift(evidence, term, matches.contexts[match])
        if evidence.traits[term, 2] + shift < LEAST_LOG_ODDS:
            continue
        slot = term & last
        while seen[slot] and terms[seen[slot] - 1, 0] != term:
            slot = (slot + 1) & last
        if seen[slot]:
            terms[seen[slot] - 1, 1] = max(terms[seen[slot] - 1, 1], shift)
        else:
            terms[count, 0], terms[count, 1], terms[count, 2] = term, shift, slot
            count += 1
            seen[slot] = count
            weight += evidence.weight[term]
    for listed in range(count):
        seen[terms[listed, 2]] = 0
    return count, weight


@inline
def _add(
    evidence: Evidence,
    postings: tuple[int, int],
    shift: int,
    share: float,
    lead: float,
    row_of_node_zero: int,
    scratch: Scratch,
    count: int,
) -> int:
    """Add one term's postings to the scores, and list the rows that are new."""
    scores, touched, odds = scratch.scores, scratch.touched, evidence.odds
    part = np.float32(min(share, 1.0))
    rest = np.float32(lead * (1 - part))
    for posting in range(postings[0], postings[1]):
        row = row_of_node_zero + evidence.node[posting]
        here = _LOG_RATIO[_ZERO + odds[posting, 0] + shift]
        gain = here - _LOG_RATIO[_ZERO + odds[posting, 1] + shift]
        touched[count] = row
        count += scores[row, _TERMS] == 0
        scores[row, _SUM] += part * gain
        # Among sites the area is a given, so only what a term adds to it counts.
        scores[row, _BEST] = max(scores[row, _BEST], rest * (gain if row_of_node_zero else here))
        scores[row, _TERMS] += 1
    return count


@inline
def _touch(scratch: Scratch, row: int, count: int) -> int:
    if scratch.scores[row, _TERMS] != 0:
        return count
    scratch.scores[row, _TERMS], scratch.touched[count] = -1, row
    return count + 1


@inline
def _score_areas(
    tree: Tree, evidence: Evidence, terms: int, share: float, lead: float, scratch: Scratch
) -> int:
    """Guess each area that a term names, the rest of each such region, and the rest of all."""
    scores, touched, parent, prior = scratch.scores, scratch.touched, tree.parent, tree.prior
    count = 0
    for listed in range(terms):
        term, shift = scratch.terms[listed, 0], scratch.terms[listed, 1]
        postings = (evidence.starts[3 * term], evidence.starts[3 * term + 2])
        count = _add(
            evidence, postings, shift, share * evidence.weight[term], lead, 0, scratch, count
        )
    for region in range(min(ALWAYS_WEIGHED, tree.first_child[0])):
        count = _touch(scratch, region, count)
    for listed in range(count):
        area = touched[listed]
        region = parent[area]
        if region >= 0:
            count = _touch(scratch, region, count)
            scores[region, _COVERED] += prior[area]
            scores[area, _SUM] += scores[region, _SUM]
            scores[area, _BEST] = max(scores[area, _BEST], scores[region, _BEST])
    # The root's point and spread follow those of the nodes.
    return _make_guesses(tree, len(prior), 1.0, 0, count, 0, scratch)


@inline
def _score_sites(
    tree: Tree,
    evidence: Evidence,
    terms: int,
    area: int,
    share: float,
    blend: Blend,
    first_guess: int,
    scratch: Scratch,
) -> int:
    """Guess each site of the area that a term names, and the rest of the area."""
    first, end = tree.first_child[area], tree.first_child[area + 1]
    offset = tree.first_child[tree.first_child[0]] - first - 1  # never 0, which means areas
    count = 0
    for listed in range(terms):
        term, shift = scratch.terms[listed, 0], scratch.terms[listed, 1]
        low, high = evidence.starts[3 * term + 2], evidence.starts[3 * term + 3]
        while low < high and evidence.node[low] < first:
            low += 1
        after = low
        while after < high and evidence.node[after] < end:
            after += 1
        part = share * evidence.weight[term]
        count = _add(evidence, (low, after), shift, part, blend.lead, offset, scratch, count)
    for listed in range(count):
        row = scratch.touched[listed]
        shared = scratch.scores[row, _TERMS]
        union = terms + tree.vocabulary_size[row - offset] - shared
        scratch.scores[row, _SUM] += blend.jaccard * shared / union
    for site in range(first, min(first + ALWAYS_WEIGHED, end)):
        count = _touch(scratch, site + offset, count)
    return _make_guesses(tree, area, tree.prior[area], offset, count, first_guess, scratch)


@inline
def _make_guesses(
    tree: Tree, whole: int, prior: float, offset: int, count: int, first: int, scratch: Scratch
) -> int:
    """Turn the touched rows into guesses that add up to 1, and clear the rows.

    The last guess is what remains of the node `whole`. Returns where the guesses end.
    """
    scores, touched, masses = scratch.scores, scratch.touched, scratch.spare
    highest = np.float32(0)
    for listed in range(count):
        highest = max(highest, scores[touched[listed], _SUM] + scores[touched[listed], _BEST])
    likeliest = total = 0.0
    for listed in range(count):
        row = touched[listed]
        own = max(tree.prior[row - offset] - scores[row, _COVERED], 0.0)
        prior -= own
        masses[listed] = own * math.exp(scores[row, _SUM] + scores[row, _BEST] - highest)
        likeliest, total = max(likeliest, masses[listed]), total + masses[listed]
        scores[row, _SUM] = scores[row, _BEST] = scores[row, _TERMS] = scores[row, _COVERED] = 0
    rest = max(prior, 0.0) * math.exp(-highest)
    total += rest
    end = first
    for listed in range(count):
        if masses[listed] >= _NEGLIGIBLE * likeliest:
            _guess(tree, touched[listed] - offset, masses[listed] / total, end, scratch)
            end += 1
        else:
            rest += masses[listed]
    _guess(tree, whole, rest / total, end, scratch)
    return end + 1


@inline
def _guess(tree: Tree, node: int, mass: float, at: int, scratch: Scratch) -> None:
    for axis in range(SPREAD + 1):
        scratch.guesses[axis, at] = tree.points[node, axis]
    scratch.guesses[MASS, at], scratch.nodes[at] = mass, node
