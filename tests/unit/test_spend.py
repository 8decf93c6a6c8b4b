"""Prices at the edges of peak hours and holidays, and amounts as people type them."""

import math
import tomllib
from datetime import datetime

import pytest

from dsh_switchboard.config.settings import Settings
from dsh_switchboard.core.seams import Refusal
from dsh_switchboard.model.spend import written
from dsh_switchboard.model.turn import Request, Usage
from dsh_switchboard.spend.calendar import Calendar
from dsh_switchboard.spend.prices import PriceList
from dsh_switchboard.spend.wording import read_amount

MILLION_EACH = Usage(10**6, 10**6, 10**6)


def cost(beijing_time, model="deepseek-flash", config="", usage=MILLION_EACH):
    at = datetime.fromisoformat(f"{beijing_time}+08:00").timestamp()
    return PriceList(Settings.model_validate(tomllib.loads(config))).cost(Request("1", at, 1, model, usage))


@pytest.mark.parametrize(
    ("clock", "is_peak"),
    [
        *(("08:59:59.999", False), ("09:00:00", True), ("11:59:59.999", True), ("12:00:00", False)),
        *(("13:59:59.999", False), ("14:00:00", True), ("17:59:59.999", True), ("18:00:00", False)),
    ],
)
def test_peak_hours_double_the_price_up_to_their_end(clock, is_peak):
    priced = cost(f"2027-01-04 {clock}")
    assert priced.is_peak is is_peak and not priced.is_estimated
    assert (priced.money.cny, priced.money.usd) == pytest.approx((10.04, 1.506) if is_peak else (5.02, 0.753))


@pytest.mark.parametrize(
    "day",
    [
        *("2027-01-01", "2027-01-02", "2027-01-03", "2027-02-05", "2027-02-12", "2027-04-05", "2027-05-05"),
        *("2027-06-09", "2027-09-15", "2027-10-07", "2026-09-25", "2026-10-07"),
        "2026-10-10",  # a Saturday that is worked
    ],
)
def test_weekends_and_public_holidays_are_off_peak(day):
    assert not cost(f"{day} 10:00").is_peak


@pytest.mark.parametrize(
    "day",
    ["2026-12-31", "2027-02-04", "2027-02-15", "2027-04-06", "2027-06-10", "2027-09-16", "2027-10-08"],
)
def test_the_days_beside_a_holiday_are_not(day):
    assert cost(f"{day} 10:00").is_peak
    assert not cost(f"{day} 10:00", config=f"off_peak_days = {day}").is_peak


def test_each_kind_of_token_has_its_own_rate():
    kinds = (Usage(cached=10**6), Usage(uncached=10**6), Usage(output=10**6))
    rates = [cost("2027-01-02 10:00", "deepseek-v4-pro", usage=usage).money.cny for usage in kinds]
    assert rates == pytest.approx([0.15, 4.5, 13.5])


def test_a_price_holds_from_its_date():
    before, after = (cost(f"2026-09-10 {t}", "deepseek-v4-flash").money.cny for t in ("08:00", "12:00"))
    assert (before, after) == pytest.approx((6.05, 5.02))
    config = "[prices.rise]\nmodels = 'deepseek-flash'\nsince = 2027-03-01\ncny = [1, 2, 3]"
    before, after = (cost(f"2027-03-01 {t}", config=config).money for t in ("07:59:59", "10:00"))
    assert (before.cny, after.cny, after.usd) == pytest.approx((5.02, 6, 0.9))


def test_an_undated_price_replaces_the_built_in_one():
    assert cost("2027-01-04 10:00", config="[prices.deepseek-flash]\nusd = [0, 0, 0]").money.cny == 0


def test_an_unknown_model_is_estimated_as_flash():
    unknown, flash = cost("2027-01-04 10:00", "qwen3"), cost("2027-01-04 10:00")
    assert unknown.is_estimated and unknown.money == flash.money


def test_days_and_months_are_local():
    now = datetime.fromisoformat("2027-02-28 16:30+00:00").timestamp()
    assert Calendar("Asia/Shanghai", now).current("month").since == now - 1800
    assert Calendar("Europe/Moscow", now).current("month").day == "2027-02-01"


@pytest.mark.parametrize(
    ("typed", "amount"),
    [
        *(
            ("2.5", 2.5),
            ("2,5", 2.5),
            ("１０元", 10),
            ("￥ 3", 3),
            ("$1.5", 10),
            ("1,000", 1000),
            ("0,125", 0.125),
        ),
        *(("0", 0), ("OFF", math.inf), ("default", None)),
    ],
)
def test_an_amount_as_people_type_it(typed, amount):
    assert read_amount(typed, "CNY") == pytest.approx(amount)


@pytest.mark.parametrize("typed", ["", "-1", "nan", "inf", "1e9", "9" * 400, "two", "1.2.3"])
def test_what_is_no_amount_is_refused(typed):
    with pytest.raises(Refusal):
        read_amount(typed, "CNY")


def test_a_small_cost_does_not_read_as_nothing():
    amounts = (0, 0.00004, 0.0123, 0.5, 1234.5)
    assert [written(each, "USD") for each in amounts] == [
        "$0.00",
        "<$0.0001",
        "$0.0123",
        "$0.50",
        "$1,234.50",
    ]
