"""Arrays that are built once for each user, and kept in the model format."""

import gc
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from streamgeo.errors import ModelError
from streamgeo.models import store

# Raise this when the gazetteer or the starter model would come out differently.
RECIPE = 14


def cache_directory() -> Path:
    return Path(os.environ.get("STREAMGEO_CACHE") or user_cache_path("streamgeo"))


def cached(name: str, build: Callable[[], store.Contents]) -> tuple[str, store.Contents]:
    """Load `name` from the cache, building it first if it is missing or damaged."""
    path = cache_directory() / f"{name}-{RECIPE}"
    with suppress(ModelError):
        return store.load(path)
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        with suppress(ModelError):  # another process may have built it meanwhile
            return store.load(path)
        shutil.rmtree(path, ignore_errors=True)
        gc.disable()  # a build makes millions of objects, and no garbage worth looking for
        try:
            store.save(build(), path)
        finally:
            gc.enable()
        return store.load(path)
