import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from vectorduel import compare
from vectorduel.report.folder import write_results, write_summary
from vectorduel.selection.verdict.verdict import decide

pytestmark = pytest.mark.slow

SCRIPT = '"><script>alert(1)</script>$\\x{$खेल 书'
LONG = "customer_was_charged_twice_for_a_cancelled_subscription_"
UNREADABLE = """() => {
    const found = [], lines = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const page = document.documentElement;
    for (const table of document.querySelectorAll("table.board")) {
        const shown = row => [...row.cells].filter(cell => cell.checkVisibility()).length;
        const [head, first] = table.rows;
        if (shown(head) && shown(head) != shown(first)) found.push("the leaderboard's heads are shifted");
    }
    if (page.scrollWidth > page.clientWidth) found.push(`the page is ${page.scrollWidth} px wide`);
    while (texts.nextNode()) {
        const text = texts.currentNode, element = text.parentElement, range = document.createRange();
        range.selectNode(text);
        const box = range.getBoundingClientRect(), figure = element.closest("svg");
        if (!text.data.trim() || !box.width || !element.checkVisibility()) continue;
        const size = parseFloat(getComputedStyle(element).fontSize) * (figure ? figure.getScreenCTM().a : 1);
        if (size < 11) found.push(`${size} px: ${text.data}`);
        // Only a matrix may scroll.
        const frames = element.closest(".heat") ? [] : [page, figure, element.closest(".scroll, figure")];
        for (const frame of [...frames, element.closest("td, th")].filter(Boolean)) {
            const {left, right} = frame.getBoundingClientRect();
            if (box.left < left - 1 || box.right > right + 1) found.push(`cut off: ${text.data}`);
        }
        for (const line of range.getClientRects()) lines.push([line, text]);
    }
    lines.sort(([one], [other]) => one.top - other.top);
    lines.forEach(([one, text], at) => {
        for (let next = at + 1; next < lines.length && lines[next][0].top < one.bottom - 3; next++) {
            const [other, its] = lines[next];
            if (its !== text && Math.min(one.right, other.right) - Math.max(one.left, other.left) > 1)
                found.push(`overlap: ${text.data} and ${its.data}`);
        }
    });
    for (const table of document.querySelectorAll(".heat")) {
        const frame = table.parentElement, name = table.querySelector("tbody th");
        frame.scrollLeft = frame.scrollWidth;
        const own = name.getBoundingClientRect(), room = frame.getBoundingClientRect();
        if (own.left < room.left - 2 || own.right > room.right - 80) found.push(`lost: ${name.textContent}`);
        frame.scrollLeft = 0;
    }
    return found;
}"""
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Open a file, and check that it logged nothing, loaded nothing and holds nothing that could run."""
    with browser.new_context(viewport={"width": 1200, "height": 800}, offline=True) as context:

        def open_page(path):
            page, events = context.new_page(), []
            page.on("console", lambda message: events.append(message.text))
            page.on("pageerror", lambda error: events.append(error.message))
            page.on("request", lambda request: events.append(request.url))
            page.goto(path.as_uri())
            assert events == [path.as_uri()]
            assert page.locator("script, img, iframe, object").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 1200
            return page

        yield open_page


def unreadable(page):
    """What is tiny, clipped or overlapping on a phone, a tablet or a laptop, in a narrow or a wide font."""
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    found = []
    for font in ("Liberation Sans, Arial", "DejaVu Sans, Verdana"):
        page.evaluate("font => document.body.style.fontFamily = font", font)
        for width in (360, 768, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            found += [f"{font} at {width}: {fault}" for fault in page.evaluate(UNREADABLE)]
    return found


def test_each_kind_of_page_can_be_read_at_each_width(visit, runs):
    faults = {name: unreadable(visit(folder / "report.html")) for name, (_, folder) in runs.items()}
    assert {name: found for name, found in faults.items() if found} == {}


def test_the_page_of_a_model_from_class_names(visit, tickets):
    words = sorted({*" ".join(tickets.texts).split(), *tickets.labels})
    vectors = pd.DataFrame(np.random.default_rng(0).normal(size=(len(words), 8)), words)
    vectors.to_csv("vectors.txt", sep=" ", header=False)
    classes = dict.fromkeys(tickets.labels) | {LONG: "parcel"}
    result = compare(list(tickets.texts), classes=classes, candidates="names:vectors.txt")
    assert unreadable(visit(result.save("results").resolve() / "report.html")) == []


def test_the_check_finds_what_is_clipped_or_overlaps(visit, runs):
    page = visit(runs["curve"][1] / "report.html")
    page.add_style_tag(content=".plot svg { min-width: 500px !important } .rank { left: 40px !important }")
    assert all(fault in str(unreadable(page)) for fault in ("px wide", "cut off", "overlap"))


@pytest.mark.filterwarnings("error::UserWarning")
def test_markup_in_a_text_label_or_file_name_stays_text(visit, made_up, tmp_path):
    comparison = made_up(mark=SCRIPT)
    concepts = [{"concept": 0, "words": [SCRIPT], "classes": [SCRIPT]}]
    write_results(tmp_path, decide(comparison), concepts)
    page = visit(tmp_path / "report.html")
    assert page.locator("section").first.get_attribute("id") == "verdict"
    parts = "h1 #verdict #leaderboard #notices #confusion #mistakes #concepts #audit #settings"
    for part in parts.split():
        assert SCRIPT in page.locator(part).text_content(), part
    for figure in ("#sweep", "#roc"):
        assert SCRIPT in page.locator(f"{figure} .legend").text_content()
    assert page.title().startswith(SCRIPT)


@pytest.mark.parametrize(("classes", "candidates"), [(12, 3), (150, 30)])
def test_long_names_hide_no_score_and_no_text_is_tiny(visit, made_up, tmp_path, classes, candidates):
    comparison = made_up(classes, candidates, n=450, mark=LONG, held_out=150)
    verdict = decide(replace(comparison, config={"margin": 1}))
    held_out = comparison.entries[0].scores[450:]
    write_results(tmp_path, verdict.with_held_out(held_out, held_out.max(axis=1) / held_out.max()))
    page = visit(tmp_path / "report.html")
    assert page.locator("#leaderboard tbody tr:visible").count() <= 25
    assert page.locator("#leaderboard tr.chosen:visible").count() == 1
    assert page.locator("#confusion td").count() == (classes**2 if classes <= 20 else 0)
    if classes > 20:
        assert page.locator(".confused .name").first.inner_text() in comparison.classes
    assert unreadable(page) == []
    page.set_viewport_size({"width": 360, "height": 800})
    scores = sorted(f"{100 * score:.1f}" for score in comparison.leaderboard["macro_f1"])
    assert sorted(page.locator("#leaderboard .score b:visible").all_inner_texts()) == scores


def test_the_summary(visit, made_up, tmp_path):
    folders = ["a", "b #1?", "javascript:c"]
    write_summary(tmp_path, [made_up(mark=SCRIPT, seed=seed) for seed in range(3)], folders)
    page = visit(tmp_path / "summary.html")
    assert "critical difference" in page.locator("#diagram svg:visible").text_content()
    for part in ("#verdict", "#ranking", "#scores"):
        assert SCRIPT in page.locator(part).text_content(), part
    links = page.locator("#reports a").evaluate_all("all => all.map(link => link.href)")
    assert links == [(tmp_path / folder / "report.html").as_uri() for folder in folders]
    write_summary(tmp_path, [made_up(candidates=9, mark=LONG, seed=seed) for seed in range(4)])
    assert unreadable(visit(tmp_path / "summary.html")) == []
