import json
import re
from html import unescape

import duckdb
import pytest

import uplift_engine
from tests.report.conftest import ARM, customers
from tests.support.projects import uplift
from uplift_engine import UpliftError


def letters(text):
    return re.sub(r"[\s`\x1b]", "", text)


def without_scripts(shop):
    return re.sub(r"<script.*?</script>", "", (shop.folder / "report.html").read_text(), flags=re.DOTALL)


@pytest.fixture(scope="module")
def status(built):
    return {each["experiment"]: each for each in json.loads(uplift("status", built[0].folder, "--json"))["experiments"]}


def test_the_decisions_are_those_built_into_the_data(status):
    mail, harm = status["mail"], status["harm"]
    assert re.fullmatch(r"Target: give .* to the (39|40|41)% that the model picks\. A higher .*", mail["headline"])
    assert [answer["short"] for answer in mail["answers"][:2]] == ["For some units.", "Yes."]
    assert '"<b>new</b>" as "kind" more often' in mail["answers"][2]["detail"]
    picked = (customers().kind != "old").sum()
    assert mail["answers"][2]["short"] == f"{picked:,} of the 12,000 units in this test."
    assert harm["headline"].startswith("Do not roll out") and harm["recommended_policy"]["policy"] == "none"


def test_a_dose_gets_its_curves_and_the_least_that_is_enough(shop, status):
    assert status["calls"]["headline"] == "Give a dose of 2 to everyone. A higher outcome counts as better."
    charts = uplift_engine.charts(shop.folder, "calls")
    assert charts["dose_response"].data[1].y == pytest.approx([0, 1, 1, 1], abs=0.1)
    assert [trace.x for trace in charts["dose_units"].data] == [(1, 2, 3, 4)] * 5


def test_the_terminal_and_the_page_say_the_same(built, status):
    shop, printed = built
    page = letters(unescape(re.sub(r"<[^>]*>", "", without_scripts(shop))))
    for verdict in status.values():
        for words in [verdict["headline"], *(a["question"] + a["short"] + a["detail"] for a in verdict["answers"])]:
            assert letters(words) in page and letters(words) in letters(printed)
    assert "\x1b" not in printed


def test_the_page_names_its_views_and_no_unit(shop):
    assert not re.search(r"secret\d", (shop.folder / "report.html").read_text())
    _, mail, harm, *_ = without_scripts(shop).split("<article")
    assert mail.count("<figure") == len(re.findall(r"<cite>uplift_\w+</cite>", mail))
    assert re.findall("<h2>(.*)</h2>", harm) == [
        "How large is the effect?",
        "Can the data be trusted?",
        "For the analyst",
    ]


def test_a_file_of_the_users_is_not_replaced(shop, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(UpliftError, match="is not uplift's"):
        uplift("report", shop.folder, "--output", tmp_path / "mine.html")
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_a_notebook_gets_the_charts_while_it_holds_the_warehouse(shop):
    with duckdb.connect(shop.folder / "warehouse.duckdb") as connection:
        charts = uplift_engine.charts(shop.folder, "mail")
        curve = connection.sql("from uplift_gain_curve where model = 't' order by share").df()
    mail = without_scripts(shop).split("<article")[1]
    assert list(charts) == list(map(unescape, re.findall(r'data-chart="(.*?)">\n', mail)))
    assert charts[f"gain_curve:{ARM}"].data[1].y[50] == pytest.approx(curve.gain_per_unit[50] * 1000, rel=1e-5)


def test_an_evaluation_has_charts_too():
    result = uplift_engine.evaluate(customers(2000), "age", arm="arm", control="none", outcome="bought")
    bars = uplift_engine.charts(result)[f"buckets:{ARM}"].data[0]
    assert bars.y == pytest.approx(result.bucket_effects(10)["effect"].to_numpy() * 100, rel=1e-5)


def test_a_failed_check_hides_the_earlier_results(copied):
    copied.load(customers=customers().query("arm == 'none' or age > 30"))
    assert "Sample ratio" in copied.failure("--select", "+harm_frame")
    uplift("report", copied.folder)
    _, mail, harm, *_ = without_scripts(copied).split("<article")
    assert "No decision: a check failed." in harm and "Sample ratio mismatch" in harm
    assert "uplift_average_effects" not in harm and "uplift_average_effects" in mail
