"""Where each term is used, and how far to trust that.

A term's uses are a mixture: some are anywhere (the prior), and some are near where other authors
used it, at five scales, or where the gazetteer puts it. The mixture's weights are fitted by
predicting each author from the others, so a term counts as local only if that works.
"""

import math
from typing import NamedTuple

import numpy as np

from streamgeo.compiled import Floats, Ints, kernel, part
from streamgeo.models.lm.tables import NO_ODDS, STEPS_A_NAT
from trainer.gazetteer.build import Names
from trainer.lm.geography import NEIGHBOURS, Geography

ANYWHERE, NEAR_REGION, REGION, NEAR_AREA, AREA, SITE, NAMED = range(7)
MOST_POSTINGS = (96, 48, 96)  # at regions, areas and sites
_MOST_TESTED_AUTHORS = 100
_EM_STEPS = 6
_NAMED_AT_SITE = 0.9  # of a town's name; the rest is somewhere in its area
_MOST_NAMED_AUTHORS = 3.0  # what the gazetteer's word is worth against real authors
_OWN, _NEAR, _NAMED, _AT_SITES, _LISTED, _VALUE, _INSIDE = range(7)


class Uses(NamedTuple):
    """The rows that use each term, grouped by author; and each row's author and site."""

    starts: Ints
    rows: Ints
    author: Ints
    site: Ints


class Requests(NamedTuple):
    """The terms to describe."""

    used: Ints  # its number in `Uses`, or -1
    stride: Ints  # only every so many of its authors are consulted
    name: Ints  # its number in the gazetteer, or -1
    name_scale: Floats  # multiplies the gazetteer's odds
    trust: Floats  # imagined authors for each local component, against one who is anywhere


class Postings(NamedTuple):
    starts: Ints
    node: Ints
    odds: Ints
    total_odds: Floats
    gain: Floats  # its KL divergence from the prior


class _Work(NamedTuple):
    sums: Floats  # a row for each node
    nodes: Ints  # those whose rows are in use
    vote_site: Ints
    vote_starts: Ints  # of each author
    ratios: Floats
    mixture: Floats


def describe_terms(
    geography: Geography, names: Names, uses: Uses, requests: Requests, least_gain: float
) -> Postings:
    """Postings for each term. A learned term or posting that gains less than asked is left out."""
    nodes, votes = len(geography.shared), int(np.diff(uses.starts).max(initial=0)) + 1
    work = _Work(
        np.zeros((nodes, 8)),
        np.empty(nodes + 1, np.int32),
        np.empty(votes, np.int32),
        np.empty(votes + 1, np.int32),
        np.empty((min(votes, 20_000), 8)),
        np.empty((2, 7)),
    )
    return Postings(*_describe(geography, names, uses, requests, least_gain, work))


@kernel
def _describe(
    geography: Geography, names: Names, uses: Uses, requests: Requests, least: float, work: _Work
) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    size = len(requests.used)
    starts, totals, gains = np.zeros(3 * size + 1, np.int32), np.zeros(size), np.zeros(size)
    node, odds = np.empty(1 << 16, np.int32), np.empty((1 << 16, 2), np.int16)
    picks, worth = np.empty(len(work.nodes), np.int32), np.empty(len(work.nodes))
    filled = 0
    for term in range(size):
        if filled + sum(MOST_POSTINGS) > len(node):
            node, odds = np.concatenate((node, node)), np.concatenate((odds, odds))
        authors = _gather_votes(geography, uses, requests.used[term], requests.stride[term], work)
        count = _count_votes(geography, authors, work)
        count, named = _add_senses(geography, names, requests.name[term], count, work)
        scaled = named * requests.name_scale[term]
        _fit_mixture(geography, authors, named, scaled, requests.trust[term], work)
        totals[term] = work.mixture[0, 1:].sum()
        gains[term] = _node_odds(geography, authors, named, count, work)
        wanted = not authors or gains[term] >= least or scaled > 0.01
        floor = least * 0.05 * (1 + totals[term]) if authors else 0.0
        # Areas go first, because those that are left out pass their odds on to their region.
        areas = _pick(geography, 1, count, floor, work, picks, worth) if wanted else 0
        _fold_into_regions(geography, count, picks[:areas], work)
        first = filled
        regions = _pick(geography, 0, count, floor, work, picks[areas:], worth) if wanted else 0
        filled = _write(geography, picks[areas : areas + regions], work, node, odds, first)
        starts[3 * term + 1] = filled
        filled = _write(geography, picks[:areas], work, node, odds, filled)
        starts[3 * term + 2] = filled
        sites = _pick(geography, 2, count, floor, work, picks, worth) if wanted else 0
        filled = _write(geography, picks[:sites], work, node, odds, filled)
        starts[3 * term + 3] = filled
        for listed in range(count):
            for column in range(8):
                work.sums[work.nodes[listed], column] = 0
    return starts, node[:filled].copy(), odds[:filled].copy(), totals, gains


@part
def _list(work: _Work, node: int, count: int) -> int:
    if work.sums[node, _LISTED]:
        return count
    work.sums[node, _LISTED], work.nodes[count] = 1, node
    return count + 1


@part
def _gather_votes(geography: Geography, uses: Uses, used: int, stride: int, work: _Work) -> int:
    """List the distinct sites of each author who used the term; returns how many authors."""
    authors = votes = 0
    last, to_skip = -1, 0
    if used >= 0:
        for use in range(uses.starts[used], uses.starts[used + 1]):
            row = uses.rows[use]
            if uses.author[row] != last:
                last, to_skip = uses.author[row], to_skip - 1 if to_skip else stride - 1
                if to_skip == stride - 1:
                    work.vote_starts[authors] = votes
                    authors += 1
            if to_skip != stride - 1:
                continue
            site = geography.node_of_site[uses.site[row]]
            if work.sums[site, 7] != authors:
                work.sums[site, 7], work.vote_site[votes] = authors, site
                votes += 1
    work.vote_starts[authors] = votes
    return authors


@part
def _smooth(geography: Geography, node: int, votes: float, work: _Work) -> None:
    for near in range(NEIGHBOURS):
        if not geography.gains[node, near]:
            break
        work.sums[geography.neighbours[node, near], _NEAR] += votes * geography.gains[node, near]


@part
def _cast(geography: Geography, author: int, sign: float, smoothed: bool, work: _Work) -> None:
    """Add an author's one vote, spread over their sites, or take it back."""
    first, end = work.vote_starts[author], work.vote_starts[author + 1]
    share = sign / (end - first)
    for vote in range(first, end):
        node = work.vote_site[vote]
        work.sums[node, _OWN] += share
        for _ in range(2):
            node = geography.tree.parent[node]
            work.sums[node, _OWN] += share
            if smoothed:
                _smooth(geography, node, share, work)


@part
def _count_votes(geography: Geography, authors: int, work: _Work) -> int:
    parent, count = geography.tree.parent, 0
    for author in range(authors):
        _cast(geography, author, 1.0, False, work)
    for vote in range(work.vote_starts[authors]):
        site = work.vote_site[vote]
        count = _list(
            work, site, _list(work, parent[site], _list(work, parent[parent[site]], count))
        )
    for listed in range(count):
        node = work.nodes[listed]
        if node < len(geography.neighbours):
            _smooth(geography, node, work.sums[node, _OWN], work)
            for near in range(NEIGHBOURS):
                if not geography.gains[node, near]:
                    break
                other = geography.neighbours[node, near]
                count = _list(work, other, count)
                if parent[other] >= 0:
                    count = _list(work, parent[other], count)
    return count


@part
def _add_senses(
    geography: Geography, names: Names, name: int, count: int, work: _Work
) -> tuple[int, float]:
    """Spread the odds of each of the name's places over its towns; returns their total too."""
    tree, total = geography.tree, 0.0
    if name < 0:
        return count, total
    for sense in range(names.sense_starts[name], names.sense_starts[name + 1]):
        first, end = (
            names.place_starts[names.place[sense]],
            names.place_starts[names.place[sense] + 1],
        )
        prior = 0.0
        for town in range(first, end):
            prior += tree.prior[geography.node_of_site[names.place_towns[town]]]
        for town in range(first, end):
            site = geography.node_of_site[names.place_towns[town]]
            area, odds = tree.parent[site], names.odds[sense] * tree.prior[site] / prior
            work.sums[area, _NAMED] += odds
            count = _list(work, area, _list(work, tree.parent[area], count))
            if end - first == 1:
                work.sums[site, _NAMED] += _NAMED_AT_SITE * odds
                count = _list(work, site, count)
        total += names.odds[sense]
    return count, total


@part
def _fit_mixture(
    geography: Geography, authors: int, named: float, scaled: float, trust: float, work: _Work
) -> None:
    """Leave each component's odds against `ANYWHERE` in `work.mixture[0]`."""
    tree, sums, ratios, mixture = geography.tree, work.sums, work.ratios, work.mixture
    tested = 0
    for author in range(0, authors if authors > 1 else 0, authors // _MOST_TESTED_AUTHORS + 1):
        first, end = work.vote_starts[author], work.vote_starts[author + 1]
        if tested + end - first > len(ratios):
            continue
        _cast(geography, author, -1.0, True, work)
        for vote in range(first, end):
            site = work.vote_site[vote]
            area = tree.parent[site]
            region = tree.parent[area]
            ratios[tested, NEAR_REGION] = sums[region, _NEAR]
            ratios[tested, REGION] = sums[region, _OWN] / tree.prior[region]
            ratios[tested, NEAR_AREA] = sums[area, _NEAR]
            ratios[tested, AREA] = sums[area, _OWN] / tree.prior[area]
            ratios[tested, SITE] = sums[site, _OWN] / tree.prior[site]
            for component in range(NEAR_REGION, NAMED):
                ratios[tested, component] = max(ratios[tested, component], 0.0) / (authors - 1)
            ratios[tested, NAMED] = sums[area, _NAMED] / tree.prior[area] / named if named else 0.0
            ratios[tested, ANYWHERE], ratios[tested, 7] = 1.0, 1 / (end - first)
            tested += 1
        _cast(geography, author, 1.0, True, work)

    for component in range(7):
        mixture[0, component] = 1.0 if component == ANYWHERE else 0.2
    for _ in range(_EM_STEPS if tested else 1):
        for component in range(NEAR_REGION, NAMED):
            mixture[1, component] = trust if authors else 0.0
        mixture[1, ANYWHERE] = 1.0
        mixture[1, NAMED] = min(scaled, _MOST_NAMED_AUTHORS) if authors else scaled
        for vote in range(tested):
            likelihood = 0.0
            for component in range(7):
                likelihood += mixture[0, component] * ratios[vote, component]
            for component in range(7):
                mixture[1, component] += (
                    mixture[0, component] * ratios[vote, component] * (ratios[vote, 7] / likelihood)
                )
        for component in range(7):
            mixture[0, component] = mixture[1, component] / mixture[1, ANYWHERE]


@part
def _node_odds(geography: Geography, authors: int, named: float, count: int, work: _Work) -> float:
    """Set what each node adds to its parent's odds; returns the term's gain."""
    tree, sums, odds = geography.tree, work.sums, work.mixture[0]
    regions, inner = tree.first_child[0], len(geography.neighbours)
    vote, sense = 1 / max(authors, 1), odds[NAMED] / named if named else 0.0
    for listed in range(count):
        node = work.nodes[listed]
        own, near = sums[node, _OWN] * vote / tree.prior[node], max(sums[node, _NEAR], 0.0) * vote
        told = sums[node, _NAMED] * sense / tree.prior[node]
        if node < regions:
            sums[node, _VALUE] = odds[NEAR_REGION] * near + odds[REGION] * own
            continue
        if node < inner:
            sums[node, _VALUE] = odds[NEAR_AREA] * near + (odds[AREA] + odds[SITE]) * own + told
        else:
            sums[node, _VALUE] = odds[SITE] * own * geography.shared[node] + told
        above = tree.parent[node]
        sums[above, _INSIDE] += sums[node, _VALUE] * tree.prior[node] / tree.prior[above]

    whole = 1 + odds[1:].sum()
    gain = -math.log(whole)
    for listed in range(count if authors else 0):
        node = work.nodes[listed]
        beside = 1 + _inherited(geography, node, work)
        here = beside + sums[node, _VALUE]
        gain += tree.prior[node] * (here * math.log(here) - beside * math.log(beside)) / whole
    return gain


@part
def _inherited(geography: Geography, node: int, work: _Work) -> float:
    """The odds that a node would have without a posting of its own."""
    above = geography.tree.parent[node]
    if above < 0:
        return 0.0
    if node < len(geography.neighbours):
        return float(work.sums[above, _VALUE])
    unsited = max(work.sums[above, _VALUE] - work.sums[above, _INSIDE], 0.0)
    return float(unsited + work.sums[geography.tree.parent[above], _VALUE])


@part
def _pick(
    geography: Geography,
    level: int,
    count: int,
    floor: float,
    work: _Work,
    picks: Ints,
    worth: Floats,
) -> int:
    """List, in order, the nodes of one level that are most worth a posting."""
    tree, sums = geography.tree, work.sums
    bounds = (0, np.int64(tree.first_child[0]), len(geography.neighbours), len(tree.prior))
    picked = 0
    for listed in range(count):
        node = work.nodes[listed]
        if not bounds[level] <= node < bounds[level + 1] or sums[node, _VALUE] <= 0:
            continue
        beside = _inherited(geography, node, work)
        # Without its posting, an area would still get its share of the region's areas.
        rival = beside + (sums[tree.parent[node], _INSIDE] if level == 1 else 0.0)
        anywhere = 1.0 if floor else 1e-3  # context can lift the odds of a mere name far
        lift = math.log((anywhere + beside + sums[node, _VALUE]) / (anywhere + rival))
        gain = sums[node, _VALUE] * tree.prior[node] * lift
        if lift > 0.1 and (gain > floor or sums[node, _NAMED] > 0):
            picks[picked], worth[picked] = node, gain
            picked += 1
    if picked > MOST_POSTINGS[level]:
        for place in range(MOST_POSTINGS[level]):
            best = place
            for other in range(place + 1, picked):
                if worth[other] > worth[best]:
                    best = other
            picks[place], picks[best], worth[best] = picks[best], picks[place], worth[place]
        picked = MOST_POSTINGS[level]
    for end in range(1, picked):  # an insertion sort: most terms have one or two
        while end and picks[end - 1] > picks[end]:
            picks[end - 1], picks[end] = picks[end], picks[end - 1]
            end -= 1
    return picked


@part
def _fold_into_regions(geography: Geography, count: int, kept: Ints, work: _Work) -> None:
    tree, sums = geography.tree, work.sums
    for area in kept:
        region = tree.parent[area]
        sums[region, _INSIDE] -= sums[area, _VALUE] * tree.prior[area] / tree.prior[region]
    for listed in range(count):
        region = work.nodes[listed]
        if tree.parent[region] < 0 and sums[region, _INSIDE] > 1e-7:
            sums[region, _VALUE] += sums[region, _INSIDE]


@part
def _write(geography: Geography, picks: Ints, work: _Work, node: Ints, odds: Ints, at: int) -> int:
    for picked in picks:
        beside = _inherited(geography, picked, work)
        node[at] = picked
        odds[at, 0], odds[at, 1] = _steps(beside + work.sums[picked, _VALUE]), _steps(beside)
        at += 1
    return at


@part
def _steps(odds: float) -> int:
    return min(max(round(math.log(odds + 1e-30) * STEPS_A_NAT), NO_ODDS), -NO_ODDS)
