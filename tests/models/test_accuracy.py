"""The default models on the real corpora."""

import json

import pytest

from tests.support.models import run

pytestmark = pytest.mark.data


@pytest.fixture
def evaluate(data_dir, tmp_path):
    def figures(corpus, training=None):
        """The figures with default settings, and with --always-answer."""
        model = []
        if training is not None:
            model = ["--model", tmp_path]
            trained = run(
                "train", data_dir / f"{corpus}-train.jsonl.gz", "--out", tmp_path, *training
            )
            assert trained.exit_code == 0
        test = data_dir / f"{corpus}-test.jsonl.gz"
        return [
            json.loads(run("evaluate", test, "--json", *model, *options).stdout)
            for options in ([], ["--always-answer"])
        ]

    return figures


def assert_calibrated(figures):
    assert figures["answered"] >= 0.5
    assert len(figures["coverage_by_third"]) == 3
    for third in figures["coverage_by_third"]:
        assert 0.73 <= third["coverage"] <= 0.87


def test_parks(evaluate):
    default, always = evaluate("parks", [])
    assert always["within_km"]["1"] >= 0.40
    assert always["within_km"]["10"] >= 0.69
    assert always["within_km"]["100"] >= 0.85
    assert_calibrated(default)


def test_world_tweets(evaluate):
    default, always = evaluate("world-tweets", [])
    assert always["within_km"]["161"] >= 0.56
    assert_calibrated(default)


def test_the_starter_on_photos(evaluate):
    default, _ = evaluate("world-photos")
    assert default["within_km"]["161"] >= 0.52
    assert default["answers"]["within_km"]["161"] >= 0.80


def test_the_starter_on_chatter(evaluate):
    assert evaluate("geotext")[0]["answered"] < 0.05


@pytest.mark.parametrize(("options", "km"), [(["--scope", "author"], 400), (["--mentions"], 90)])
def test_authors(evaluate, options, km):
    _, always = evaluate("geotext", options)
    assert always["count"] == 1895
    assert always["median_km"] <= km
