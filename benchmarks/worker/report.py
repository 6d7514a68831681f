"""The worker's tables, as Markdown."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from benchmarks.worker.latency import latencies_ms
from benchmarks.worker.rig import Job, Speed, fill, read_posts, speed
from streamgeo.kafka.broker import LocalBroker
from streamgeo.kafka.settings import Connection

BACKLOG = 600_000
AUTHOR_BACKLOG = 150_000  # worked off to its end, so that both halves of author scope count in full
TRICKLE = 20

# What `tables` needs: each model's name, and its arguments to `streamgeo train`.
MODELS = {
    "tweets": ["world-tweets-train.jsonl.gz"],
    "photos": ["parks-train.jsonl.gz"],
    "author lm": ["geotext-train.jsonl.gz", "--scope", "author"],
    "author sparse": ["geotext-train.jsonl.gz", "--method", "sparse"],
}


def tables(data: Path, models: Mapping[str, Path], fasttext: Path) -> Iterator[str]:
    """Lines of Markdown, each as soon as it is measured."""
    tweets = read_posts(data / "world-tweets-test.jsonl.gz")
    with LocalBroker() as broker:
        connection = broker.connection
        fill(connection, "world-tweets", tweets, BACKLOG)
        fill(connection, "parks", read_posts(data / "parks-test.jsonl.gz"), BACKLOG)
        fill(connection, "geotext", read_posts(data / "geotext-test.jsonl.gz"), AUTHOR_BACKLOG)

        _worker(connection, "world-tweets", models["tweets"])  # warms the broker and the caches
        ours = _worker(connection, "world-tweets", models["tweets"])
        yield from _heading("World tweets")
        yield _row("streamgeo", ours)
        for name, peer in {
            "fastText in Quix Streams": "quix",
            "fastText in Bytewax": "bytewax",
            "fastText in a confluent-kafka loop": "confluent",
            "Stock Faust agent, locating nothing": "faust_relay",
        }.items():
            yield _row(name, _peer(connection, "world-tweets", peer, fasttext), ours)

        photos = _worker(connection, "parks", models["photos"])
        yield from _heading("Park photos")
        yield _row("streamgeo", photos)
        relay = _peer(connection, "parks", "faust_relay")
        yield _row("Stock Faust agent, locating nothing", relay, photos)

        table = _peer(connection, "geotext", "faust_table")
        yield from _heading("GEOTEXT, author scope")
        for method in ("lm", "sparse"):
            by_author = _worker(connection, "geotext", models[f"author {method}"])
            yield _row(f"streamgeo, `{method}`", by_author)
            yield _row("Stock Faust agent, only updating a table", table, by_author)

        yield "\n| Workers | Per CPU-second | Per second | Memory, shared pages counted once |"
        yield "| ---: | ---: | ---: | ---: |"
        pair = _worker(connection, "world-tweets", models["tweets"], workers=2)
        for count, one in enumerate((ours, pair), 1):
            rates = f"{one.per_cpu_second:,.0f} | {one.per_second:,.0f}"
            yield f"| {count} | {rates} | {one.memory_mb:.0f} MB |"

        yield "\n| Posts a second | Median latency | p99 | Longest |"
        yield "| ---: | ---: | ---: | ---: |"
        for rate in (TRICKLE, ours.per_second / 2):
            latencies = latencies_ms(connection, models["tweets"], tweets, rate)
            figures = " | ".join(f"{ms:.0f} ms" for ms in np.percentile(latencies, [50, 99, 100]))
            yield f"| {rate:,.0f} | {figures} |"


def _total(topic: str) -> int:
    return AUTHOR_BACKLOG if topic == "geotext" else BACKLOG


def _worker(connection: Connection, topic: str, model: Path, workers: int = 1) -> Speed:
    job = Job.on(connection, topic)
    return speed(job, _total(topic), [job.worker(model)] * workers, to_the_end=True)


def _peer(connection: Connection, topic: str, name: str, model: Path | str = "") -> Speed:
    job = Job.on(connection, topic)
    return speed(job, _total(topic), [job.peer(name, model)], to_the_end=False)


def _heading(title: str) -> Iterator[str]:
    yield f"\n| {title} | Per CPU-second | Per second | Start-up | streamgeo's lead: CPU, wall |"
    yield "| --- | ---: | ---: | ---: | ---: |"


def _row(name: str, one: Speed, ours: Speed | None = None) -> str:
    lead = ""
    if ours:
        ratios = ours.per_cpu_second / one.per_cpu_second, ours.per_second / one.per_second
        lead = ", ".join(f"{ratio:.1f}x" for ratio in ratios)
    rates = f"{one.per_cpu_second:,.0f} | {one.per_second:,.0f}"
    return f"| {name} | {rates} | {one.start_up_seconds:.1f} s | {lead} |"
