"""fastText as a locator: hierarchical softmax, 64 dimensions, 2,000 areas, 25 epochs.

As a command: `train FILE.jsonl.gz MODEL`, or `locate MODEL FILE.jsonl`.
"""

import gzip
import sys
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import fasttext
import orjson

AREAS, BATCH = 2_000, 2_000
_SPACES = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))


def words(post: dict) -> str:
    return post.get("text") or " ".join(post.get("tags", ()))


def normalize(text: str) -> str:
    """So that "Austin," and "#austin" are one word."""
    return text.lower().encode().translate(_SPACES).decode()  # four times a regex's speed


def cluster(posts: Sequence[dict], count: int):
    """Each post's k-means area, and each area's latitude and longitude."""
    import numpy as np
    from sklearn.cluster import KMeans

    from streamgeo.geo import latlon_to_xyz, xyz_to_latlon

    xyz = latlon_to_xyz([post["lat"] for post in posts], [post["lon"] for post in posts])
    points, point_of_post, weights = np.unique(xyz, axis=0, return_inverse=True, return_counts=True)
    areas = KMeans(min(count, len(points)), max_iter=20, random_state=0)
    areas.fit(points, sample_weight=weights)
    return areas.labels_[point_of_post], np.column_stack(xyz_to_latlon(areas.cluster_centers_))


class FastText:
    def __init__(self, model) -> None:
        self._model = model
        self._points = {
            label: tuple(map(float, label.removeprefix("__label__").split(",")))
            for label in model.labels
        }

    @classmethod
    def train(cls, posts: Sequence[dict], path: Path | str) -> "FastText":
        areas, centres = cluster(posts, AREAS)
        labels = [f"__label__{lat:.3f},{lon:.3f}" for lat, lon in centres]
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            for area, post in zip(areas, posts, strict=True):
                file.write(f"{labels[area]} {normalize(words(post))}\n")
            file.flush()
            model = fasttext.train_supervised(
                file.name, loss="hs", dim=64, epoch=25, lr=0.5, minCount=2, thread=1, verbose=0
            )
        model.save_model(str(path))
        return cls(model)

    @classmethod
    def load(cls, path: Path | str) -> "FastText":
        return cls(fasttext.load_model(str(path)))

    def locate(self, texts: Sequence[str]) -> list[tuple[float, float]]:
        labels, _ = self._model.predict([normalize(text) for text in texts])
        return [self._points[label] for (label,) in labels]

    def records(self, posts: Sequence[dict]) -> list[dict]:
        points = self.locate([words(post) for post in posts])
        return [
            {"id": post["id"], "time": post.get("time"), "lat": lat, "lon": lon}
            for post, (lat, lon) in zip(posts, points, strict=True)
        ]


def train(file: str, model: str) -> None:
    with gzip.open(file) as lines:
        FastText.train([orjson.loads(line) for line in lines], model)


def locate(model: str, file: str) -> None:
    peer = FastText.load(model)
    with Path(file).open("rb") as lines:
        while posts := [orjson.loads(line) for line in islice(lines, BATCH)]:
            sys.stdout.buffer.write(b"\n".join(map(orjson.dumps, peer.records(posts))) + b"\n")


if __name__ == "__main__":
    {"train": train, "locate": locate}[sys.argv[1]](*sys.argv[2:])
