"""A few rows take another path than a long table, and a p-value needs no search. Neither may change a result."""

import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import unseen
from unseen.search.index import Index


def awkward(rows, seed):
    random = np.random.default_rng(seed)
    normal = random.normal(size=rows)
    return pd.DataFrame(
        {
            "tenths": normal.round(1),
            "gaps": np.where(random.random(rows) < 0.2, np.nan, normal + random.normal(size=rows)),
            "infinite": np.where(random.random(rows) < 0.1, np.inf, normal),
            "single": normal.round(1).astype(np.float32),
            "whole": random.integers(0, 40, rows),
            "long": 2**60 + random.integers(0, 40, rows),
            "grade": random.integers(0, 4, rows) * 2.0,
            "day": pd.Timestamp(2024, 1, 1) + pd.to_timedelta(random.integers(0, 90, rows), "D"),
        }
    )


@pytest.mark.parametrize("form", [lambda frame: frame, lambda frame: frame[["tenths", "gaps", "grade"]].to_numpy()])
def test_a_row_alone_scores_as_it_does_in_a_long_table(form):
    old, new = awkward(300, 0), awkward(600, 1)
    reference = unseen.Reference(form(old), identifier=None)
    low, high = reference.coding.columns[0].fences
    new.loc[:8, "tenths"] = [
        low,
        np.nextafter(low, 0),
        high,
        np.nextafter(high, 9),
        *reference.coding.columns[0].cuts,
        1e300,
        -np.inf,
    ]
    new.loc[9:11, "grade"] = [1, 50, np.nan]
    whole = reference.score(form(new))
    assert whole.rows.codes[:4, 0].tolist() == [-2, 0, 3, -2]
    for row in range(30):
        alone = reference.score(form(new[row : row + 1]))
        assert alone.rows.codes[0].tolist() == whole.rows.codes[row].tolist()
        assert alone.surprise[0] == whole.surprise[row]


def test_p_values_and_reasons_need_no_search_for_witnesses():
    reference, new = unseen.Reference(["00", "11"] * 20), np.array([[0, 1], [1, 1]])
    with mock.patch.object(Index, "search", autospec=True, side_effect=Index.search) as search:
        scores = reference.score(new)
        assert len(scores) == 2
        assert scores.p_value[0] < scores.p_value[1]
        assert scores.reason(0).count == 0
        assert not search.called
        new[:] = 0
        reference.add(["01"])
        assert scores.similarity.tolist() == [1, 2]
        assert scores.exact.all()
        assert search.call_count == 1


@pytest.mark.parametrize("limit", [{"time_limit": 60}, {"budget": None}, {"progress": lambda done, total: None}])
def test_a_search_that_is_watched_or_endless_runs_at_once(limit):
    scores = unseen.Reference(["00", "11"]).score(["01"], **limit)
    with mock.patch.object(Index, "search", side_effect=AssertionError):
        assert pickle.loads(pickle.dumps(scores)).similarity.tolist() == [1]


def test_scores_can_be_pickled_before_their_search():
    scores = unseen.Reference(["00", "11"]).score(["01", "11"])
    assert pickle.loads(pickle.dumps(scores)).similarity.tolist() == [1, 2]
