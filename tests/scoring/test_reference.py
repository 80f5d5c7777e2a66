"""`Reference` and `Scores` on raw tables."""

import json
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import unseen
from tests import oracle
from tests.search.strategies import generators


def people(rng, count, spread=1.0, missing=0.05):
    def person():
        sex = str(rng.choice(["female", "male"]))
        cells = {
            "sex": sex,
            "role": str(rng.choice(["wife" if sex == "female" else "husband", "single", "child"])),
            "age": int(rng.normal(45, 12 * spread)),
            "dose": round(float(rng.lognormal(0, spread)), 3),
            "gain": 0 if rng.random() < 0.9 else int(rng.integers(1, 5000)),
            "grade": int(rng.integers(1, 3 + spread)),
            "smoker": bool(rng.random() < 0.3),
        }
        return {name: None if rng.random() < missing else cell for name, cell in cells.items()}

    return [person() for _ in range(count)]


@pytest.fixture(scope="module")
def train():
    return people(np.random.default_rng(0), 1500, missing=0)


@pytest.fixture(scope="module")
def new():
    return people(np.random.default_rng(1), 200, missing=0)


def described(scores):
    return [(str(scores.witness(i)), scores.similarity[i], scores.p_value[i]) for i in range(len(scores))]


@settings(max_examples=30)
@given(generators, st.sampled_from([8, 30, 300]), st.sampled_from([1, 3]), st.sampled_from(["value", "unknown"]))
def test_every_witness_holds_on_the_raw_rows(rng, height, min_count, missing):
    train, new = people(rng, height), people(rng, 15) + people(rng, 15, spread=4)
    scores = unseen.Reference(train, min_count=min_count, missing=missing).score(new)
    for i, row in enumerate(new):
        conditions = scores.witness(i).to_list()
        assert len(conditions) == (0 if scores.seen[i] else scores.similarity[i] + 1)
        for each in conditions:
            assert row[each["column"]] is None if each.get("assumed") else oracle.passes(row[each["column"]], each)
        if conditions:
            assert oracle.count_passing(train, conditions) < min_count
            shares = [oracle.count_passing(train, [each]) / height for each in conditions]
            assert missing == "unknown" or scores.expected[i] == pytest.approx(height * np.prod(shares))
        if pair := scores.rare_pair(i):
            assert pair.seen == oracle.count_passing(train, pair.to_dict()["conditions"])


def test_an_impossible_pair_is_the_least_familiar_row(train, new):
    scores = unseen.Reference(train).score([*new, new[0] | {"sex": "female", "role": "husband"}])
    assert str(scores.witness(-1)) == "sex = female and role = husband"
    assert [row for row in scores.ranking if scores.similarity[row]][0] == len(new)  # noqa: RUF015
    assert scores.p_value[-1] < 0.005


def test_one_dirty_row_hides_the_pair_from_the_witness_but_not_from_the_rare_pair(train):
    dirty = train[0] | {"sex": "female", "role": "husband"}
    scores = unseen.Reference([*train, dirty]).score([dirty])
    assert scores.seen[0]
    assert str(next(scores.records())["rare_pair"]).startswith("sex = female and role = husband (1 seen, ")
    assert str(unseen.Reference([*train, dirty], min_count=2).score([dirty]).witness(0)) == (
        "sex = female and role = husband"
    )


def test_p_values_hold_where_many_ordinary_rows_are_far_out_of_range():
    tables = np.random.default_rng(0).lognormal(0, 2, (25, 200, 30))
    scored = [unseen.Reference(table[:100]).score(table[100:]) for table in tables]
    assert np.mean([scores.similarity == 0 for scores in scored]) > 0.15
    assert np.mean([scores.p_value <= 0.05 for scores in scored]) <= 0.06


@pytest.mark.parametrize(("height", "width"), [(40, 10), (120, 13), (400, 30)])
def test_p_values_hold_on_columns_cut_at_quantiles(height, width):
    rng = np.random.default_rng(0)
    tables = (rng.normal(size=(height + 100, width)) + 2 * rng.normal(size=(height + 100, 1)) for _ in range(15))
    p_values = np.concatenate([unseen.Reference(table[:height]).score(table[height:]).p_value for table in tables])
    for level in (0.05, 0.2, 0.5):
        assert (p_values <= level).mean() <= 1.3 * level


def test_p_values_need_no_search_and_so_do_not_depend_on_its_budget(monkeypatch):
    table = np.random.default_rng(0).integers(0, 2, (500, 30))
    reference = unseen.Reference(table[:400])
    cut_short, full = reference.score(table[400:], budget=3000), reference.score(table[400:])
    monkeypatch.delattr(reference.index.__class__, "search")
    assert cut_short.p_value.tolist() == full.p_value.tolist()


def test_a_row_does_not_depend_on_its_batch_or_on_the_order_of_rows_or_columns(train, new):
    expected = described(unseen.Reference(train).score(new[:20]))
    reference = unseen.Reference(train[::-1])
    shuffled = [dict(reversed(row.items())) | {"extra": 1} for row in new[:20]]
    assert [described(reference.score([row]))[0] for row in shuffled] == expected


def test_label_and_identifier_are_in_no_witness_and_the_identifier_is_carried(train):
    frame = pd.DataFrame(train).assign(patient_id=range(1500), seen=[f"s{i}" for i in range(1500)])
    scores = unseen.Reference(frame[:1400], label="sex").score(frame[1400:].drop(columns="sex"))
    assert {each.column for i in range(100) for each in scores.witness(i)} <= set(train[0]) - {"sex"}
    view = scores.to_frame()
    assert list(view)[:3] == ["patient_id", "input_seen", "similarity"]
    assert (view["input_seen"][0], view["witness"][3]) == ("s1400", str(scores.witness(3)))
    assert scores.to_frame("polars")["similarity"].to_list() == scores.similarity.tolist()


def test_restricting_columns_is_leaving_the_others_out(train, new):
    columns, reference = ["age", "role", "dose", "gain"], unseen.Reference(train)
    assert described(reference.score(new, columns=columns)) == described(
        unseen.Reference(train, columns=columns).score(new)
    )
    with pytest.raises(unseen.InputError, match="no column 'height'"):
        reference.score(new, columns=["height"])


def test_adding_rows_makes_them_seen_and_lowers_nothing(train, new):
    added = people(np.random.default_rng(2), 50, spread=4)
    reference = unseen.Reference(train)
    before, untouched = reference.score(new), unseen.Reference(train).score(new)
    reference.add(added)
    assert len(reference) == 1550
    assert reference.score(added).seen.all()
    assert (reference.score(new).similarity >= before.similarity).all()
    assert described(before) == described(untouched)


def test_minimal_witnesses_nearest_row_and_leave_one_out():
    reference = unseen.Reference(["101", "010", "110", "000"])
    (listed,) = reference.witnesses(["011"], max_size=3)
    assert listed.complete
    assert list(map(str, listed.witnesses)) == ["x1 = 0 and x3 = 1", "x2 = 1 and x3 = 1"]
    nearest = reference.nearest(["011", "101"])
    assert (nearest.row.tolist(), nearest.distance.tolist()) == ([1, 0], [1, 0])
    assert reference.leave_one_out().similarity.tolist() == [0, 1, 1, 1]


def test_reference_and_scores_survive_pickle(train, new):
    reference = unseen.Reference(train)
    scores = pickle.loads(pickle.dumps(reference.score(new, progress=lambda done, total: None)))
    assert described(scores) == described(pickle.loads(pickle.dumps(reference)).score(new))


def test_repr_shows_the_rows():
    assert repr(unseen.Reference(["00", "11"]).score(["01", "11"])).splitlines() == [
        "Scores of 2 rows: 1 seen, all exact",
        "position  similarity  witness",
        "       0           1  x1 = 0 and x2 = 1",
        "       1           2  (seen)",
    ]


def test_no_new_rows_give_empty_scores_and_no_reference_rows_a_message(train):
    scores = unseen.Reference(train).score(pd.DataFrame(train)[:0])
    assert (len(scores), len(scores.p_value), list(scores.records())) == (0, 0, [])
    with pytest.raises(unseen.InputError, match="no rows"):
        unseen.Reference(pd.DataFrame(train)[:0])


@pytest.mark.parametrize(("rows", "sample"), [(1, 19), (60, 800), (16000, 20000), (100000, 100)])
def test_more_than_chance_is_the_beta_binomial_tail(rows, sample):
    k = (sample + 1) // 20
    most_by_chance = int(stats.betabinom(rows, k, sample + 1 - k).ppf(0.99))
    assert not unseen.BatchVerdict(rows, most_by_chance, sample).beyond_chance
    assert most_by_chance == rows or unseen.BatchVerdict(rows, most_by_chance + 1, sample).beyond_chance


def test_a_min_count_that_nothing_could_reach_is_refused():
    with pytest.raises(unseen.InputError, match="`min_count` is 3"):
        unseen.Reference(["00", "11"], min_count=3)


@pytest.mark.parametrize("options", [{}, {"missing": "unknown", "min_count": 2, "seed": 5}])
def test_a_reference_comes_back_whole_from_json(train, new, options):
    reference = unseen.Reference(train, **options)
    back = unseen.Reference.from_dict(json.loads(json.dumps(reference.to_dict())))
    assert back.score(new).to_frame().equals(reference.score(new).to_frame())
    assert back.leave_one_out().to_frame().equals(reference.leave_one_out().to_frame())
    assert (back.notes, back.seed) == (reference.notes, reference.seed)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_codes_that_do_not_fit_their_coding_are_refused(form):
    narrow, wide = (unseen.Reference(form(np.array(rows))) for rows in ([[0, 1], [1, 0]], [[0, 1], [1, 2], [2, 0]]))
    assert len(unseen.Reference.from_dict(wide.to_dict())) == 3
    with pytest.raises(ValueError, match="codes are not valid"):
        unseen.Reference.from_dict(wide.to_dict() | {"coding": narrow.coding.to_dict()})


def test_an_identifier_named_row_gives_way_only_to_the_commands_field():
    table = {"row": ["a", "b"], "x": [0, 1]}
    scores = unseen.Reference(table, identifier="row").score(table)
    assert (scores.to_frame().columns[0], next(iter(next(scores.records())))) == ("row", "input_row")


@pytest.mark.parametrize(
    ("unusual", "columns", "suspect"),
    [(50, {"a": 45, "b": 9}, "a"), (50, {"a": 45, "b": 45}, None), (50, {"a": 20, "b": 9}, None), (5, {"a": 5}, None)],
)
def test_a_suspect_is_alone_behind_most_of_too_many_unusual_rows(unusual, columns, suspect):
    assert unseen.BatchVerdict(100, unusual, 1000, Counter(columns)).suspect == suspect


@pytest.mark.parametrize("later", [np.array([7, 9]), ["7", "new"], [7, 9]])
def test_added_rows_join_groups_that_were_given_as_integers(later):
    groups = np.array([7, -3, 7, 5])
    reference = unseen.Reference(["00", "01", "10", "11"], groups=groups)
    groups[:] = 0
    reference.add(["00", "11"], groups=later)
    assert reference.finder.contents.groups(np.arange(6)).tolist() == [0, 1, 0, 2, 0, 3]
