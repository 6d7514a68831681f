"""The collected cases that are kept beside the corpora, through `streamgeo read`."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from streamgeo.cli.read import read

CASES = Path(os.environ.get("STREAMGEO_DATA", "../shared/data")).parent / "formats/cases.jsonl"
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason=f"{CASES} is absent"))
cases = [json.loads(line) for line in CASES.read_bytes().splitlines()] if CASES.exists() else []


@pytest.mark.data
@pytest.mark.parametrize("case", cases or [ABSENT], ids=lambda case: case and case["name"])
def test_case(case):
    message, expected = case["message"], dict(case["expect"])
    line = message if isinstance(message, str) else json.dumps(message)
    output = CliRunner().invoke(read, input=line + "\n").stdout_bytes
    events = [json.loads(line) for line in output.splitlines()]
    (event,) = [it for it in events if len(events) == 1 or it["id"] == expected["id"]]

    assert all(part in event["text"] for part in expected.pop("text_contains", []))
    assert not any(part in event["text"] for part in expected.pop("text_lacks", []))
    if "tags" in expected:
        assert set(map(str.casefold, event["tags"])) == set(map(str.casefold, expected.pop("tags")))
    if expected["outcome"] == "delete":
        expected.setdefault("id", None)
    assert {key: event[key] for key in expected} == expected
