"""A loaded model: a locator, its calibration, and the names of places."""

from importlib import import_module
from pathlib import Path

from streamgeo.compiled import Floats, Ints
from streamgeo.errors import ModelError
from streamgeo.models import store
from streamgeo.models.locator import Locator, calibrated_km
from streamgeo.models.places import Places
from streamgeo.text.subsampling import Subsampling

# Each is imported only for a model that needs it.
_LOCATORS = {
    "lm": ("streamgeo.models.lm.locator", "LanguageModel"),
    "placing": ("streamgeo.models.placing.locator", "PlacingLocator"),
    "sparse": ("streamgeo.models.sparse.locator", "SparseLocator"),
}


class Model:
    def __init__(self, model_id: str, contents: store.Contents) -> None:
        settings, arrays = contents.settings, contents.arrays
        module, name = _LOCATORS[settings["locator"]]
        self.id = model_id
        self.settings = settings
        self.method: str = settings["method"]
        self.scope: str = settings["scope"]
        self.uses_mentions: bool = settings["mentions"]
        self.reads_stems: bool = settings["stems"]
        spec = settings["subsample"]
        self.subsampling = Subsampling.parse(spec) if spec else None
        self.vocabulary: Ints = arrays["vocabulary"]
        self.locator: Locator = getattr(import_module(module), name)(contents)
        self.places = Places(arrays)
        self._calibration = arrays["calibration"]

    def radius_km(self, doubt: Floats) -> Floats:
        """The distance that holds the true location 80% of the time."""
        return calibrated_km(doubt, self._calibration)


def load_model(path: Path | None) -> Model:
    """The model at `path`, or the starter model, which is built on its first use."""
    if path is None:
        from streamgeo.models.starter import load_starter

        return Model(*load_starter())
    try:
        return Model(*store.load(path))
    except KeyError as missing:
        raise ModelError(f"the model at {path} is incomplete: it lacks {missing}") from None
