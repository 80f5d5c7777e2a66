"""The work of fit, evaluate and predict, called from Python, gives what the commands give."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from unseen import InputError, load_model, read_table, save_model
from unseen.cli import main
from unseen.coding.options import ColumnOptions
from unseen.tables import as_table
from unseen.trust import forest
from unseen.workflows.prediction import Predictor
from unseen.workflows.training import Training, fit_rules
from unseen.workflows.validation import evaluate

MODEL = Path(__file__).with_name("model-version-1.json")


def run(*args):
    result = CliRunner().invoke(main, list(map(str, args)))
    assert result.exit_code == 0, result.stderr
    return result.stdout


def written(*args):
    return list(map(json.loads, run(*args, "--format", "jsonl").splitlines()))


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(forest, "_TREES", 2)
    rows = [f"{row % 3},{'ab'[row % 2]},{row % 5},{'ill' if row % 3 or row == 9 else 'well'}\n" for row in range(40)]
    Path("train.csv").write_text("".join(["dose,ward,bed,y\n", *rows]))
    return read_table("train.csv")


def test_fit_saves_the_same_file(train):
    run(
        "fit",
        "train.csv",
        "--label",
        "y",
        "--ignore",
        "bed",
        "--max-error",
        0.3,
        "--no-group",
        "--seed",
        3,
        "-o",
        "command.json",
    )
    training = Training.of(train, "y", ColumnOptions(ignore="bed"))
    save_model(fit_rules(training, max_error=0.3, seed=3), "python.json")
    assert Path("python.json").read_bytes() == Path("command.json").read_bytes()


@pytest.mark.parametrize("backend", ["pandas", "polars", "pyarrow"])
def test_evaluate_writes_the_records_of_the_evaluation(train, backend):
    evaluation = evaluate(train, train, "y", model="tree")
    records = written("evaluate", "train.csv", "train.csv", "--label", "y", "--model", "tree")
    assert list(evaluation.records()) == records
    assert evaluation.to_frame(backend).shape == (len(records), len(records[0]))


def test_predict_writes_the_records_of_the_assessment(train):
    run("fit", "train.csv", "--label", "y", "--min-similarity", 1, "-o", "model.json")
    Path("new.csv").write_text("dose,ward,bed\n1,a,4\n1,c,4\n")
    assessed = load_model("model.json").assess(read_table("new.csv"))
    records = written("predict", "model.json", "new.csv")
    frame = assessed.to_frame("polars")
    assert frame.columns == [name for name in records[0] if name not in ("row", "rule")]
    assert frame["label"].to_list() == ["ill", None]
    for name in ("label", "answered", "confidence", "similarity", "margin", "p_value", "reason"):
        assert [record[name] for record in assessed.records()] == [record[name] for record in records]


def test_messages_name_the_python_argument(train):
    with pytest.raises(InputError, match=r"^`probability` goes with `predictions`"):
        evaluate(train, None, "y", probability="dose")
    with pytest.raises(InputError, match=r"^`positive` is 'sick'"):
        Predictor.load(MODEL, promise=(1, 1), positive="sick")
    assert "fit with guarantee=False." in str(fit_rules(Training.of(train, "y"), max_error=0.05).policy_)


def test_a_probability_that_reads_both_ways_needs_its_class():
    good = np.tile([0.5, 0.8, 0.92, 0.99], 10)
    truth = np.tile(["bad", "good", "good", "good"], 10)
    table = as_table({"x": np.arange(40) % 3, "y": truth, "said": np.where(good >= 0.9, "good", "bad"), "p": good})
    options = {"predictions": "said", "probability": "p", "fold_count": 2}
    with pytest.raises(InputError, match="Say which with `probability_of`: bad, good or predicted"):
        evaluate(table, None, "y", **options)
    for of, own in ("good", [0.5, 0.2, 0.92, 0.99]), ("predicted", good[:4]):
        assert evaluate(table, None, "y", probability_of=of, **options).outcomes.probability[:4] == pytest.approx(own)


def test_subgroups_count_the_rows_that_were_answered():
    random = np.random.default_rng(0)
    x, ward = random.integers(2, size=1200), random.choice(["a", "b"], 1200)
    y = x ^ (random.random(1200) < np.where(ward == "a", 0.01, 0.45))
    table = as_table({"x": x, "ward": ward, "y": y})
    result = evaluate(
        table.take(np.arange(800)), table.take(np.arange(800, 1200)), "y", model="tree", max_error=0.1, independent=True
    )
    rows = result.to_frame().assign(ward=ward[800:])
    answered = rows[rows["answered"]].groupby("ward")["wrong"].agg(["size", "sum"]).reindex(["a", "b"], fill_value=0)
    for column in "ward", ward[800:]:
        found = result.by(column).to_frame().set_index("subgroup")
        assert found[["answered", "errors"]].to_numpy().tolist() == answered.to_numpy().tolist()
        assert found["share_answered"]["a"] > 0.9 > found["share_answered"]["b"]
    assert "Under a limit of 10% on the error" in str(result)
