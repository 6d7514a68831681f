"""The worker, from Kafka to Kafka, beside its peers: python -m benchmarks.worker

It needs the `bench` extra and the corpora. Each system works off a backlog in eight partitions of a
local Apache Kafka. The clock starts once it is warm, and the broker's CPU time is not counted.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.fasttext_peer import FastText
from benchmarks.worker.report import MODELS, tables
from benchmarks.worker.rig import read_posts


@click.command(help=__doc__)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    envvar="STREAMGEO_DATA",
    default="../shared/data",
    help="The corpora.",
)
def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        models = {name: Path(scratch, name) for name in MODELS}
        for name, (corpus, *options) in MODELS.items():
            train = ["-m", "streamgeo", "train", data / corpus, "--out", models[name], *options]
            subprocess.run([sys.executable, *train], check=True, stdout=subprocess.DEVNULL)
        fasttext = Path(scratch, "fasttext")
        FastText.train(read_posts(data / "world-tweets-train.jsonl.gz"), fasttext)
        for line in tables(data, models, fasttext):
            print(line, flush=True)


if __name__ == "__main__":
    main()
