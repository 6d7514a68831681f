"""The starter model: the default language model, trained on no posts at all."""

import numpy as np

from streamgeo.models.store import Contents
from trainer.corpus import build_corpus
from trainer.gazetteer.build import load_gazetteer
from trainer.gazetteer.constants import STARTER_BLEND, STARTER_CALIBRATION, STARTER_SHIFT
from trainer.lm.learner import Choice, Described, Learner, Shape, Weighing
from trainer.progress import stage
from trainer.settings import Settings
from trainer.training import assemble


def build_starter() -> Contents:
    return assemble(
        describe_names().contents(
            Choice(weighing=Weighing(name_shift=STARTER_SHIFT), blend=STARTER_BLEND)
        ),
        Settings(preset="starter"),
        np.array(STARTER_CALIBRATION),
        np.empty(0, np.int64),
        {"posts": 0, "constant": None, "validation": None},
    )


def describe_names() -> Described:
    gazetteer = load_gazetteer()
    stage("Building the starter model, once")
    return Learner(build_corpus([]), gazetteer, by_author=False, mentions=False).describe(Shape())
