"""Choosing the language model's settings on held-out authors, and fitting it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from streamgeo.geo import distance_km
from streamgeo.models.lm.locator import LanguageModel
from streamgeo.models.lm.tables import Blend
from streamgeo.models.locator import Estimates
from streamgeo.models.matching import Matches, match
from trainer.calibration import COVERAGE
from trainer.corpus import Corpus
from trainer.folds import Fitted, Fold
from trainer.gazetteer.build import load_gazetteer
from trainer.lm.learner import Choice, Described, Learner, Shape, Weighing
from trainer.progress import stage, steps
from trainer.settings import Settings

_FEWEST_CHECKS = 200  # on fewer, a search would only follow noise
_MOST_STEPS = 4
_CLOSE_ENOUGH_KM = 0.5


@dataclass(frozen=True)
class Dial:
    """One setting to search: from its present value, up or down by `step`, within bounds."""

    group: str
    name: str
    step: float
    low: float
    high: float
    multiplies: bool = False
    least_improvement: float = 0.001

    def turned(self, choice: Choice, direction: int) -> Choice | None:
        group = getattr(choice, self.group)
        value = getattr(group, self.name)
        value = value * self.step**direction if self.multiplies else value + self.step * direction
        if not self.low - 1e-9 <= value <= self.high + 1e-9:
            return None
        change = {self.name: round(value, 4)}
        group = group._replace(**change) if isinstance(group, Blend) else replace(group, **change)
        groups: dict[str, Any] = {self.group: group}
        return replace(choice, **groups)


# An author's week holds many weak terms where a post holds a few strong ones.
_AUTHOR_START = Choice(
    Shape(trust=0.03, least_gain=0.02),
    Weighing(locality=0, context=0, learned_shift=-1.8, name_shift=1.5),
    Blend(share=0.6, site_share=1, lead=1.25, softness=1, hit_worth=0),
)
_QUICK_DIALS = [
    Dial("blend", "share", 1.4, 0.05, 3, multiplies=True),
    Dial("blend", "crowding", 0.15, 0, 0.9),
    Dial("weighing", "learned_shift", 0.6, -3, 3),
    Dial("weighing", "locality", 0.25, 0, 1),
    Dial("weighing", "context", 0.25, 0, 1),
    # Bounded, so that a model of one city still places the cities it never saw.
    Dial("weighing", "name_shift", 0.75, -0.75, 4.5),
    Dial("blend", "site_share", 1.6, 0.05, 3, multiplies=True),
    Dial("blend", "jaccard", 4, 0, 16),
    Dial("blend", "softness", 3, 0.1, 30, multiplies=True),
    Dial("blend", "lead", 0.25, 0.75, 2),
    Dial("blend", "repetition", 0.5, 0, 2),
    Dial("blend", "site_softness", 2, 0.05, 3, multiplies=True),
    Dial("blend", "hit_worth", 3, 0.5, 100, multiplies=True),
    Dial("blend", "next_door_km", 3, 3, 30, multiplies=True),
    Dial("blend", "quantile", 0.05, 0.6, 0.95),
]
_HANDLE_DIALS = [
    Dial("weighing", "handle_shift", 0.6, -3, 3),
    Dial("weighing", "own_handle_shift", 0.6, -3, 3),
    Dial("weighing", "handle_weight", 1.6, 0.1, 20, multiplies=True),
    Dial("shape", "handle_trust", 2.5, 0.01, 5, multiplies=True),
]
_SLOW_DIALS = [
    # Keeping weaker terms slows every answer, so it has to pay well.
    Dial("shape", "least_gain", 0.25, 0.01, 0.2, multiplies=True, least_improvement=0.025),
    Dial("shape", "area_scale", 2, 0.5, 8, multiplies=True),
    Dial("shape", "region_scale", 1.6, 0.39, 4.1, multiplies=True),
    Dial("shape", "reach", 2, 0.5, 4, multiplies=True),
    Dial("shape", "trust", 2.5, 0.001, 0.5, multiplies=True),
]


def fit(corpus: Corpus, folds: list[Fold], settings: Settings) -> Fitted:
    gazetteer = load_gazetteer() if settings.gazetteer else load_gazetteer().emptied()

    def learner(rows: Corpus) -> Learner:
        return Learner(rows, gazetteer, by_author=settings.by_author, mentions=settings.mentions)

    trials = [
        Trial(learner(fold.learn), fold.check) for fold in steps(folds, "Holding out authors")
    ]
    choice = _AUTHOR_START if settings.by_author else Choice()
    if sum(len(fold.check) for fold in folds) >= _FEWEST_CHECKS:
        quick = _QUICK_DIALS + (_HANDLE_DIALS if settings.mentions else [])
        choice = search(trials, choice, quick + _SLOW_DIALS + quick)
    held_out = Estimates.concatenate([trial.estimate(choice) for trial in trials])
    del trials
    stage("Learning from all authors")
    return Fitted(learner(corpus).describe(choice.shape).contents(choice), held_out)


class Trial:
    """One fold, ready to try settings on."""

    def __init__(self, learner: Learner, check: Corpus) -> None:
        self._learner, self.check, self._tokens = learner, check, check.served
        self.hit_worth = 0 if learner.by_author else 2
        self._terms = learner.terms_in(self._tokens)
        self._described: dict[Shape, tuple[Described, Matches]] = {}

    def estimate(self, choice: Choice) -> Estimates:
        if choice.shape not in self._described:
            described = self._learner.describe(choice.shape, self._terms)
            self._described[choice.shape] = described, match(described.index, self._tokens)
        described, matches = self._described[choice.shape]
        return LanguageModel(described.contents(choice)).estimate_matches(matches)


def search(trials: list[Trial], choice: Choice, dials: list[Dial]) -> Choice:
    """Turn each dial for as long as that helps."""
    losses = {choice: _loss(trials, choice)}
    for dial in steps(dials, "Choosing scales and weights"):
        for direction in (1, -1):
            start = choice
            for _ in range(_MOST_STEPS):
                turned = dial.turned(choice, direction)
                if turned is None:
                    break
                if turned not in losses:
                    losses[turned] = _loss(trials, turned)
                if losses[turned] > losses[choice] - dial.least_improvement:
                    break
                choice = turned
            if choice != start:
                break
    return choice


def _loss(trials: list[Trial], choice: Choice) -> float:
    """The mean log error, plus the pinball loss of the radius as its 80th percentile."""
    losses = []
    for trial in trials:
        estimates = trial.estimate(choice)
        errors = distance_km(estimates.lat, estimates.lon, trial.check.lat, trial.check.lon)
        log_error = np.log(errors + _CLOSE_ENOUGH_KM)
        beyond = log_error - np.log(np.exp(estimates.doubt) + _CLOSE_ENOUGH_KM)
        losses.append(
            log_error
            + trial.hit_worth * (errors > 1)
            + 0.25 * np.maximum(COVERAGE * beyond, (COVERAGE - 1) * beyond)
        )
    return float(np.concatenate(losses).mean())
