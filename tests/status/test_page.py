import os
import shutil
import signal
import time
from pathlib import Path

import pytest

import minimr

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
if not BROWSER:
    pytest.skip("no Chromium on PATH", allow_module_level=True)
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
MARKUP = "</script><img src=x onerror=alert(1)><!-- & {style}"


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=BROWSER, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def page(browser):
    page, complaints = browser.new_page(), []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: complaints.append(message.text))
    yield page
    page.close()
    assert not complaints


def test_the_live_page_advances_shows_a_death_and_ends_with_the_job(page, serve, port, tmp_path):
    def gated(path, line):
        minimr.count(MARKUP)
        deadline = time.monotonic() + 60
        while line == "wait" and not (tmp_path / "go").exists() and time.monotonic() < deadline:
            (tmp_path / f"pid-{os.getpid()}").touch()
            time.sleep(0.02)
        yield line, 1

    Path("in.txt").write_text("pass\n" * 3 + "wait\n")
    future = serve(minimr.Job(gated, combine=sum), "in.txt", workers=1, split_size=10)
    try:
        page.goto(f"http://127.0.0.1:{port}/")
        mapped = page.locator("#progress .percent").first
        expect(mapped).to_have_text("75%")  # half of it from within the second task
        expect(page.locator("#counters td").first).to_have_text(MARKUP)
        expect(page.locator("#workers")).to_contain_text("MB")
        os.kill(int(next(tmp_path.glob("pid-*")).name[4:]), signal.SIGKILL)
        expect(page.locator("#deaths dd")).to_have_text("1")
        expect(page.locator("#workers .died")).to_have_count(1)
        expect(page.locator(".lane .died")).to_have_count(1)
        expect(page.locator("#errors")).to_contain_text("SIGKILL")
        page.locator("#errors summary").click()
    finally:
        (tmp_path / "go").touch()
    expect(mapped).to_have_text("100%")
    expect(page.locator("#state")).to_have_text("done")
    expect(page.locator("#errors pre")).to_be_visible()
    assert page.locator("img").count() == 0
    assert dict(future.result()) == {"pass": 3, "wait": 1}


def test_a_report_needs_no_other_file_and_shows_users_text_as_text(page):
    def emit(path, line):
        minimr.count(MARKUP, 2**70 + 1)
        minimr.count("nan", float("nan"))
        if line == "a":
            raise ValueError(MARKUP)
        yield MARKUP, 1

    def slow(key, values):
        time.sleep(0.02)
        yield key, 1

    Path("in.txt").rename("<img>.txt")
    minimr.Job(emit, slow).run("<img>.txt", workers=0, max_bad_records=1, report="run.html", profile=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("run.html").absolute().as_uri())
    for card in ("#counters", "#keys", "#skipped"):
        expect(page.locator(card)).to_contain_text(MARKUP)
    expect(page.locator("#skipped")).to_contain_text("<img>.txt, line 2")
    expect(page.locator("#counters")).to_contain_text(f"{2**70 + 1:,}")
    expect(page.locator("#profile")).to_contain_text("<locals>.slow")
    assert (page.locator("img").count(), requests) == (0, [address])


def test_a_failed_jobs_report_shows_the_error_and_fits_a_phone(page):
    with pytest.raises(minimr.JobError):
        minimr.Job(lambda path, line: 1 / 0).run("in.txt", workers=0, report="run.html")
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(Path("run.html").absolute().as_uri())
    expect(page.locator("#state")).to_have_text("failed")
    expect(page.locator("#error")).to_contain_text("ZeroDivisionError")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
