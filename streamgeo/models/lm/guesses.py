"""Choosing a point, and a radius, from weighted guesses.

A guess is a column of x, y, z, the mean squared km around that point, and a probability.
"""

import math

import numpy as np

from streamgeo.compiled import Floats, inline

SPREAD, MASS = 3, 4
MOST_CANDIDATES = 10
_F = np.float32


@inline
def squared_km(guesses: Floats, guess: int, x: float, y: float, z: float) -> float:
    dx, dy, dz = guesses[0, guess] - x, guesses[1, guess] - y, guesses[2, guess] - z
    return float(dx * dx + dy * dy + dz * dz)


@inline
def choose(guesses: Floats, first: int, end: int, softness: float, untried: Floats) -> int:
    """The likely guess with the least expected log distance to the truth.

    The last guess stands for everywhere else, and is never chosen.
    """
    total = guesses[MASS, end - 1]
    for guess in range(first, end - 1):
        untried[guess] = guesses[MASS, guess]
        total += guesses[MASS, guess]
    chosen, least, enough = first, np.inf, 0.0
    for attempt in range(MOST_CANDIDATES):
        candidate = first
        for guess in range(first + 1, end - 1):
            if untried[guess] > untried[candidate]:
                candidate = guess
        if attempt == 0:
            if untried[candidate] > 0.6 * total:
                return candidate
            enough = 0.1 * untried[candidate]
        elif untried[candidate] <= enough:
            break
        untried[candidate] = -1
        x, y, z = guesses[0, candidate], guesses[1, candidate], guesses[2, candidate]
        loss = 0.0
        for guess in range(first, end):
            blurred = squared_km(guesses, guess, x, y, z) + softness * guesses[SPREAD, guess]
            loss += guesses[MASS, guess] * math.log(_F(blurred))
        if loss < least:
            chosen, least = candidate, loss
    return chosen


@inline
def radius(
    guesses: Floats, end: int, x: float, y: float, z: float, quantile: float, reach: Floats
) -> float:
    """The km from a point within which that much of the probability lies."""
    total = _F(0)
    for guess in range(end):
        reach[guess] = (squared_km(guesses, guess, x, y, z) + guesses[SPREAD, guess]) ** 2
        total += guesses[MASS, guess]
    # Bisect on the radius's fourth power, for which each guess's share is a simple fraction.
    power = _F(2.0**20)
    for step in _BISECTION:
        inside = _F(0)
        for guess in range(end):
            inside += guesses[MASS, guess] * power / (power + reach[guess])
        power = power * step if inside < quantile * total else power / step
    return math.sqrt(math.sqrt(power))


_BISECTION = (2.0 ** (20 / 2 ** np.arange(9))).astype(np.float32)
