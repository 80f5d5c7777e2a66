import base64
import json
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import numpy as np
import pandas as pd
import pytest

from tests.changes.feeds import in_some, orders
from unseen import History, InputError, Reference
from unseen.changes.history import sketch, tally
from unseen.changes.history.tally import Tally
from unseen.changes.history.watch import Watch, Watched
from unseen.files.read import read_blocks
from unseen.tables import as_table


@pytest.fixture(scope="module")
def history():
    return History([orders(day) for day in range(10)])


@pytest.fixture
def path(history, tmp_path):
    copy(history).save(tmp_path / "orders.history")
    return tmp_path / "orders.history"


def test_a_loaded_history_judges_as_the_one_in_memory(history, path):
    batch = in_some(orders(10), "town", "Exeter").assign(weight=1.0)
    results = [each.check(batch, sensitivity=50) for each in (history, History.load(path))]
    assert len(results[0].findings) > 1
    assert results[0] == results[1]


def test_the_file_keeps_no_identifier_nor_anything_made_from_one(history, path, tmp_path):
    text = path.read_text()
    packed = b"".join(zlib.decompress(base64.b64decode(each)) for each in re.findall(r'"data": "([^"]*)"', text))
    keys = pd.concat(map(orders, range(10))).order_id
    assert "example.org" not in text
    assert not set(re.findall(r"\d+", text)) & set(map(str, keys))
    assert not any(np.float64(key).tobytes() in packed for key in keys)

    # With other keys, only one sum of all the rows differs.
    History([orders(day).assign(email=lambda t: t.email.to_numpy()[::-1]) for day in range(10)]).save(
        tmp_path / "other"
    )
    ours, theirs = (json.loads(each.read_text())["content"]["batches"] for each in (path, tmp_path / "other"))
    assert [each["hashes"] for each in ours] == [each["hashes"] for each in theirs]


def test_adding_a_batch_twice_changes_nothing(path):
    history = History.load(path)
    history.add(orders(10))
    history.save(path)
    once = path.read_bytes()
    history.add(orders(10).iloc[::-1, ::-1])
    history.save(path)
    assert path.read_bytes() == once


def test_jobs_that_add_at_once_lose_nothing(path):
    jobs = [History.load(path) for _ in range(4)]
    for day, job in enumerate(jobs, 10):
        job.add(orders(day))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: job.save(path), jobs))
    joined = History.load(path)
    assert len(joined) == 14
    assert {joined.check(orders(day)).findings[0].kind for day in range(10, 14)} == {"replay"}


def test_the_history_stops_growing():
    history = History([orders(day, 20)[["placed", "weight"]] for day in range(28)])
    history.add(orders(28, 20)[["placed", "weight"]])
    assert len(history) == 28


def test_a_changed_file_and_a_file_of_another_kind_are_refused(path, tmp_path):
    with pytest.raises(InputError, match="but a saved history"):
        Reference.load(path)
    path.write_text(path.read_text().replace('"rows": 160', '"rows": 161'))
    with pytest.raises(InputError, match="is damaged"):
        History.load(path)


def test_the_hash_of_a_row_is_fixed_since_files_hold_it():
    watch = Watch({"a": Watched("a", "category"), "b": Watched("b", "number", "number")})
    hashes = watch.row_hashes(as_table({"a": ["x", "a text of more than sixteen bytes"], "b": [1, 2.5]}))
    assert hashes["whole"].tolist() == [10390041127182360585, 13523606032805705271]


@pytest.mark.parametrize("rows", [7, 64, 333])
def test_a_tally_is_the_same_for_any_blocks_and_counts_as_pandas_does(history, tmp_path, monkeypatch, rows):
    monkeypatch.setattr(tally, "SAMPLED_ROWS", 90)
    monkeypatch.setattr(sketch, "MOST_HASHES", 700)
    table = in_some(pd.concat([orders(10, 500), orders(10, 500).head(100)], ignore_index=True), "price", np.nan, 10)
    table.to_csv(tmp_path / "new.csv", index=False)
    whole, merged = Tally(), Tally()
    whole.add(as_table(table), history.watch)
    for block in read_blocks(tmp_path / "new.csv", rows=rows):
        part = Tally(merged.end, merged.end)
        part.add(block, history.watch)
        merged.merge(part)
    assert merged.digests == whole.digests
    assert merged.sample().to_pandas().equals(whole.sample().to_pandas())
    assert 60 < len(merged.sample()) < 120
    assert merged.missing["price"] == table.price.isna().sum()
    assert merged.row_sketches["whole"].repeats == pytest.approx(table.duplicated().mean())


def test_a_full_sketch_is_the_smallest_hashes_with_their_counts(monkeypatch):
    monkeypatch.setattr(sketch, "MOST_HASHES", 10)
    hashes, found = np.random.default_rng(0).integers(60, size=400).astype(np.uint64), sketch.Sketch()
    for some in np.split(hashes, 40):
        found.add(some)
    assert dict(zip(found.hashes, found.counts, strict=True)) == {
        n: hashes.tolist().count(n) for n in sorted(set(hashes))[:10]
    }


def test_a_text_that_one_row_had_is_not_saved_and_is_still_known(tmp_path):
    days = [orders(day) for day in range(9)]
    days[7] = days[7].assign(town=days[7].email)
    days[8].loc[0, "town"] = "Exeter"
    History(days).save(path := tmp_path / "history")
    assert "example.org" not in path.read_text()
    assert "Exeter" not in path.read_text()
    history, tonight = History.load(path), orders(9)
    told = {town: history.check(in_some(tonight, "town", town, 2)).findings[0] for town in ("Exeter", "Ely")}
    is_new = {town: any("a new value" in str(each) for each in (found, *found.also)) for town, found in told.items()}
    assert is_new == {"Exeter": False, "Ely": True}
    history.add(in_some(tonight, "town", "Exeter", every=1000))
    history.save(path)
    assert path.read_text().count("Exeter") == 2


def test_a_declared_key_that_has_been_empty_so_far_is_not_saved(tmp_path):
    history = History([orders(day).assign(patient=None) for day in range(7)], identifier=["patient"])
    history.add(orders(7).assign(patient=[f"Quentin{row % 5}" for row in range(160)]))
    history.save(tmp_path / "history")
    assert "Quentin" not in (tmp_path / "history").read_text()
