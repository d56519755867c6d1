"""The page in real Chromium, against a worker on real Kafka. The tests share one of each."""

import csv
import json
import shlex
import threading
from contextlib import ExitStack
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from consumer.client import client
from consumer.serve import Listener, WorkerSource, serving, serving_worker
from consumer.settings import load_settings
from tests.support.deployment import Deployment
from tests.support.tools import tool

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("page")]

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><b>bold",
    "=HYPERLINK(1)",
    "-o'; echo $HOME `x` \"&#?%",
    "__proto__",
]
WIDE = [f"w{number:02}" for number in range(17)]  # its subsets are 131,071 patterns
PANE = [
    *[["tea", "jam", "scones"]] * 40,
    *[["tea", "jam"]] * 20,
    *[["wine", "brie"]] * 30,
    *[HOSTILE] * 9,
    WIDE,
    *[["service=cart", "status=200"]] * 25,
    *[["service=pay", "status=200"]] * 5,
    *[["service=pay", "status=503"]] * 20,
]
TOP = {"id": "top", "every_panes": 1, "query": {"kind": "closed", "top_k": 3, "min_length": 2}}


@pytest.fixture(scope="module")
def site(kafka, tmp_path_factory):
    window = {"panes": 2, "pane_baskets": len(PANE)}
    site = Deployment(kafka, tmp_path_factory.mktemp("page"), window=window, schedule=[TOP])
    site.send(PANE * 2)
    with site, ExitStack() as site.worker:
        site.worker.enter_context(site.running())
        site.wait_for_results("top", 2)
        with serving_worker(load_settings(site.config), port=0) as site.address:
            yield site


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser, site):
    """It fails the test on a script's error or alert, and on any call to another host."""
    with browser.new_context(locale="en-US", permissions=["clipboard-read"]) as context:
        context.grant_permissions(["clipboard-write"])
        context.set_default_timeout(60_000)
        faults, called = [], []
        context.on("weberror", lambda fault: faults.append(fault.error.stack))
        context.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
        context.on("request", lambda request: called.append(request.url))
        page = context.new_page()
        page.goto(site.address)
        yield page
    assert faults == []
    assert [url for url in called if "http://127.0.0.1:" not in url] == []


def link_to(site, **query):
    return f"{site.address}#/?{urlencode({'query': json.dumps(query)})}"


def rows(page):
    return page.locator(".row")


def expect_first(page, *items):
    expect(rows(page).first.locator(".chip")).to_have_text(list(items))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def copied(page, button):
    press(page, button)
    expect(page.locator("#toast")).to_contain_text(button.replace("Copy", "Copied the"))
    return page.evaluate("navigator.clipboard.readText()")


def downloaded(page):
    with page.expect_download() as download:
        press(page, "CSV")
    with download.value.path().open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_asking_narrowing_and_sharing(page):
    page.get_by_role("navigation").get_by_text("What goes together?").click()
    expect_first(page, "jam", "tea")
    page.locator(".row", has_text="brie").click()
    expect(page.locator(".examples .items")).to_have_text(["briewine"] * 5)
    page.get_by_text("Narrow to this").click()
    expect(rows(page)).to_have_count(1)

    other = page.context.new_page()
    page.bring_to_front()
    other.goto(copied(page, "Copy link"))
    expect_first(other, "brie", "wine")
    expect(rows(other)).to_contain_text(["60 baskets"])


def test_the_keyboard_alone_completes_an_item_and_opens_a_row(page):
    page.locator("#nav-with").press("Enter")
    page.get_by_label("Items in the basket").press_sequentially("sco")
    expect(page.get_by_role("option", name="scones")).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="10 items")).to_be_visible()
    expect_first(page, "jam")
    expect(page.get_by_label("Items in the basket")).to_be_focused()
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Add to the basket")).to_be_visible()


def test_failures_are_found_with_nothing_typed(page):
    page.locator("#nav-failures").click()
    expect(page.get_by_label("A failure is")).to_have_value("status >= 500")
    expect_first(page, "service=pay")
    expect(rows(page).first).to_contain_text("80.0% of these 50 fail")


def test_every_form_of_every_question_has_an_answer(page):
    for question in ("together", "changed", "failures", "with"):
        page.locator(f"#nav-{question}").click()
        expect(page.locator(f"#nav-{question}")).to_have_attribute("aria-current", "page")
        expect(page.locator(".result")).to_be_visible()
        for form in page.locator(".segments a", has_not_text="For a basket").all():
            form.click()
            expect(form).to_have_attribute("aria-current", "true")
            expect(page.locator(".result")).to_be_visible()


def test_a_mistake_and_a_broken_link_say_what_is_wrong(page, site):
    page.goto(link_to(site, kind="closed", top_k=5, where="size() >"))
    expect(page.locator(".problem")).to_contain_text("where")
    page.goto(link_to(site, kind="closed", top_k=5, include=["tee"]))
    expect(page.locator(".notice")).to_contain_text("'tea'")
    page.goto(link_to(site, kind="closed", top_k=5)[:-4])
    expect(page.get_by_text("This link is broken")).to_be_visible()


def test_hostile_looking_items_stay_text(page, site):
    page.locator("#nav-together").click()
    page.locator(".row", has_text="__proto__").click()
    expect(page.locator(".examples .items")).to_have_count(5)
    page.get_by_text("Narrow to this").click()
    expect(rows(page)).to_have_count(1)
    page.reload()
    expect_first(page, *sorted(HOSTILE))
    expect(page.locator("main img, main script, main .chip b")).to_have_count(0)

    [row] = downloaded(page)
    assert row["items"].startswith("'-o")
    assert all(item in row["items"] for item in HOSTILE)
    press(page, "Query")
    _, *command = shlex.split(copied(page, "Copy command"))
    assert site.run(*command, "--json").counts() == {tuple(sorted(HOSTILE)): 18}


def test_a_large_answer_builds_only_the_rows_in_sight(page, site):
    page.goto(link_to(site, kind="frequent", min_count=1, where="has('w00')"))
    expect(page.get_by_role("heading", name="131,071 patterns")).to_be_visible()
    expect(rows(page)).to_have_count(50)
    page.get_by_label("Find an item").fill(" ".join(WIDE))
    expect(rows(page)).to_have_count(1)
    assert len(downloaded(page)) == 131_071


def test_another_site_can_neither_ask_nor_read(page, site, tmp_path):
    link = link_to(site, kind="closed", top_k=7, min_length=2)
    (tmp_path / "index.html").write_text(f'<a href="{link}">Look</a>')
    asked = len(site.everything(site.control))
    attempt = """async (address) => {
        const body = JSON.stringify({query: {kind: "closed", top_k: 1}});
        await fetch(address + "query", {method: "POST", body, mode: "no-cors"}).catch(() => {});
        return fetch(address + "results/top").then(() => "read", () => "refused");
    }"""
    with HTTPServer(
        ("127.0.0.1", 0), lambda *args: SimpleHTTPRequestHandler(*args, directory=tmp_path)
    ) as elsewhere:
        threading.Thread(target=elsewhere.handle_request, daemon=True).start()
        page.goto(f"http://127.0.0.1:{elsewhere.server_port}/")
    assert page.evaluate(attempt, site.address) == "refused"
    page.get_by_text("Look").click()
    expect(page.get_by_text("Someone shared this question")).to_be_visible()
    assert len(site.everything(site.control)) == asked
    press(page, "Ask")
    expect_first(page, "jam", "tea")


def test_the_page_asks_for_the_token_and_keeps_it_out_of_links(page, site):
    token = "sixteen-or-more-letters"
    source = WorkerSource(load_settings(site.config))
    with serving(source, Listener(port=0, token=token)) as address:
        page.goto(address)
        page.get_by_label("Token").fill("another")
        press(page, "Open")
        expect(page.get_by_text("That is not the token.")).to_be_visible()
        page.goto(f"{address}#/?token={token}")
        expect_first(page, "jam", "tea")
        assert token not in page.url + copied(page, "Copy link")
    expect(page.locator("#banner")).to_contain_text("The server doesn't answer")


def test_a_question_is_kept_as_a_schedule_and_removed(page):
    page.locator("#nav-together").click()
    press(page, "Keep watching")
    page.get_by_label("Name").fill("<i>mine/</i>")
    press(page, "Add the schedule")
    expect(page.get_by_role("heading", name="<i>mine/</i>")).to_be_visible()
    expect_first(page, "jam", "tea")
    press(page, "Remove")
    press(page, "Remove the schedule")
    expect(page.locator(".schedule h2")).to_have_text(["top"])


def test_the_page_follows_the_schedule_through_a_workers_restart(page, site, monkeypatch):
    """It changes the window, so it comes last."""
    monkeypatch.setattr(client, "NO_WORKER_SECONDS", 0.5)
    expect_first(page, "jam", "tea")
    site.worker.close()
    expect(page.locator("#banner")).to_contain_text("No worker is running")
    asking = page.context.new_page()
    asking.goto(link_to(site, kind="closed", top_k=1, min_length=2, include=["wine"]))
    expect(asking.get_by_text("No answer yet")).to_be_visible()

    site.send([["beer", "nuts"]] * len(PANE))
    site.worker.enter_context(site.running())
    expect_first(asking, "brie", "wine")
    expect_first(page, "beer", "nuts")
    expect(page.locator("#banner")).to_be_empty()
    expect(page.locator(".move")).to_contain_text("enteredbeer + nuts")
    page.get_by_role("link", name="top").click()
    expect(page.locator(".legend li").first).to_have_text("beer + nuts50.0%")
    expect(page.locator(".lines path")).to_have_count(3)
