import datetime
import math
import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import unseen
from unseen import InputError, Reference, _core, drift
from unseen.changes import combinations as scanning
from unseen.changes.broken import Breaks
from unseen.changes.columns import scan_columns
from unseen.changes.permutations import Design, PermutationTest
from unseen.changes.pooling import pool_tables
from unseen.coding import ColumnOptions
from unseen.limits import Limits
from unseen.tables import as_table


def people(rows, seed):
    random = np.random.default_rng(seed)
    height, sex = random.normal(170, 10, rows).round(1), random.choice(["f", "m"], rows)
    weight = (height - 100 + random.normal(0, 3, rows)).round(1)
    return pd.DataFrame(
        {
            "height": height,
            "weight": weight,
            "waist": (weight + random.normal(10, 3, rows)).round(),
            "sex": sex,
            "pregnant": np.where((sex == "f") & (random.random(rows) < 0.4), "yes", "no"),
            "ward": random.choice(["a", "b", "c", None], rows),
        }
    )


def shuffled(frame, name, share):
    rows = int(share * len(frame))
    return frame.assign(**{name: np.concatenate([frame[name][:rows][::-1], frame[name][rows:]])})


def passes(cell, condition):
    if condition.missing or pd.isna(cell):
        return condition.missing and pd.isna(cell)
    if condition.equals is not None:
        return cell == condition.equals
    if condition.differs is not None:
        return cell != condition.differs
    if isinstance(cell, str):
        return False
    is_above = condition.above is None or cell > condition.above
    return is_above and (condition.at_most is None or cell <= condition.at_most)


def check_counts(result, reference, new):
    for change in result.changes:
        for table, count in ((reference, change.reference_count), (new, change.new_count)):
            if isinstance(change.conditions[0], Breaks):
                assert change.conditions[0].formula == "waist >= weight"
                assert (table.waist < table.weight).sum() == count
                continue
            cells = zip(*(table[each.column].tolist() for each in change.conditions), strict=True)
            assert sum(all(map(passes, row, change.conditions)) for row in cells) == count, change
            assert np.all([each.holds(table) for each in change.conditions], axis=0).sum() == count


def pool_of(reference, new, groups=None):
    return pool_tables(as_table(reference), as_table(new), ColumnOptions(), groups)


def likelihood_ratio(inside, is_new):
    table = [[np.sum((inside == i) & (is_new == j)) for j in (0, 1)] for i in (0, 1)]
    if inside.all() or not inside.any():
        return 0
    return stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic / 2


def test_a_bad_join_is_found_and_its_column_named():
    reference, new = people(800, 0), shuffled(people(800, 1), "weight", 0.15)
    result = drift(reference, new)
    assert (result.p_value, result.suspect, result.moved) == (1 / 128, "weight", ())
    assert "weight" in result.changes[0].text
    assert 0.02 < result.suspect_size < 0.15
    check_counts(result, reference, new)


@pytest.mark.parametrize("rows", [200, 500, 2000])
@pytest.mark.parametrize("name", ["height", "weight", "waist"])
def test_a_column_that_is_shuffled_throughout_is_the_suspect(name, rows):
    assert drift(people(500, 0), shuffled(people(rows, 3), name, 1)).suspect == name


def test_a_relation_that_is_new_has_no_suspect():
    result = drift(shuffled(people(500, 0), "weight", 1), people(500, 2))
    assert (result.changed, result.suspect) == (True, None)


def test_a_column_that_moved_hides_no_broken_relation_and_is_named_once():
    reference, new = people(800, 0), shuffled(people(800, 1), "weight", 0.2).assign(ward=None)
    result = drift(reference, new)
    assert (result.moved, result.suspect) == (("ward",), "weight")
    assert [change.text for change in result.changes if "ward" in change.text] == ["ward is missing"]


def test_a_shift_is_blamed_on_its_column_alone():
    new = people(800, 1)
    result = drift(people(800, 0), new.assign(weight=new.weight + 15))
    assert (result.moved, result.suspect) == (("weight",), None)
    assert all(len(change.conditions) == 1 for change in result.changes)


def test_a_change_that_only_three_columns_show():
    random = np.random.default_rng(0)
    reference, new = (pd.DataFrame(random.integers(2, size=(400, 4)), columns=list("abcd")) for _ in "12")
    new.loc[:20, "b"] = 1  # A slight change of one column must not hide it.
    reference["c"] = reference.a ^ reference.b
    result = drift(reference, new)
    [change] = [change for change in result.changes if len(change.conditions) > 1]
    assert ([each.column for each in change.conditions], change.kind) == (["a", "b", "c"], "new")
    check_counts(result, reference, new)


def test_a_tight_cluster_in_many_columns():
    random = np.random.default_rng(0)
    reference, new = (pd.DataFrame(random.normal(size=(1000, 12))).add_prefix("x") for _ in "12")
    new.iloc[:25] = random.normal(0, 0.5, 12) + random.normal(0, 0.15, (25, 12))
    result = drift(reference, new)
    cluster = result.changes[0]
    assert cluster.is_example
    assert np.all([each.holds(new[:25]) for each in cluster.conditions], axis=0).sum() >= 12
    check_counts(result, reference, new)


CELLS = [
    st.sampled_from(["a", "b", "c", "d", None]),
    st.integers(0, 3),
    st.integers(2**60, 2**60 + 80),
    st.floats(-1e6, 1e6) | st.sampled_from([math.nan, math.inf, -math.inf, 0.0]),
    st.booleans(),
    st.dates(datetime.date(2000, 1, 1), datetime.date(2040, 1, 1)),
]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3), st.sampled_from([10, 63, 64, 65, 200]), st.data())
def test_every_count_holds_on_the_raw_tables(kinds, rows, data):
    random = np.random.default_rng(rows)

    def table(size):
        values = (data.draw(st.lists(kind, min_size=1, max_size=40)) for kind in kinds)
        return pd.DataFrame(
            {f"c{i}": [each[j] for j in random.integers(len(each), size=size)] for i, each in enumerate(values)}
        )

    reference, new = table(130), table(rows)
    for first in (reference, Reference(reference, identifier=None)):
        result = drift(first, new, **({"identifier": None} if first is reference else {}))
        for change in result.changes:
            counts = [
                np.all([each.holds(side) for each in change.conditions], axis=0).sum() for side in (reference, new)
            ]
            assert counts == [change.reference_count, change.new_count], change
        assert not result.changes or result.changed


def test_each_column_has_its_greatest_strength_under_every_split():
    pool = pool_of(people(70, 0), people(50, 1))
    random = np.random.default_rng(0)
    design = Design.of(pool, random)
    rounds = design.splits(0.05, random)
    splits = np.unpackbits(rounds[0], axis=1, count=120)
    assert (splits.sum(axis=1) == 50).all()
    for test in scan_columns(pool.columns, design, rounds, Limits()):
        cells = test.column.cells
        spans = [(cells >= first) & (cells < last) for first, last in zip(test.firsts, test.lasts, strict=True)]
        assert test.strengths == pytest.approx([likelihood_ratio(span, splits[0]) for span in spans], abs=1e-9)
        for split in (1, 127):
            best = max(likelihood_ratio(span, splits[split]) for span in spans) - test.handicap
            assert test.greatest[split] >= best - 1e-9
            if test.column.name in ("sex", "pregnant"):
                assert test.greatest[split] == pytest.approx(max(best, 0))


def test_pairs_and_load_scores_match_their_definitions():
    names = ["sex", "pregnant", "ward"]
    pool = pool_of(people(150, 0)[names], shuffled(people(100, 1), "sex", 0.4)[names])
    random = np.random.default_rng(0)
    design = Design.of(pool, random)
    rounds = design.splits(0.05, random)
    splits = np.unpackbits(rounds[0], axis=1, count=250)
    scan = scanning.scan_combinations(
        list(map(scanning.BoxSpans.of, pool.columns)), design, rounds, 0, Limits(), random
    )
    pairs = [(a.holds(i), b.holds(j)) for (a, i), (b, j) in combinations(scan.spans, 2) if a is not b]
    boxes = [a & b for a, b in pairs if 4 <= (a & b).sum() < min(a.sum(), b.sum())]
    for split in (0, 77):
        greatest = max(scan.greatest["pairs"][split], scan.greatest["wide pairs"][split])
        assert greatest == pytest.approx(max(likelihood_ratio(box, splits[split]) for box in boxes))
    correlation = np.corrcoef(np.maximum(scan.loads[0], 4), splits[0])[0, 1]
    assert scan.load_scores[0] == pytest.approx(correlation * math.sqrt(250))


def test_what_is_counted_does_not_depend_on_which_table_a_row_is_in():
    rows = people(600, 0).sort_values("height")

    def scanned(first):
        pool, random = pool_of(rows[:first], rows[first:]), np.random.default_rng(0)
        design = Design.of(pool, random)
        columns = list(map(scanning.BoxSpans.of, pool.columns))
        scan = scanning.scan_combinations(columns, design, design.splits(0.05, random), 0, Limits(), random)
        return [column.condition(span) for column, span in scan.spans], scan.loads.tolist()

    assert scanned(100) == scanned(450)


@pytest.mark.parametrize("level", [0.05, 0.2])
def test_at_most_the_level_of_the_splits_would_be_significant(level):
    random = np.random.default_rng(0)
    greatest = {"a": random.gumbel(size=128), "b": random.integers(3, size=128).astype(float), "c": np.zeros(128)}
    tests = [PermutationTest({name: np.roll(each, -i) for name, each in greatest.items()}, level) for i in range(128)]
    found = [any(test.is_significant(name, each[i]) for name, each in greatest.items()) for i, test in enumerate(tests)]
    assert found == [test.p_value <= level for test in tests]
    assert 0 < sum(found) <= level * 128


def visits(patients, random, first=0):
    sizes = random.geometric(0.2, patients)
    own = pd.DataFrame({"patient": np.arange(patients) + first, "a": random.normal(size=patients) + sizes / 5})
    return own.loc[own.index.repeat(sizes)].reset_index(drop=True)


@pytest.mark.parametrize("design", ["apart", "on both sides", "unlike sizes"])
def test_groups_raise_no_false_alarms(design):
    alarms, careless = 0, 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        reference, new = visits(60, random), visits(40, random, 100)
        if design == "on both sides":
            is_new = random.random(len(reference)) < 0.3
            reference, new = reference[~is_new], reference[is_new]
        elif design == "unlike sizes":
            reference = pd.DataFrame({"patient": np.arange(200), "a": random.normal(size=200)})
            new = pd.DataFrame({"patient": np.arange(200, 220).repeat(12), "a": random.normal(size=20).repeat(12)})
        alarms += drift(reference, new, groups="patient", seed=seed).changed
        careless += seed < 5 and drift(reference[["a"]], new[["a"]]).changed
    assert alarms <= 5
    assert careless >= (0 if design == "on both sides" else 4)


@pytest.mark.parametrize("first", [0, 1000])
def test_a_change_is_found_with_groups(first):
    reference, new = visits(150, np.random.default_rng(0)), visits(150, np.random.default_rng(1), first)
    new["a"] += 2
    assert drift(reference, new, groups="patient").moved == ("a",)
    assert drift(reference[["a"]], new[["a"]], groups=(reference.patient, new.patient)).moved == ("a",)
    assert drift(Reference.from_dict(Reference(reference, groups="patient").to_dict()), new).moved == ("a",)


def test_a_repeating_identifier_gives_the_groups():
    reference, new = (visits(60, np.random.default_rng(seed), 100 * seed) for seed in (1, 2))
    reference, new = (
        side.assign(patient="P" + side.patient.astype(str)).rename(columns={"patient": "patient_id"})
        for side in (reference, new)
    )
    result = drift(reference, new)
    assert result.p_value == drift(reference, new, groups="patient_id").p_value > 0.05
    assert any("group" in note for note in result.notes)


def test_later_dates_identifiers_and_free_text_are_no_drift():
    def table(seed, start):
        days = pd.Timestamp(start) + pd.to_timedelta(np.arange(300), "D")
        text = [f"seen on visit {seed}-{row}, and sent home" for row in range(300)]
        return people(300, seed).assign(day=days, id=np.arange(300) + 300 * seed, remark=text)

    reference, new = table(0, "2020-01-01"), table(2, "2020-08-01")
    for first in (reference, Reference(reference)):
        assert not drift(first, new).changed
        assert drift(first, table(2, "2018-01-01")).moved == ("day",)
    assert drift(reference, new, kinds={"day": "date"}).moved == ("day",)
    for odd in (pd.Timestamp("1970-01-01"), pd.Timestamp("2099-12-31"), pd.NaT):
        changes = drift(reference, new.assign(day=new.day.mask(new.index < 40, odd))).changes
        assert [(change.reference_count <= 4, change.new_count) for change in changes] == [(True, 40)]


def test_the_label_is_left_out_unless_asked_for():
    reference, new = people(200, 0).assign(sick=[0, 1] * 100), people(200, 2).assign(sick=1)
    assert not drift(reference, new, label="sick").changed
    assert not drift(reference, new.drop(columns="sick"), label="sick").changed
    assert drift(reference, new, label="sick", with_label=True).moved == ("sick",)


@pytest.mark.parametrize(("name", "value"), [("height", -999), ("height", 170.05), ("ward", "z"), ("waist", "n/k")])
def test_a_rare_stark_change_survives_sampling(monkeypatch, name, value):
    monkeypatch.setattr(scanning, "_MOST_ROWS", 500)
    reference, new = (people(rows, rows)[[name, "sex"]] for rows in (30_000, 3_000))
    if name == "height":
        reference[name], new[name] = (
            side[name] + np.random.default_rng(0).random(len(side)) for side in (reference, new)
        )
    new[name] = (
        new[name].mask(new.index % 300 == 299, value)
        if value != "n/k"
        else [value if row % 300 == 299 else cell for row, cell in enumerate(new[name])]
    )
    result = drift(reference, new)
    assert [(change.text, change.reference_count, change.new_count) for change in result.changes] == [
        (f"{name} = {value}", 0, 10)
    ]
    assert "sample of 500 rows" in result.caveats[0]


def test_a_small_table_is_not_lost_in_the_sample_and_counts_are_of_all_rows(monkeypatch):
    monkeypatch.setattr(scanning, "_MOST_ROWS", 1000)
    reference, new = people(20_000, 0), shuffled(people(150, 1), "weight", 0.4)
    result = drift(reference, new)
    assert (result.suspect, result.is_complete) == ("weight", True)
    check_counts(result, reference, new)


def test_the_gate_takes_a_level_and_a_least_size():
    reference, new = people(2000, 0), people(2000, 2)
    new.loc[:39, "ward"] = "z"
    assert drift(reference, new, min_size=0.02).gate_failure()
    assert drift(reference, new, level=0.005).p_value < 0.005
    small = drift(reference, new, min_size=0.1)
    assert (small.gate_failure(), small.changes, small.p_value) == (None, (), 1 / 128)
    assert "no change found reaches 10%" in str(small)


def test_many_small_changes_of_a_column_add_up_to_fail_the_gate():
    reference, new = ({"town": [f"town {first + row % 200}" for row in range(4000)]} for first in (0, 100))
    result = drift(reference, new, min_size=0.3)
    assert result.gate_failure()
    assert [(change.size, change.is_example) for change in result.changes] == [(0.5, False)]
    assert not drift(reference, new, min_size=0.6).changed


@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"budget": 0}, {"budget": 100_000}])
def test_a_scan_that_is_cut_short_never_passes(limit):
    result = drift(people(300, 0), people(300, 2), **limit)
    assert not result.changed
    assert "cut short" in result.gate_failure()
    assert result.caveats
    assert drift(people(300, 0), people(300, 2).assign(sex="f"), **limit).moved == ("sex",)


def test_a_budget_leaves_out_triples_and_says_so():
    random = np.random.default_rng(0)
    reference, new = (pd.DataFrame(random.integers(2, size=(200, 30))) for _ in "12")
    seen = []
    result = drift(reference, new, budget=8_000_000, progress=lambda *done: seen.append(done))
    assert result.is_complete
    assert "of the 4,060 triples" in result.caveats[0]
    assert seen[-1][0] == seen[-1][1]


def test_progress_may_stop_the_work():
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        drift(people(100, 0), people(100, 1), progress=stop)


def test_results_are_the_same_on_any_kernel_and_thread_count(monkeypatch):
    reference, new = people(700, 0), shuffled(people(500, 1), "weight", 0.2)
    expected = drift(reference, new, n_jobs=1)
    for kernel in _core.kernels():
        monkeypatch.setenv("UNSEEN_KERNEL", kernel)
        assert drift(reference, new, n_jobs=3) == expected
    assert pickle.loads(pickle.dumps(expected)) == expected


def test_a_saved_reference_serves_for_the_table(tmp_path):
    reference, new = people(800, 0), shuffled(people(800, 1), "weight", 0.2).assign(ward="z")
    Reference(reference).save(tmp_path / "saved.unseen")
    result = drift(Reference.load(tmp_path / "saved.unseen"), new)
    assert (result.moved, result.suspect) == (("ward",), "weight")
    check_counts(result, reference, new)
    with pytest.raises(InputError, match="settled its columns, so `ignore`"):
        drift(Reference(reference), new, ignore="ward")


def test_arrays_and_sparse_matrices():
    bits = np.random.default_rng(0).random((400, 5)) < 0.2
    bits[200:, 2] = True
    dense = drift(bits[:200].astype(int), bits[200:].astype(int))
    assert dense.moved == ("x3",)
    assert drift(sparse.csr_array(bits[:200].astype(int)), sparse.csr_array(bits[200:].astype(int))) == dense


@pytest.mark.parametrize(
    ("new", "options", "message"),
    [
        (people(9, 1), {}, "too few rows to test for drift: 9"),
        (people(50, 1).add_prefix("new "), {}, "shares no name"),
        (people(50, 1).drop(columns="ward"), {}, "ward"),
        (people(50, 1).assign(height="tall"), {}, "column 'height'.*not a number"),
        (people(50, 1), {"groups": ([1] * 50, [2] * 50)}, "too few groups"),
        (people(50, 1), {"groups": [1] * 50}, "pair of arrays"),
        (people(50, 1), {"level": 1e-6}, "`level` must be at least"),
        (people(50, 1), {"min_size": 5}, "`min_size` must be a share"),
    ],
)
def test_what_cannot_be_tested_gets_a_message(new, options, message):
    with pytest.raises(InputError, match=message):
        drift(people(50, 0), new, **options)


def test_the_result_as_a_frame_and_in_a_notebook():
    result = unseen.drift({"<b>": ["a", "b"] * 20}, {"<b>": ["a"] * 40})
    record, _ = result.to_frame().to_dict("records")
    assert (record["change"], record["conditions"], record["size"]) == ("gone", "<b> = b", 0.5)
    assert "&lt;b&gt; = b" in result._repr_html_()
    assert unseen.drift(people(50, 0), people(50, 0)).to_frame().shape == (6, len(record))


def test_a_value_that_gave_way_to_missing_cells_is_not_listed_again():
    old = {"slope": [1] * 142 + [2] * 140 + [3] * 21}
    new = {"slope": [1] * 12 + [2] * 91 + [3] + [None] * 190}
    assert [str(change.conditions[0]) for change in drift(old, new).changes] == ["slope is missing"]


def test_a_message_says_which_frame_it_means():
    with pytest.raises(InputError, match="the new table has too few rows"):
        drift(people(50, 0), people(3, 1))
