"""The HTML report in a real browser."""

import random
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import needs, write

from termverify.report import html_report
from termverify.report.escape import printable
from termverify.report.formats import write_reports
from termverify.transcript.model import Receipt
from termverify.transcript.observation import Span, Style
from termverify.verdict.results import Suite

pytestmark = needs("chromium")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a suite's page. It may raise no error, and ask for no other file."""
    path, pages, trouble = tmp_path / "out/report.html", [], []

    def open_page(suite, fragment="", **options):
        write_reports(suite, [("html", str(path))], None)
        page = browser.new_page(offline=True, **options)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda it: it.url == path.as_uri() or trouble.append(it.url))
        page.goto(path.as_uri() + fragment)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble


def names(page):
    return page.locator("#scenarios a:visible b")


def test_it_opens_on_the_first_failure_and_steps_by_keyboard(opened, suite):
    page = opened(suite)
    expect(page.locator("h2")).to_contain_text("fzf narrows the list")
    expect(page.locator(".failure mark")).to_have_text("Bananna")
    expect(page.locator(".screen")).to_contain_text("1/3")
    expect(page.locator(".line.lit")).to_have_text(["- type: ban", "- expect: Bananna"])
    expect(page.locator(".ending")).to_contain_text("deadline")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".screen")).to_contain_text("3/3")
    expect(page.locator(".line.lit")).to_have_text(['- expect: "3/3"'])
    expect(page.locator(".ending")).to_contain_text("idle")
    page.locator(".line", has_text="type: ban").click()
    expect(page.locator(".position")).to_contain_text("Step 2 of 2")
    for result in [suite.results[at] for at in (4, 6, 7, 3, 5, 2, 0)]:
        page.keyboard.press("ArrowDown")
        expect(page.locator("h2")).to_contain_text(result.name)
    expect(page.locator("table")).to_contain_text("a network namespace")


def test_filter_and_search(opened, suite):
    page = opened(suite)
    page.get_by_role("button", name="2 passed").click()
    expect(names(page)).to_have_text(["warns", "echo greets"])
    expect(page.locator(".card.warned")).to_contain_text("held before its input")
    page.get_by_role("button", name="all 8").click()
    page.keyboard.type("/FINDER known")
    expect(names(page)).to_have_text(["known bug"])
    expect(page.locator("h2")).to_contain_text("known bug")
    page.keyboard.type("zzz")
    expect(page.locator("#nothing")).to_be_visible()
    expect(page.locator("h2")).to_have_count(0)


def test_values_diffs_receipts_and_artifacts(opened, failed, tmp_path):
    artifact = write(tmp_path / "evidence/a #1.txt", "the screen")
    detail = "@@ -1 +1 @@\n-old\n+new"
    failure = failed.failures[0]._replace(expected="this", actual="that", detail=detail)
    receipts = (Receipt("network", "delivered", "deny", "a variable"),)
    result = failed._replace(failures=(failure,), receipts=receipts, artifacts=(str(artifact),))
    page = opened(Suite((result,)))
    expect(page.locator(".values pre")).to_have_text(["this", "that"])
    expect(page.locator(".detail :is(.expected, .actual)")).to_have_text(["-old", "+new"])
    expect(page.locator("table .badge")).to_have_text("not enforced")
    assert page.locator(".artifacts a").evaluate("link => link.href") == artifact.as_uri()


def test_cells_line_up_in_true_colours(opened, failed, screenshot):
    rows = ["┌──────┐", "│界界界│", "│e\u0301😀 ｱa│", "│שלום ⣿│", "│abcdef│", "└──────┘"]
    rows = [row[0] + ("─" if at % 2 else "-") * 70 + row[1:] for at, row in enumerate(rows)]
    spans = {4: [Span(71, 77, Style(fg="#102030", bg=196, bold=True))]}
    failure = failed.failures[0]._replace(
        screen=screenshot(dict(enumerate(rows)), (77, 4, True), spans)
    )
    page = opened(Suite((failed._replace(failures=(failure,), steps=()),)))
    styled = page.locator(".row span", has_text="abcdef")
    expect(styled).to_have_css("color", "rgb(16, 32, 48)")
    expect(styled).to_have_css("background-color", "rgb(255, 0, 0)")
    edges = page.locator(".row span:last-child, .cursor").evaluate_all(
        "cells => cells.map(cell => cell.getBoundingClientRect().left)"
    )
    assert len(edges) == len(rows) + 1
    assert max(edges) - min(edges) < 0.1


def test_light_and_dark(opened, suite):
    page = opened(suite, color_scheme="dark")
    expect(page.locator("nav")).to_have_css("background-color", "rgb(23, 27, 34)")
    page.locator("#theme").click()
    expect(page.locator("nav")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_text_stays_text(opened, hostile):
    page = opened(hostile)
    expect(page.locator(".screen")).to_contain_text("<script>alert(1)</script>")
    assert page.locator("h2").text_content() == "failed" + printable(hostile.results[0].name)
    assert page.locator("script:not(.batch)").count() == 1


def test_failures_can_be_read_without_scripts(opened, suite):
    page = opened(suite, java_script_enabled=False)
    assert "24 │> ban▌" in page.locator("main").inner_text()


def test_a_link_opens_a_scenario_far_down(opened, passed):
    results = tuple(passed._replace(name=f"number {at}") for at in range(1, 100))
    page = opened(Suite(results), "#77")
    expect(page.locator("h2")).to_contain_text("number 77")
    expect(page.locator("#scenarios [aria-current]")).to_be_in_viewport()


def test_an_empty_run_has_a_page(opened):
    expect(opened(Suite(())).locator("#nothing")).to_be_visible()


def test_passes_lose_screens_before_failures_do(opened, failed, screenshot, monkeypatch):
    chance = random.Random(0)

    def noisy(result):
        screens = [{row: chance.randbytes(40).hex() for row in range(24)} for _ in range(4)]
        steps = [failed.steps[0]._replace(screen=screenshot(rows)) for rows in screens]
        return result._replace(steps=tuple(steps))

    passes = [noisy(failed._replace(status="passed", failures=())) for _ in range(59)]
    monkeypatch.setattr(html_report, "SCREEN_BUDGET", 300_000)
    page = opened(Suite((*passes, noisy(failed))))
    expect(page.locator(".remark")).to_contain_text("some screens of 20 scenarios")
    for entry, screens in [(0, 1), (59, 0)]:
        page.locator("#scenarios a").nth(entry).click()
        expect(page.locator(".verdict")).to_have_text("failed" if screens else "passed")
        expect(page.locator(".screen")).to_have_count(1)
        page.keyboard.press("Home")
        expect(page.locator(".screen")).to_have_count(screens)
