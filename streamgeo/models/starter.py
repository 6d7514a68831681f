"""The model for people who have no training data."""

from streamgeo.models.cache import cached
from streamgeo.models.store import Contents


def load_starter() -> tuple[str, Contents]:
    return cached("starter", _build)


def _build() -> Contents:
    from trainer.starter import build_starter

    return build_starter()
