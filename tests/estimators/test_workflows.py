"""The work of fit, evaluate and predict, called from Python, gives what the commands give."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from unseen import InputError, load_model, read_table, save_model
from unseen.cli import main
from unseen.estimators import forest
from unseen.tables.options import ColumnOptions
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
    run("fit", "train.csv", "--label", "y", "--ignore", "bed", "--max-error", 0.3, "--seed", 3, "-o", "command.json")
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
    with pytest.raises(InputError, match=r"^probability goes with predictions"):
        evaluate(train, None, "y", probability="dose")
    with pytest.raises(InputError, match=r"^positive is 'sick'"):
        Predictor.load(MODEL, promise=(1, 1), positive="sick")
    assert "fit with guarantee=False." in str(fit_rules(Training.of(train, "y"), max_error=0.05).policy_)
