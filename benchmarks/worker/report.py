"""The worker's tables, as Markdown."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from benchmarks.worker.latency import latencies_ms
from benchmarks.worker.rig import Job, Speed, fill, read_posts, speed
from streamgeo.geo import distance_km
from streamgeo.kafka.broker import LocalBroker
from streamgeo.kafka.follower import messages_so_far
from streamgeo.kafka.logs import configure_logs
from streamgeo.kafka.settings import Connection

TRICKLE = 20
TURNS = 3

# What `tables` needs: each model's name, and its arguments to `streamgeo train`.
MODELS = {
    "tweets": ["world-tweets-train.jsonl.gz"],
    "photos": ["parks-train.jsonl.gz"],
    "author lm": ["geotext-train.jsonl.gz", "--scope", "author"],
    "author sparse": ["geotext-train.jsonl.gz", "--method", "sparse"],
}
FASTTEXT_HOSTS = {
    "quix": "Quix Streams",
    "bytewax": "Bytewax",
    "confluent": "a confluent-kafka loop",
}
RELAY = "Stock Faust agent, locating nothing"


@dataclass(frozen=True)
class Run:
    speed: Speed
    near: float | None  # the share of posts answered within 161 km


class Backlog:
    """A topic of real posts, which each system works off in turn."""

    def __init__(self, connection: Connection, data: Path, corpus: str, total: int) -> None:
        self.connection, self.topic, self.total = connection, corpus, total
        self.posts = read_posts(data / f"{corpus}-test.jsonl.gz")
        fill(connection, corpus, self.posts, total)

    def worker(self, model: Path, count: int = 1) -> Run:
        """To the end, so that in author scope both halves of the work count in full."""
        job = Job.on(self.connection, self.topic)
        measured = speed(job, self.total, [job.worker(model)] * count, to_the_end=True)
        return Run(measured, self._near(job))

    def peer(self, name: str, model: Path | None = None) -> Run:
        job = Job.on(self.connection, self.topic)
        measured = speed(job, self.total, [job.peer(name, model)], to_the_end=False)
        return Run(measured, self._near(job) if model else None)

    def _near(self, job: Job) -> float:
        """Of the first copy of each post that was reached. An unanswered post is a miss."""
        truths = {post["id"]: (post["lat"], post["lon"]) for post in self.posts}
        points = []
        with closing(messages_so_far(self.connection, job.output)) as batches:
            while truths and (batch := next(batches, None)):
                for record in (orjson.loads(message.value) for message in batch):
                    if truth := truths.pop(record["id"].rpartition("/")[0], None):
                        points.append((record["lat"], record["lon"], *truth))
        return float(np.mean(distance_km(*np.array(points, float).T) <= 161))


def tables(data: Path, models: Mapping[str, Path], fasttext: Path) -> Iterator[str]:
    """Lines of Markdown, each as soon as it is measured."""
    configure_logs("error")
    with LocalBroker() as broker:
        tweets = Backlog(broker.connection, data, "world-tweets", 600_000)
        photos = Backlog(broker.connection, data, "parks", 600_000)
        authors = Backlog(broker.connection, data, "geotext", 225_000)

        tweets.worker(models["tweets"])  # warms the broker and the caches
        # In turns, so that a slow spell of the machine does not fall on one system.
        turns = [
            [tweets.worker(models["tweets"]), *(tweets.peer(p, fasttext) for p in FASTTEXT_HOSTS)]
            for _ in range(TURNS)
        ]
        ours, *theirs = map(_median, zip(*turns, strict=True))
        yield from _heading("World tweets")
        yield _row("streamgeo", ours)
        for host, run in zip(FASTTEXT_HOSTS.values(), theirs, strict=True):
            yield _row(f"fastText in {host}", run, ours)
        yield _row(RELAY, tweets.peer("faust_relay"), ours)

        on_photos = photos.worker(models["photos"])
        yield from _heading("Park photos")
        yield _row("streamgeo", on_photos)
        yield _row(RELAY, photos.peer("faust_relay"), on_photos)

        table = authors.peer("faust_table")
        yield from _heading("GEOTEXT, author scope")
        for method in ("lm", "sparse"):
            by_author = authors.worker(models[f"author {method}"])
            yield _row(f"streamgeo, `{method}`", by_author)
            yield _row("Stock Faust agent, only updating a table", table, by_author)

        yield "\n| Workers | Per CPU-second | Per second | Memory, shared pages counted once |"
        yield "| ---: | ---: | ---: | ---: |"
        for count, run in enumerate((ours, tweets.worker(models["tweets"], count=2)), 1):
            yield f"| {count} | {_rates(run.speed)} | {run.speed.memory_mb:.0f} MB |"

        yield "\n| Posts a second | Median latency | p99 | Longest |"
        yield "| ---: | ---: | ---: | ---: |"
        for rate in (TRICKLE, ours.speed.per_second / 2):
            latencies = latencies_ms(broker.connection, models["tweets"], tweets.posts, rate)
            figures = " | ".join(f"{ms:.0f} ms" for ms in np.percentile(latencies, [50, 99, 100]))
            yield f"| {rate:,.0f} | {figures} |"


def _median(runs: Sequence[Run]) -> Run:
    return sorted(runs, key=lambda run: run.speed.per_cpu_second)[len(runs) // 2]


def _heading(title: str) -> Iterator[str]:
    columns = "Per CPU-second | Per second | Start-up | Posts within 161 km | Our lead: CPU, wall"
    yield f"\n| {title} | {columns} |"
    yield "| --- |" + " ---: |" * 5


def _rates(measured: Speed) -> str:
    return f"{measured.per_cpu_second:,.0f} | {measured.per_second:,.0f}"


def _row(name: str, run: Run, ours: Run | None = None) -> str:
    theirs, lead = run.speed, ""
    if ours:
        cpu = ours.speed.per_cpu_second / theirs.per_cpu_second
        lead = f"{cpu:.1f}x, {ours.speed.per_second / theirs.per_second:.1f}x"
    near = "" if run.near is None else f"{run.near:.1%}"
    return f"| {name} | {_rates(theirs)} | {theirs.start_up_seconds:.1f} s | {near} | {lead} |"
