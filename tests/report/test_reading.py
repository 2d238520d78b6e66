"""A win, a loss, an undecided run and twelve variants: on a screen, on a phone and on paper."""

from functools import cache
from xml.etree import ElementTree

import pytest

from tests.report import samples
from tests.report.samples import rows
from trice.report.page import render

SAMPLES = ("win", "loss", "undecided", "twelve")
PHONE = {"width": 320, "height": 640}
A4 = {"width": 718, "height": 1047}
SPILLING = """(selector) => [...document.querySelectorAll(selector)]
    .filter((each) => each.checkVisibility() && each.getBoundingClientRect().width > 0)
    .filter((each) => {
        const { left, right } = each.getBoundingClientRect();
        return left < -1 || right > innerWidth + 1;
    }).map((each) => each.outerHTML.slice(0, 80))"""


@cache
def page_of(name):
    return render(getattr(samples, name)())


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_text()


@pytest.mark.parametrize(
    ("name", "said", "cause"),
    [
        ("win", ["Adopt", "61% less", "60/60 against 60/60", "Switch to haiku."], "a lower price"),
        ("loss", ["Reject", "106% more", "broke 1", "Don't switch"], "a broken cache"),
        ("undecided", ["Undecided", "19% less to 39% more", "To settle it"], "may be chance"),
    ],
)
def test_the_first_screen_has_the_decision_what_next_and_why(name, said, cause, visit):
    page = visit(page_of(name), viewport={"width": 1280, "height": 720})
    assert [words for words in said if words not in page.inner_text(".variant")] == []
    assert cause in page.inner_text("#why") and page.locator("#why").bounding_box()["y"] < 680


def test_twelve_variants_fit_the_first_screen_and_each_says_where_it_stopped(visit):
    page = visit(page_of("twelve"), viewport={"width": 1280, "height": 800})
    shown = {text.split("\n")[0]: text for text in page.locator(".variant").all_inner_texts()}
    last = page.locator(".variant").last.bounding_box()
    assert len(shown) == page.locator(".variant .interval").count() == 12
    assert last["y"] + last["height"] <= 800
    assert "20 pairs so far" in shown["haiku"] and "more pairs, for about $" in shown["haiku"]
    assert "stopped at 10 pairs" in shown["terse"] and "beaten by small-model" in shown["terse"]
    assert "stopped at 10 pairs\nReject" in shown["opus"]
    assert "different numbers of pairs" in page.inner_text("#ranking .key")
    assert page.locator("#clipped, .clipped").count() == 0
    page.select_option("#picker select", "terse")
    assert "Cost, over 10 pairs" in page.inner_text("#cache")
    assert page.locator("#pairs circle").count() == 10


def test_an_early_interval_is_clipped_and_the_page_says_so(visit):
    results = samples.experiment(150, stop_early=True, lost=10, wild=samples.agent(noise=1.2))
    page = visit(render(results))
    assert results.summary.grounds.saving.low < -5
    assert page.locator(".variant .clipped").count() == 1 and page.is_visible("#clipped")


def test_a_broken_task_never_sorts_as_the_best(visit):
    def variant(n, replicate):
        return samples.agent(size=0.1 if n == 3 else 0.9, failing={3})(n, replicate)

    page = visit(render(samples.experiment(8, quits=variant)))
    page.wait_for_selector("#forest svg")
    assert page.locator("#forest .unit title").last.text_content().startswith("t3:")
    page.select_option("[aria-label='Which condition']", label="quits")
    for _ in range(2):
        page.click("th button:text('Against baseline')")
        assert rows(page, "trials")[-1][6].startswith("broke it (")


def test_kinds_are_split_and_the_contents_lead_to_every_section(visit):
    page = visit(page_of("loss"))
    assert rows(page, "kinds") == [
        ["history", "7", "95% more", "6/7", "7/7"],
        ["mutation", "13", "109% more", "13/13", "13/13"],
    ]
    titles = page.locator("section > h2").all_inner_texts()
    assert page.locator("#contents a").all_inner_texts() == titles
    page.click("#contents a:text('By kind')")
    assert 0 < page.locator("#kinds").bounding_box()["y"] < 100


@pytest.mark.parametrize("name", SAMPLES)
def test_it_fits_320_pixels(name, visit):
    page = visit(page_of(name), viewport=PHONE)
    page.wait_for_selector("#forest svg")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    # Only the table of all trials scrolls sideways.
    assert page.evaluate(SPILLING, "main :not(#trials table, #trials table *, option)") == []
    page.click("#trials tbody a")
    assert page.evaluate(SPILLING, "dialog *") == []


@pytest.mark.parametrize("name", SAMPLES)
def test_printing_keeps_charts_colours_and_folds_and_says_what_it_leaves_out(name, visit):
    page = visit(page_of(name), viewport=PHONE, color_scheme="dark")
    ink = "getComputedStyle(document.body).color"
    assert page.evaluate(ink) == "rgb(231, 233, 236)"
    page.evaluate("""addEventListener("beforeprint", () => (window.printed = {
        folded: document.querySelectorAll("details:not([open])").length,
        widths: [...document.querySelectorAll(".chart > svg")].map((c) => c.viewBox.baseVal.width),
    }))""")
    assert page.pdf(format="A4").startswith(b"%PDF")
    assert page.evaluate("printed") == {"folded": 0, "widths": [320, 320, 680, 320, 320]}
    assert page.locator("details:not([open])").count() > 0

    page.emulate_media(media="print")
    page.set_viewport_size(A4)
    assert page.evaluate(ink) == "rgb(27, 31, 36)"
    assert page.evaluate("getComputedStyle(document.body).printColorAdjust") == "exact"
    assert page.evaluate(SPILLING, "main *") == []
    text = page.inner_text("main")
    assert ("Only the first 25 of " in text) == (name != "undecided")
    assert ("The detail of one variant is printed" in text) == (name == "twelve")


def test_charts_and_tables_are_saved_for_a_paper_in_the_light_scheme(visit):
    page = visit(page_of("loss"), color_scheme="dark")
    chart = ElementTree.fromstring(saved(page, "#forest .save"))
    dots = [each.get("fill") for each in chart.findall(".//{*}g/{*}circle")]
    assert dots == ["rgb(23, 99, 201)"] * 19 + ["rgb(191, 47, 47)"]
    assert "Failed where the baseline passed" in "".join(chart.itertext())
    table = saved(page, "#causes .save")
    assert r"Input read from the cache & 71\% & 0\% & adds \$9.01 \\" in table
    assert "squeezed & reject & 20 & 106" in saved(page, "#ranking .save:text('LaTeX')")
