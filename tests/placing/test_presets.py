"""run1 to run4 and their flags, as a user meets them."""

import json

import pytest

import streamgeo
from streamgeo.geo import distance_km
from tests.support.models import TOWNS, made_up_posts, run, train_model, write_jsonl


def parameters_of(model):
    return json.loads((model / "manifest.json").read_text())["settings"]["parameters"]


@pytest.mark.parametrize(
    "options",
    ["--preset run1", "--preset run2", "--smoothing laplace", "--preset run3 --scope author"],
)
def test_a_small_corpus_gives_the_obvious_answers(tmp_path, options):
    model = streamgeo.load(train_model(tmp_path, made_up_posts(), *options.split()))
    for point, words in TOWNS.values():
        [record] = model.locate([{"text": f"lovely {words[0]} today"}], explain=True)
        assert distance_km(record["lat"], record["lon"], *point) < 15
        assert record["terms"][0]["term"] == words[0]
    vague, unknown = model.locate([{"text": "today"}, {"text": "qqq"}])
    assert (vague["reason"], unknown["reason"]) == ("too_uncertain", "no_evidence")


def test_one_photo_is_enough_to_train_on(tmp_path):
    photo = {"tags": ["lighthouse"], "lat": 43.6, "lon": -70.2, "accuracy": 3}
    model = train_model(tmp_path, [photo], "--preset", "run1")
    result = run("locate", "--model", model, "--always-answer", input='{"text": "lighthouse"}')
    record = json.loads(result.stdout)
    assert (record["lat"], record["lon"]) == (43.6, -70.2)


def test_a_flag_changes_one_setting_of_its_preset(tmp_path):
    options = ["--preset", "run4", "--areas", "8,2", "--jm-lambda", "0.5"]
    used = parameters_of(train_model(tmp_path, made_up_posts(), *options))
    assert (used["areas"], used["features"]) == ([8, 2], [175, 3200])
    assert (used["smoothing"], used["jm_lambda"]) == ("jelinek-mercer", 0.5)
    assert used["min_accuracy"] == 14


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--areas 50,500", "finest"),
        ("--features 10", "3 levels of --areas but 1"),
        ("--areas many", "positive whole numbers"),
        ("--smoothing laplace --mu 5", "--mu belongs to dirichlet"),
    ],
)
def test_conflicting_flags_are_explained(tmp_path, options, cause):
    data = write_jsonl(tmp_path / "posts.jsonl", made_up_posts())
    result = run("train", data, "--out", tmp_path / "model", *options.split())
    assert result.exit_code != 0
    assert cause in result.stderr


@pytest.mark.data
def test_run1_reaches_its_target_on_parks(tmp_path, data_dir):
    trained = run("train", data_dir / "parks-train.jsonl.gz", "--out", tmp_path, "--preset", "run1")
    assert trained.exit_code == 0, trained.stderr
    used = parameters_of(tmp_path)
    assert (used["areas"], used["mu"]) == ([2000, 500, 50], 1750)
    test = data_dir / "parks-test.jsonl.gz"
    result = run("evaluate", test, "--model", tmp_path, "--always-answer", "--json")
    within = json.loads(result.stdout)["within_km"]
    assert within["1"] >= 0.33
    assert within["100"] >= 0.77
