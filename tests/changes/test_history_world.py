"""What the world does to a feed passes. Each test also plants the fault that looks most like it, which fails."""

import numpy as np
import pandas as pd
import pytest

from tests.changes.feeds import START
from unseen import History

DAYS = 14


def kinds(history, table):
    return [each.kind for each in history.check(table).findings]


def feed(day):
    return History([day(np.random.default_rng(number)) for number in range(DAYS)]), np.random.default_rng(DAYS)


def test_a_tie_may_turn_but_not_vanish():
    def day(random, slope=1):
        wind = random.normal(size=300)
        return pd.DataFrame({"wind": 20 + wind, "dust": 50 + slope * wind + random.normal(0, 0.3, 300)})

    history, random = feed(day)
    table = day(random, slope=-1)
    assert kinds(history, table) == []
    assert kinds(history, table.assign(dust=random.permutation(table.dust))) == ["tie"]


def test_a_tie_holds_when_a_common_number_changes_its_rank():
    def day(random, cash=70):
        is_card = random.permutation(300) >= cash
        tip = np.where(is_card, random.lognormal(1, 0.3, 300), 0)
        return pd.DataFrame({"payment": is_card * 2.5, "tip": tip, "miles": random.lognormal(1, 0.5, 300)})

    history, random = feed(day)
    table = day(random, cash=80)
    assert kinds(history, table) == []
    assert kinds(history, table.assign(payment=random.permutation(table.payment))) == ["tie"]


def test_new_values_are_usual_where_values_come_and_go():
    def day(number, first):
        random = np.random.default_rng(number)
        teams = [f"team {first + each}" for each in random.integers(40, size=400)]
        return pd.DataFrame({"team": teams, "crowd": random.normal(900, 50, 400)})

    history = History([day(number, 100 + 6 * (number // 10)) for number in range(28)])
    assert kinds(history, day(28, 116)) == []
    assert kinds(history, day(28, 200)) == ["values"]


def test_a_value_may_fade_out_but_not_drop_out():
    def day(number, by_post):
        channel = ["post"] * by_post + ["web", "phone"] * 500
        return pd.DataFrame({"channel": channel[:1000], "size": np.random.default_rng(number).normal(50, 5, 1000)})

    steady = [day(number, 30) for number in range(DAYS)]
    assert kinds(History([*steady, day(20, 8)]), day(21, 0)) == []
    assert kinds(History(steady), day(21, 0)) == ["values"]


def test_what_is_mostly_zero_may_fill_a_batch():
    def day(random, wet=0.3):
        rain = random.uniform(1, 9, 200).round(1) * (random.random(200) < wet)
        return pd.DataFrame({"rain": rain, "warmth": random.normal(15, 3, 200)})

    history, random = feed(lambda random: day(random, random.choice([0.1, 0.2, 0.35])))
    table = day(random, 0.85)
    assert kinds(history, table) == []
    assert kinds(history, table.assign(rain=table.rain * 100)) == ["level"]


def test_one_late_invoice_is_no_time_zone():
    def day(number, large=13.2, hours=0):
        random = np.random.default_rng(number)
        seconds = (np.append(random.normal(13, 1.5, 28).repeat(10), [large] * 120) + hours) * 3600
        times = START + pd.Timedelta(days=number) + pd.to_timedelta(seconds.astype(int), "s")
        return pd.DataFrame({"sold": times, "price": random.normal(50, 5, 400)})

    history = History([day(number) for number in range(DAYS)])
    assert kinds(history, day(DAYS, large=16.2)) == []
    assert kinds(history, day(DAYS, hours=5)) == ["time"]


def test_one_row_shows_neither_a_lost_value_nor_a_wrong_sign():
    def day(number, sky, warmth):
        return pd.DataFrame({"on": [START + pd.Timedelta(days=number)], "sky": sky, "warmth": warmth})

    warmths = np.random.default_rng(0).uniform(1, 9, 28).round(1)
    history = History([day(number, "fog" if number == 5 else "sun", each) for number, each in enumerate(warmths)])
    assert kinds(history, day(28, "fog", -0.6)) == []
    assert kinds(history, day(28, "sun", 480.1)) == ["level"]


def test_a_level_may_drift_through_zero_but_not_flip():
    def day(random, middle=None):
        middle = random.uniform(6, 16) if middle is None else middle
        return pd.DataFrame({"warmth": (middle + random.uniform(-4, 4, 300)).round(1), "wind": random.random(300)})

    history, random = feed(day)
    assert kinds(history, day(random, 1)) == []
    assert kinds(history, day(random, -6)) == ["sign"]


def test_a_value_of_one_row_in_a_thousand_may_miss_a_day():
    def day(random):
        routes = ["Oslo", "Rome", "Riga"] * 320 + ["Bern"] * 20 + ["Nuuk"]
        return pd.DataFrame({"route": routes, "delay": random.normal(50, 5, len(routes))})

    history, random = feed(day)
    table = day(random)
    assert kinds(history, table[table.route != "Nuuk"]) == []
    assert kinds(history, table[table.route != "Bern"]) == ["values"]


def test_a_column_that_is_seldom_filled_may_stay_empty():
    def day(random):
        wind = random.normal(20, 3, 100)
        return pd.DataFrame(
            {"wind": wind, "gust": np.where(random.random(100) < random.uniform(0.05, 0.4), 40, np.nan)}
        )

    history, random = feed(day)
    assert kinds(history, day(random).assign(gust=np.nan)) == []
    assert kinds(history, day(random).assign(wind=np.nan)) == ["missing"]


def test_a_few_rows_beyond_the_night_make_no_longer_day():
    def day(number, early):
        random = np.random.default_rng(number)
        hours = np.append(random.uniform(0, 1, early), random.uniform(14, 24, 1000 - early))
        times = START + pd.Timedelta(days=number) + pd.to_timedelta((hours * 3600).astype(int), "s")
        return pd.DataFrame({"left": times, "delay": random.normal(50, 5, 1000)})

    history = History([day(number, 90) for number in range(DAYS)])
    assert kinds(history, day(DAYS, 110)) == []
    assert kinds(history, day(DAYS, 600)) == ["time"]


def test_summer_time_becomes_usual_without_being_accepted():
    def day(number, hours):
        random = np.random.default_rng(number)
        seconds = random.integers((8 + hours) * 3600, (18 + hours) * 3600, 2000)
        times = START + pd.Timedelta(days=number) + pd.to_timedelta(seconds, "s")
        return pd.DataFrame({"left": times, "delay": random.normal(50, 5, 2000)})

    history = History([day(number, 0) for number in range(DAYS)])
    results = history.replay([day(DAYS + number, -1) for number in range(4)], accept=False)
    assert [each.passed for each in results] == [False, False, True, True]


def test_copies_that_crowd_one_hour_are_still_copies():
    def day(number):
        times = START + pd.Timedelta(days=number) + pd.to_timedelta(np.arange(24).repeat(3), "h")
        return pd.DataFrame({"at": times, "warmth": np.random.default_rng(number).normal(15, 3, 72)})

    history, table = History(list(map(day, range(DAYS)))), day(DAYS)
    assert kinds(history, pd.concat([table, *[table.head(3)] * 5]))[0] == "copies"


@pytest.mark.parametrize(("days", "incident"), [(7, 2), (8, 7), (14, 2), (28, 2)])
def test_an_incident_and_a_stray_cell_do_not_excuse_new_values(days, incident):
    def day(number, value="a", rows=0):
        random = np.random.default_rng(number)
        table = pd.DataFrame({"shop": random.choice(list("abcd"), 100), "price": random.lognormal(3, 1, 100)})
        return table.assign(shop=table.shop.mask(table.index < rows, value))

    faults = {incident: ("x", 33), 5: ("y", 1)}
    history = History([day(number, *faults.get(number, ())) for number in range(days)])
    assert kinds(history, day(28)) == []
    assert kinds(history, day(28, "e", 25)) == ["values"]
