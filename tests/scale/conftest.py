import pytest

from benchmarks.generate import generate
from tests.cluster import cluster, running_cluster  # noqa: F401


@pytest.fixture(scope="session")
def tables():
    """A reference and new rows, with an identifier, missing cells and values that the reference lacks."""
    train, new = generate(400, 9, seed=1), generate(1500, 9, seed=2)
    for table in (train, new):
        table.insert(0, "patient_id", [f"P{row:05}" for row in range(len(table))])
    new.loc[1400, "measurement_1"] = 1e9
    return train, new


@pytest.fixture
def files(tables, tmp_path, monkeypatch):
    """Those tables as train.csv, new.csv and the folder new/, in the working folder."""
    train, new = tables
    monkeypatch.chdir(tmp_path)
    train.to_csv("train.csv", index=False)
    new.to_csv("new.csv", index=False)
    (tmp_path / "new").mkdir()
    for number, rows in ((2, slice(700)), (9, slice(0)), (10, slice(700, None))):
        new[rows].to_parquet(f"new/part.{number}.parquet", index=False, row_group_size=300)
    return tmp_path
