"""The page as a manager meets it, in Chromium."""

import os
import re
import shutil

import pytest

from tests.report.conftest import customers

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SLIDER = "#capped [data-chart='spend_curve']"
CLIPPED_TITLES = """() => [...document.querySelectorAll(".xtitle, .ytitle")].filter((title) => {
    const [text, box] = [title, title.closest(".plot")].map((each) => each.getBoundingClientRect());
    return text.left < box.left - 1 || text.right > box.right + 1
        || text.top < box.top - 1 || text.bottom > box.bottom + 1;
}).map((title) => title.textContent)"""


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") or os.environ.get("CI")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(scope="module")
def opened(built, browser):
    """On a phone, with what went wrong and what was fetched."""
    page, faults, requests = browser.new_page(viewport={"width": 360, "height": 800}), [], []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((built[0].folder / "report.html").as_uri())
    page.wait_for_selector("body.drawn")
    yield page, list(requests)
    assert faults == []


@pytest.fixture
def page(opened):
    return opened[0]


def first_screen(page, experiment):
    return " ".join(page.locator(f"#{experiment} > :not(section)").all_inner_texts())


def answer(page, experiment, question):
    return page.locator(f"#{experiment} dl div", has_text=question).inner_text()


def table(page, experiment, title):
    return page.locator(f"#{experiment} figure:has(table)").filter(has=page.locator("h3", has_text=title))


def layout(page, experiment, chart, part):
    return page.locator(f"#{experiment} [data-chart^='{chart}'] .plot").evaluate(f"plot => plot.{part}")


def amounts(text):
    return [float(each.replace(",", "").replace("$", "")) for each in re.findall(r"[+-]\$?[\d,]*\.?\d+", text)]


def test_the_page_draws_offline_and_runs_nothing_of_the_data(opened):
    page, requests = opened
    assert page.locator(".plot:has(.main-svg)").count() == page.locator(".plot").count() >= 9
    assert page.locator("article img, article a, article i").count() == 0
    assert "<b>new</b>" in page.locator("[data-chart^='segments'] .ytick").all_text_contents()
    assert len(requests) == 1 and requests[0].endswith("/report.html")


def test_nothing_is_clipped_on_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".xtitle").count() > 9 and page.evaluate(CLIPPED_TITLES) == []


def test_the_first_screen_has_the_readers_words_and_no_command(page):
    said = first_screen(page, "capped")
    for words in ("Spring <i>renewals</i> · capped", 'one "renewed" is worth $10', "$0.5 per subscriber", "of $1,234"):
        assert words in said
    assert not re.search(r"\bunits?\b|uplift[ _]", said)
    assert "uplift freeze --name v1" in page.locator("#mail section").last.inner_text()


def test_the_simple_rule_is_told_where_it_earns_as_much(page):
    rule = answer(page, "mail", "Which simple rule")
    either = r'"<b>new</b>", give ".*"; otherwise, do not treat|"old", do not treat; otherwise, give ".*"'
    assert re.search(rf'If "kind" is ({either})\.', rule)
    assert "simple rule" not in first_screen(page, "harm")


def test_a_large_loss_of_units_stands_above_the_answers(page):
    [warning] = page.get_by_role("alert").all()
    assert "40% of the 12,000 subscribers are left out" in warning.inner_text()
    assert warning.bounding_box()["y"] < page.locator("#capped dl").bounding_box()["y"]


def test_a_budget_that_rules_out_treating_everyone_is_named(page):
    said = answer(page, "capped", "Does targeting beat picking at random?")
    assert "Yes." in said and re.search(r"to everyone would give .*ruled out by the budget of \$1,234", said)
    [everyone] = table(page, "capped", "Policies").locator("tr", has_text="to everyone").all_inner_texts()
    assert "ruled out by the budget of $1,234" in everyone


@pytest.mark.parametrize("experiment", ["mail", "capped", "calls"])
def test_stars_and_tables_have_the_verdicts_amounts(page, shop, experiment):
    verdict = shop.query("from uplift_verdict where experiment = ?", experiment).iloc[0]
    starred = table(page, experiment, "Policies").locator("tr", has_text="★").locator("td").all_inner_texts()
    profit, *ends = amounts(starred[2])
    assert ends == amounts(answer(page, experiment, "How sure"))
    assert f"{profit:,.0f} in profit" in answer(page, experiment, "What does that earn")
    assert layout(page, experiment, "policies", "layout.yaxis.ticktext[0]").startswith("★")
    assert layout(page, experiment, "policies", "data[0].x[0]") == pytest.approx(verdict.profit, rel=1e-5)
    star = layout(page, experiment, "spend_curve", "data[2]")
    assert star["x"] + star["y"] == pytest.approx([verdict.cost, verdict.profit], rel=1e-3)


def test_a_lead_over_treating_nobody_is_the_profit(page):
    assert amounts(answer(page, "mail", "beat treating nobody?"))[1:3] == amounts(answer(page, "mail", "How sure"))
    assert "Lead" not in table(page, "mail", "Policies").text_content()


def test_the_cut_is_the_share_that_the_list_treats(page, shop):
    [[share]] = shop.query("select avg((detail = 'picked')::int) from capped_decisions").values
    assert layout(page, "capped", "gain_curve", "layout.shapes[0].x0") == pytest.approx(share)


def test_the_slider_opens_at_the_budget_and_says_the_verdict(page):
    said = page.locator(f"{SLIDER} output").inner_text()
    assert page.locator(f"{SLIDER} [type=range]").input_value() == "1234"
    assert said.startswith("A budget of $1,234 treats")
    assert amounts(said)[1:] == amounts(answer(page, "capped", "How sure"))


def test_the_slider_takes_any_amount_on_the_axis_and_says_it_aloud(page, shop):
    chart, slider = page.locator(SLIDER), page.locator(f"{SLIDER} [type=range]")
    chart.locator("[type=number]").fill("777")
    said = chart.locator("output").inner_text()
    per_unit = shop.query("select avg(expected_profit) from capped_decisions where detail = 'picked'").iloc[0, 0]
    assert said.startswith("A budget of $777 treats") and slider.get_attribute("aria-valuetext") == said
    assert amounts(said)[0] == pytest.approx(777 / 0.5 * per_unit, rel=0.02)
    assert layout(page, "capped", "spend_curve", "layout.shapes[0].x0") == 777

    slider.scroll_into_view_if_needed()
    area, track = chart.locator(".nsewdrag").bounding_box(), slider.bounding_box()
    page.mouse.click(area["x"] + 0.75 * area["width"], track["y"] + track["height"] / 2)
    end = layout(page, "capped", "spend_curve", "layout.xaxis.range[1]")
    assert float(slider.input_value()) == pytest.approx(0.75 * end, rel=0.01)
    slider.press("End")
    assert f"A budget of ${end:,.0f} treats 100% of subscribers" in chart.locator("output").inner_text()


def test_tied_scores_are_drawn_as_the_two_groups_that_they_are(page):
    bars, lines = layout(page, "capped", "buckets", "data[0]"), layout(page, "capped", "predicted_outcomes", "data")
    assert bars["width"] == pytest.approx([0.4, 0.6], abs=0.04) and bars["y"] == pytest.approx([40, 20], abs=6)
    assert lines[0]["x"] == bars["x"] and lines[0]["y"] == pytest.approx([70, 50], abs=6)


def test_captions_claim_only_what_is_so(page):
    said = page.locator("body").text_content().partition("plotly.js")[0]
    assert "too few units to say" not in said and "stay far below" not in said
    assert "A curve can pass the lowest" in page.locator("#mail [data-chart^='qini'] figcaption").inner_text()
    assert "a feature's average" in table(page, "mail", "Most and least affected").inner_text()
    assert not re.search(r"(?<![\w.])[-−]\$?0(\.0+)?(?![.,]?\d)", page.locator("body").inner_text())  # noqa: RUF001


def test_segments_have_sizes_in_a_table_that_folds(page):
    segments = table(page, "capped", "Segments by region")
    assert segments.locator("tbody tr:visible").count() == 8
    segments.locator("summary").click()
    sizes = segments.locator("td:nth-child(2):visible, td:nth-child(3):visible").all_inner_texts()
    assert len(sizes) == 2 * 14 and sum(map(int, sizes)) == customers().renewed.count()


def test_overlap_gets_a_yes_or_no(page):
    section = page.locator("#observed section", has_text="Can the groups be compared?")
    assert section.locator(".answer").inner_text().startswith("Yes.")


def test_without_scripts_the_answers_and_tables_show(page, shop, browser):
    plain = browser.new_page(java_script_enabled=False, viewport={"width": 360, "height": 800})
    plain.goto((shop.folder / "report.html").as_uri())
    assert first_screen(plain, "capped") == first_screen(page, "capped")
    assert table(plain, "capped", "Policies").is_visible()
    assert plain.locator(".plot:visible, input:visible").count() == 0
    assert "The charts need scripts" in plain.locator("#capped").inner_text()
    assert "The charts need scripts" not in page.locator("#capped").inner_text()


def test_the_slider_and_its_sentence_agree_after_back(page):
    page.locator(f"{SLIDER} [type=number]").fill("500")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body.drawn")
    amounts = {float(each.input_value()) for each in page.locator(f"{SLIDER} input").all()}
    assert [f"A budget of ${amount:,.0f}" for amount in amounts] == [
        page.locator(f"{SLIDER} output").inner_text().partition(" treats")[0]
    ]
