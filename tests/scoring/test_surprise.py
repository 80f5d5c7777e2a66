"""Surprise, its p-values and its reasons, against the raw tables."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import unseen
from tests import oracle
from tests.scoring.test_reference import people
from tests.search.strategies import generators
from unseen import _core
from unseen.limits import Limits
from unseen.scoring.evidence import EvidenceFinder


def check_reason(reason, row, others):
    conditions = reason.to_dict()["conditions"]
    assert oracle.count_passing([row], conditions) == 1
    assert reason.count == oracle.count_passing(others, conditions)
    shares = [oracle.count_passing(others, [each]) / len(others) for each in conditions]
    assert reason.expected == pytest.approx(len(others) * np.prod(shares))
    for each, value in zip(conditions, reason.values, strict=True):
        assert value == row[each["column"]] or (reason.left_out and value is None)
    if reason.instead:
        rest = [each for each in conditions if each["column"] != reason.instead.column]
        assert reason.instead.rows == oracle.count_passing(others, rest) - reason.count
        for condition, count in reason.instead.commonest:
            assert count == oracle.count_passing(others, [*rest, condition.to_dict()])
        if reason.instead.span:
            cells = [each[reason.instead.column] for each in others if each[reason.instead.column] is not None]
            cells = [cell for cell in cells if cell != row[reason.instead.column]]
            assert reason.instead.span == (min(cells), max(cells))
    assert str(reason)


@settings(max_examples=20)
@given(generators, st.sampled_from([8, 65, 300]), st.sampled_from([1, 3]), st.sampled_from(["value", "unknown"]))
def test_every_reason_recounts_on_the_raw_rows(rng, height, min_count, missing):
    train, new = people(rng, height), people(rng, 10) + people(rng, 10, spread=4)
    new += [each | {"sex": "female", "role": "husband"} for each in new[:2]] + [new[0] | {"role": "uncle"}]
    scores = unseen.Reference(train, min_count=min_count, missing=missing).score(new)
    for row, reason in zip(new, scores.surprises.reasons(range(len(new))), strict=True):
        check_reason(reason, row, train)


@settings(max_examples=15)
@given(generators, st.sampled_from([1, 2, 20]))
def test_a_reference_row_is_left_out_with_its_group(rng, size):
    train, groups = people(rng, 76) + people(rng, 4, spread=5), np.arange(80) // size
    scores = unseen.Reference(train, groups=groups).leave_one_out()
    for row in range(60, 80):
        others = [each for each, group in zip(train, groups, strict=True) if group != groups[row]]
        check_reason(scores.reason(row), train[row], others)
        assert scores.seen[row] or not oracle.count_passing(others, scores.witness(row).to_list())
        if pair := scores.rare_pair(row):
            assert pair.seen == oracle.count_passing(others, pair.to_dict()["conditions"])


@settings(max_examples=25)
@given(
    generators,
    st.sampled_from([1, 63, 64, 65, 600]),
    st.sampled_from([1, 17, 60]),
    st.sampled_from([3, 9, 1000]),
    st.sampled_from(_core.kernels()),
)
def test_the_core_agrees_with_brute_force(rng, height, batch, most_groups, kernel):
    cells = rng.integers(0, 8, (5, height)).astype(np.uint8)
    cells[1] = np.where(rng.random(height) < 0.9, cells[0], cells[1])
    groups, owns = rng.integers(0, most_groups, height, np.int32), rng.integers(-1, most_groups, batch, np.int32)
    rows, widths = rng.integers(0, 10, (batch, 5)), rng.choice(np.array([0, 1, 4, 4], np.uint8), (5, 256))
    run = _core.Run(kernel, 2, np.inf, None)

    windows = np.add.outer(np.arange(256), [(-w, w + 1) for w in range(4)]).clip(0, 255).astype(np.uint8)
    pairs = list(combinations(range(5), 2))
    sample = _core.Boxes(cells, np.stack([windows] * 5), widths, groups, np.array(pairs, np.int32))
    for _ in range(2):  # The second time uses what the first has kept.
        _, _, counts, expected = sample.rarest_pairs(_core.Centres(rows.astype(np.uint8), owns), 1, run)
    caps = rng.integers(0, 20, rows.shape, np.int16)
    stretches = rng.choice(np.array([0, 0, 0, 32, 64], np.uint8), rows.shape)
    neighbours = _core.Neighbours(np.ascontiguousarray(cells.T, np.int16), groups, np.full(5, 20, np.int16))
    distances = neighbours.distances(_core.Points(rows.astype(np.int16), caps, stretches, owns), height, run)

    for i, row in enumerate(rows):
        apart = abs(cells[:, groups != owns[i]].T - row)
        passing = [[apart[:, column] <= w for w in range(widths[column, row[column]])] for column in range(5)]
        boxes = [(a, b) for first, second in pairs for a in passing[first] for b in passing[second]]
        shortfalls = [a.sum() * b.sum() / max(len(a), 1) / ((a & b).sum() + 1) for a, b in boxes]
        assert max(1, expected[i] / (counts[i] + 1)) == pytest.approx(max([1, *shortfalls]))
        nearest = np.sort(np.linalg.norm(np.minimum(apart * (1 + stretches[i] / 32), caps[i]), axis=1))[:8]
        assert distances[i] == pytest.approx(
            np.average(nearest, weights=1 / np.arange(1, len(nearest) + 1)) if apart.size else 0
        )


def test_reasons_count_the_whole_reference_where_boxes_use_a_sample(monkeypatch):
    monkeypatch.setattr("unseen.scoring.neighbours._MOST_ROWS", 60)
    rng = np.random.default_rng(0)
    train, new = people(rng, 600), people(rng, 30)
    reasons = list(unseen.Reference(train).score(new).surprises.reasons(range(30)))
    for row, reason in zip(new, reasons, strict=True):
        check_reason(reason, row, train)
    assert np.median([each.count for each in reasons]) < 600 / 100


def test_reasons_read_as_sentences():
    train = people(np.random.default_rng(0), 1000, missing=0)
    low, high = min(each["age"] for each in train), max(each["age"] for each in train)
    faults = [{"age": 999}, {"sex": "x"}, {"dose": None}, {"sex": "female", "role": "husband"}]
    scores = unseen.Reference(train).score([train[0] | fault for fault in faults])
    assert (scores.p_value < 0.01).all()
    far, new, missing, pair = (str(record["reason"]) for record in scores.records())
    assert far == f"age is 999; the reference has {low} to {high}"
    assert new in (f"sex is x; the reference has only {each}" for each in ("male and female", "female and male"))
    assert missing == "dose is missing; the reference has no missing cell there"
    assert pair.startswith("sex = female and role = husband: no reference row, ")
    assert pair.endswith(" expected; the rows with role = husband have sex = male")


def test_only_an_unusual_row_has_a_reason_in_its_record():
    rng = np.random.default_rng(0)
    scores = unseen.Reference(people(rng, 300)).score(people(rng, 100))
    records = list(scores.records())
    assert list(records[0])[-4:] == ["rare_pair", "surprise", "reason", "broken"]
    assert [each["reason"] for each in records] == [
        scores.reason(row) if scores.p_value[row] <= 0.05 else None for row in range(100)
    ]
    assert (np.diff(scores.surprise[scores.ranking]) <= 0).all()
    assert (np.diff(scores.p_value[scores.ranking]) >= 0).all()


def test_a_p_value_is_the_share_of_left_out_rows_that_are_at_least_as_surprising():
    rng = np.random.default_rng(0)
    reference = unseen.Reference(people(rng, 120))
    own, new = reference.leave_one_out(), reference.score(people(rng, 30))
    # An audit counts the crowd too, so new rows are ranked among the same rows without it.
    left_out = reference.calibration().surprise(reference.calibration().evidence, reference.calibration().groups)
    assert new.p_value == pytest.approx([(1 + (left_out >= each).sum()) / 121 for each in new.surprise])
    assert own.p_value == pytest.approx([(own.surprise >= each).mean() for each in own.surprise])


def test_a_row_just_across_two_cuts_is_no_rare_pair():
    rng = np.random.default_rng(0)
    start = rng.uniform(0, 1000, 500)
    train = {"start": start, "end": start + rng.uniform(0, 1, 500)}
    scores = unseen.Reference(train, cuts={"start": [500], "end": [500]}).score(
        {"start": [499.9, 200], "end": [500.1, 800]}
    )
    assert scores.rare_pair(0).seen <= 2 < 100 < scores.rare_pair(0).expected
    assert scores.p_value[1] < 0.01 < 0.05 < scores.p_value[0]


def test_no_column_blinds_the_rest():
    rng = np.random.default_rng(0)

    def table(rows, start):
        return pd.DataFrame(people(rng, rows, missing=0)).assign(
            town=[f"town {each}" for each in rng.zipf(1.3, rows)],
            ticket=[f"T{each}" for each in rng.integers(0, 2000, rows)],
            day=pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, 300, rows), "D"),
        )

    reference, new = unseen.Reference(table(2000, "2020-01-01"), identifier=None), table(400, "2021-01-01")
    assert (reference.score(new).p_value <= 0.05).mean() < 0.08
    for fault in ({"sex": "female", "role": "husband"}, {"role": "uncle"}, {"age": 9999}):
        assert (reference.score(new.assign(**fault)).p_value <= 0.05).all()


@pytest.mark.parametrize(
    "draw", [lambda rng, shape: rng.lognormal(0, 2, shape), lambda rng, shape: rng.random(shape) < 0.03]
)
def test_p_values_hold_where_one_row_makes_much_of_a_columns_spread(draw):
    rng = np.random.default_rng(0)
    tables = (draw(rng, (300, 30)).astype(float) for _ in range(20))
    p_values = np.concatenate([unseen.Reference(each[:100]).surprises(each[100:], Limits()).p_value for each in tables])
    for level in (0.05, 0.2):
        assert (p_values <= level).mean() <= 1.2 * level


def visits(rng, sizes):
    """Patients with many visits lie further out, so that weighing by groups alone would not do."""
    centres = rng.normal(size=(len(sizes), 5)) * np.where(sizes > 10, 1.5, 1)[:, None]
    return centres.repeat(sizes, axis=0) + rng.normal(0, 0.1, (sizes.sum(), 5)), np.arange(len(sizes)).repeat(sizes)


@pytest.mark.parametrize(("count", "sizes"), [(100, [5]), (25, [30]), (80, [1, 1, 1, 20]), (4, [100])])
def test_p_values_hold_with_groups(count, sizes):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(20):
        (train, groups), (new, _) = (visits(rng, rng.choice(sizes, count)) for _ in range(2))
        p_values.append(unseen.Reference(train, groups=groups).surprises(new, Limits()).p_value)
    for level in (0.05, 0.2):
        assert (np.concatenate(p_values) <= level).mean() <= 1.3 * level


def test_groups_are_found_named_or_given_and_added_rows_join_theirs():
    cells, groups = visits(np.random.default_rng(0), np.full(60, 5))
    frame = pd.DataFrame(cells, columns=list("abcde"))
    found = unseen.Reference(frame.assign(patient_id=1000 + groups))
    named = unseen.Reference(frame.assign(who=groups / 2), groups="who")
    given = unseen.Reference(frame, groups=groups)
    assert len({tuple(each.leave_one_out().p_value) for each in (found, named, given)}) == 1
    assert (len(given.calibration()), named.coding.identifiers) == (60, ("who",))
    assert len(unseen.NoveltyDetector(groups="who").fit(frame.assign(who=groups / 2)).calibration_) == 60
    found.add(frame[:1].assign(patient_id=1000))
    given.add(frame[:1], groups=[0])
    assert found.index.groups[-1] == given.index.groups[-1] == 0
    with pytest.raises(unseen.InputError, match="added rows need one too"):
        given.add(frame[:1])
    saved = unseen.Reference.from_dict(found.to_dict())
    for key in (2000, 2001, 2000):
        saved.add(frame[:1].assign(patient_id=key))
    assert saved.index.groups.tolist() == [*found.index.groups, 60, 61, 60]


@pytest.mark.parametrize("keyed", [True, False])
def test_the_visits_of_one_unusual_patient_are_no_more_than_chance(keyed):
    cells, groups = visits(np.random.default_rng(0), np.full(100, 8))
    frame = pd.DataFrame(cells, columns=list("abcde")).assign(patient_id=1000 + groups)
    reference = unseen.Reference(frame)
    new = frame[:48] if keyed else frame[:48].drop(columns="patient_id")
    one, all_six = (reference.score(new.assign(a=new.a + 99 * (new.index < far))).verdict for far in (8, 48))
    assert (one.unusual, one.beyond_chance, all_six.beyond_chance) == (8, False, True)


def test_surprise_is_the_same_in_any_batch_kernel_and_thread_count(monkeypatch):
    rng = np.random.default_rng(0)
    train, new = pd.DataFrame(people(rng, 5000)), pd.DataFrame(people(rng, 40, spread=2))
    reference = unseen.Reference(train)
    expected = reference.score(new, n_jobs=1).to_frame()
    parts = [reference.score(new[row : row + 8]).to_frame() for row in range(0, 40, 8)]
    assert pd.concat(parts, ignore_index=True).equals(expected)
    monkeypatch.setattr("unseen.scoring.neighbours._BLOCK_CELLS", 7 * 700)
    assert reference.score(pd.concat([new] * 30)).surprise[-40:].tolist() == expected["surprise"].tolist()
    for kernel in _core.kernels():
        monkeypatch.setenv("UNSEEN_KERNEL", kernel)
        assert unseen.Reference(train).score(new, n_jobs=3).to_frame().equals(expected)
    assert pickle.loads(pickle.dumps(reference)).score(new).to_frame().equals(expected)


def test_a_sparse_table_gives_what_a_dense_one_does():
    rng = np.random.default_rng(0)
    table = np.where(rng.random((400, 12)) < 0.2, rng.normal(size=(400, 12)).round(2), 0)
    table[:, :3] = table[:, :3] != 0
    full, lean = (unseen.Reference(form(table[:300])) for form in (np.array, sparse.csr_array))
    assert all(len(each.cells) < 100 for each in lean.finder.contents.fine.values())
    assert lean.score(sparse.csr_array(table[300:])).to_frame().equals(full.score(table[300:]).to_frame())
    assert lean.leave_one_out().to_frame().equals(full.leave_one_out().to_frame())


@pytest.mark.parametrize(
    "cells",
    [
        [2**60 + 3 * each for each in range(100)],
        [(each - 50) * 3e306 for each in range(100)],
        [each * 1e-320 for each in range(100)],
        [np.inf, -np.inf, *range(98)],
        list(pd.date_range("2020-01-01", periods=100, freq="37min")),
        [f"{each // 5:02}:{each % 5:02}" for each in range(100)],
        [f"{2000 + each // 12}-{each % 12 + 1:02}" for each in range(100)],
    ],
)
def test_reasons_hold_on_any_kind_of_ordered_column(cells):
    train = {"x": cells * 2, "late": [row >= 50 for row in range(100)] * 2}
    new = {"x": cells, "late": [row < 50 for row in range(100)]}
    scores = unseen.Reference(train).score(new)
    assert (scores.p_value <= 0.05).mean() > 0.8
    for row in range(0, 100, 7):
        reason = scores.reason(row)
        assert all(each.holds(new)[row] for each in reason.conditions)
        assert np.all([each.holds(train) for each in reason.conditions], axis=0).sum() == reason.count


def test_adding_a_row_keeps_the_calibration_and_threads_lose_none():
    rows = np.random.default_rng(0).normal(size=(1200, 4))
    reference = unseen.Reference(rows[:1000])
    calibration = reference.calibration()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: reference.add(rows[row : row + 1]), range(1000, 1040)))
    assert (len(reference), reference.calibration()) == (1040, calibration)
    reference.add(rows[1040:])
    assert len(reference.calibration()) == 1200


def test_saved_data_has_the_calibration_and_no_measurements_but_the_ends(monkeypatch):
    cells = np.random.default_rng(0).normal(size=(300, 3))
    reference = unseen.Reference(cells)
    data = json.loads(json.dumps(reference.to_dict(), allow_nan=False))
    assert sum(repr(cell) in json.dumps(data) for cell in cells.ravel().tolist()) <= 4 * 3
    monkeypatch.delattr(EvidenceFinder, "_calibrate")
    assert (
        unseen.Reference.from_dict(data).score(cells + 1).p_value.tolist()
        == reference.score(cells + 1).p_value.tolist()
    )


def test_intervals_serve_as_levels_in_format_1():
    rng = np.random.default_rng(0)
    train, new = people(rng, 500), people(rng, 300)
    data = unseen.Reference(train).to_dict()
    old = unseen.Reference.from_dict({name: data[name] for name in ("coding", "extremes", "codes")})
    scores = old.score([*new, new[0] | {"age": 999}])
    assert scores.p_value[-1] < 0.01 < (scores.p_value <= 0.05).mean() < 0.08
    for row in range(20):
        check_reason(scores.reason(row), new[row], train)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data["levels"].pop(),
        lambda data: data["levels"][0]["cuts"].reverse(),
        lambda data: data["levels"][0].update(step=0),
        lambda data: data["levels"][0].update(cells=data["levels"][0]["positions"]),
        lambda data: data["calibration"].update(height=5),
        lambda data: data.update(groups=data["codes"]),
    ],
)
def test_damaged_levels_and_calibrations_are_refused(damage):
    data = unseen.Reference(np.random.default_rng(0).normal(size=(50, 2))).to_dict()
    damage(data)
    with pytest.raises(ValueError, match=r"not valid|wrong type|zip"):
        unseen.Reference.from_dict(data)


def test_a_row_that_the_clock_never_reached_is_not_called_unusual():
    rng = np.random.default_rng(0)
    reference, new = unseen.Reference(people(rng, 200)), people(rng, 50, spread=1)
    reference.calibration()
    late = reference.surprises(new, Limits(time_limit=0))
    assert not late.measured.any()
    assert (late.p_value >= reference.score(new).p_value).all()


def test_rows_just_beyond_a_range_do_not_hide_a_new_category():
    random = np.random.default_rng(0)
    measurements = {f"x{column}": random.normal(size=220) for column in range(20)}
    wards = ["a", "b"] * 100 + ["c"] * 20
    table = unseen.tables.as_table(measurements | {"ward": wards})
    scores = unseen.Reference(table.take(slice(200))).score(table.take(slice(200, None)))
    assert (scores.p_value <= 0.05).all()
    assert str(scores.reason(0)).startswith("ward is c")
