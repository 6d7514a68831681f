"""Records as the map receives them, and commands that serve the map."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.kafka import fresh_topics, send, until
from tests.support.tools import fetch

OSLO = {"lat": 59.913, "lon": 10.746, "place": "Oslo", "country": "NO"}
LIMA = {"lat": -12.043, "lon": -77.028, "place": "Lima", "country": "PE"}
UNLOCATED = {"status": "unlocated", "reason": "no_evidence", "radius_km": None}


def message(post, fields):
    """A key and a record with those fields; without any, a tombstone."""
    record = fields and {"id": str(post), "status": "located", "radius_km": 25.0} | fields
    return f"test:{post}".encode(), record and json.dumps(record).encode()


class MapProcess:
    """`streamgeo dashboard` or `streamgeo demo`, on a free port."""

    def __init__(self, log_path, *arguments, **settings):
        self._log_path = log_path
        command = [sys.executable, "-m", "streamgeo", *map(str, arguments), "--port=0"]
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def address(self):
        def announced():
            assert self.process.poll() is None, self.log
            return re.search(r"The map is at (\S+)", self.log)

        return until(announced, 240)[1]

    def frame(self):
        return json.load(fetch(f"{self.address}api/frame"))


@contextmanager
def running_dashboard(broker, model, directory, *options):
    """A dashboard on topics of its own, with `publish` to write to them."""
    topics = fresh_topics()
    flags = [f"--broker={broker.address}", f"--model={model}", f"--group={topics.output}"]
    flags += [f"--tweets-topic={topics.tweets}", f"--output-topic={topics.output}"]

    def publish(*messages, topic=topics.output):
        keys, values = map(list, zip(*messages, strict=True))
        with ThreadPoolExecutor(1) as thread:  # Playwright holds this thread's event loop
            thread.submit(send, broker.connection, topic, values, keys).result()

    with MapProcess(directory / "dashboard.log", "dashboard", *flags, *options) as process:
        process.topics, process.publish = topics, publish
        yield process


@pytest.fixture
def dashboard(broker, tiny_model, tmp_path):
    with running_dashboard(broker, tiny_model, tmp_path) as process:
        yield process
