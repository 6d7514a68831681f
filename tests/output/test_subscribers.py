"""The examples of docs/output.md, run as they are written against a real worker's topic."""

import json
import re
import shlex
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest

from tests.support.tools import tool
from tests.support.workers import Deployment

pytestmark = pytest.mark.kafka
PAGE = (Path(__file__).parents[2] / "docs/output.md").read_text()


@pytest.fixture(scope="module")
def example(broker, tiny_model, tmp_path_factory):
    """Finds a block of the page by its first words, and points it at the test's topic."""
    with Deployment(broker, tmp_path_factory.mktemp("subscribers")) as deployment:
        deployment.start("--model", tiny_model, "--pseudonym-key=secret", "--partitions=1").ready()
        post = {"source": "test", "user": "ana", "text": "fjordlyk skiglimt"}
        deletion = {"source": "test", "user": "ana", "deleted": True}
        deployment.send([post | {"id": "1"}, deletion | {"id": "1"}, deletion, post | {"id": "2"}])
        deployment.settle()

    def block(start):
        text = re.search(rf"```\w+\n({start}.+?)```", PAGE, re.S)[1]
        text = text.replace("127.0.0.1:9092", broker.address)
        assert broker.address in text
        return text.replace("geolocations", deployment.topics.output)

    return block


def test_the_kcat_line_shows_records_that_fit_the_schema_and_a_tombstone(example):
    command = [tool("kcat"), *shlex.split(example("kcat"))[1:]]
    lines = subprocess.check_output(command, text=True, timeout=60).splitlines()
    assert lines.pop(1) == "test:1 NULL"
    schema = json.loads((files("streamgeo") / "record.schema.json").read_text())
    assert len(lines) == 3
    for key, value in (line.split(" ", 1) for line in lines):
        jsonschema.validate(record := json.loads(value), schema)
        assert key == f"test:{record['id']}"


def test_the_consumer_reads_past_both_kinds_of_deletion(example):
    command = [sys.executable, "-c", example("import asyncio")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as consumer:
        try:
            lines = [consumer.stdout.readline().split()[:2] for _ in range(2)]
        finally:
            consumer.kill()
    assert lines == [["1", "Oslo"], ["2", "Oslo"]]
