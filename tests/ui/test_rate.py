"""The rater's and the owner's pages, in a real browser."""

import csv
import re

import pytest
from playwright.sync_api import expect

from afs.study.create import create_study
from afs.study.ratings import study_ratings
from afs.study.scales import SCALES
from afs.study.sitting import sittings
from afs.study.studies import all_studies, owned_study
from afs.ui.rate import answer
from tests.study.rig import METHODS, Server, generated_comparison, sit

PATIENCE = 120_000
MARKUP = "<img src=x onerror=alert(1)> ${7*7} {{value}}"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AFS_STUDIES", str(tmp_path_factory.mktemp("studies")))
        for name in ("AFS_DATABASE_URL", "AFS_PUBLIC_URL"):
            patch.delenv(name, raising=False)
        with Server() as running:
            yield running


@pytest.fixture
def page(browser, server):
    """A phone that can reach our server and nothing else."""
    expect.set_options(timeout=PATIENCE)
    with browser.new_context(viewport={"width": 375, "height": 740}, has_touch=True, is_mobile=True) as context:
        context.set_default_timeout(PATIENCE)
        context.route(re.compile(rf"^(?!{re.escape(server.url)}/)http"), lambda route: route.abort())
        yield context.new_page()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def begin(page, server, study):
    page.goto(f"{server.url}/rate?study={study.id}")
    press(page, "Continue")
    expect(page.get_by_text("How to rate")).to_be_hidden()
    page.get_by_label("I am 18 or older").check()
    press(page, "Continue")
    press(page, "Start")


def wait_for_item(page, number):
    """Returns the score to give: the one that an attention check asks for, or else 4."""
    expect(page.locator("[data-text=count]")).to_contain_text(f" {number} of ")
    expect(page.locator("[data-next]")).to_have_attribute("aria-disabled", "false")
    expect(page.locator("[data-scale] :checked")).to_have_count(0)
    return (re.findall(r"\d", page.locator("[data-text=check]").text_content()) or ["4"])[0]


def test_a_whole_sitting_on_a_phone_through_a_refresh_and_a_restart(page, server, tmp_path):
    study, _ = create_study([generated_comparison(tmp_path, methods=["amazingfs"])], consent=True, title=MARKUP)
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    begin(page, server, study)
    expect(page.locator(".afs-rate h1")).to_have_text(MARKUP)
    for number in range(1, 7):
        if number == 3:
            wait_for_item(page, number)
            page.reload()
        score = wait_for_item(page, number)
        if number == 1:
            press(page, "Next")
            expect(page.locator(".afs-rate [role=alert]")).to_contain_text("Still to answer: Identity")
        for scale in SCALES:
            page.locator(f"[name={scale}][value='{score}']").tap()
        expect(page.locator("[data-picture=result] video")).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert "amazingfs" not in page.locator(".afs-rate").inner_html() + " ".join(urls)
        if number == 4:
            server.kill()
            press(page, "Next")
            expect(page.get_by_text("The server is not answering")).to_be_visible()
            server.start()
        else:
            page.locator("[data-next]").evaluate("button => { button.click(); button.click() }")

    expect(page.locator("[data-text=code]")).to_have_text(sittings(study)[0].code)
    ratings = study_ratings(study)
    assert list(ratings.position) == [position for position in range(1, 7) for _ in SCALES]
    assert list(ratings.score) == list(ratings.asked.fillna(4))


def test_rating_stills_by_keyboard_and_then_withdrawing(page, server, tmp_path):
    study, _ = create_study([generated_comparison(tmp_path, ".png")], consent=True)
    begin(page, server, study)
    wait_for_item(page, 1)
    page.keyboard.type("05n32\n")
    wait_for_item(page, 2)
    assert list(study_ratings(study).score.fillna(-1)) == [0, 5, -1, 3, 2]
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Withdraw and erase my answers")
    expect(page.get_by_text("Your answers have been erased")).to_be_visible()
    assert sittings(study) == [] and study_ratings(study).empty


def test_an_owner_makes_a_study_and_only_their_key_shows_it(page, server, tmp_path):
    page.goto(f"{server.url}/results")
    page.locator("input[type=file]").set_input_files(generated_comparison(tmp_path / "comparison", ".png"))
    expect(page.get_by_label(re.compile("Remove")).first).to_be_visible()
    page.get_by_label("Title, shown to raters").fill(MARKUP)
    press(page, "Make the study")
    expect(page.get_by_text("Consent is needed")).to_be_visible()
    page.get_by_label("Everyone shown is an adult").check()
    press(page, "Make the study")
    results = page.locator("#afs-results")
    expect(results).to_contain_text("phones cannot reach it")
    study = owned_study(key := page.get_by_label("Owner's key").input_value())
    assert {stimulus.method for stimulus in study.design.stimuli} > set(METHODS)

    sit(study, comment=MARKUP), sit(study, comment="=1+1")
    page.reload()
    page.get_by_label("Owner's key").fill(study.id)
    press(page, "Show results")
    expect(page.get_by_text("No study has this owner's key")).to_be_visible()
    expect(results).not_to_contain_text("warp")
    page.get_by_label("Owner's key").fill(key)
    press(page, "Show results")
    expect(results).to_contain_text("3.00 ± 0.00 (2)")
    expect(results.locator("h2").first).to_have_text(MARKUP)
    expect(results).to_contain_text(f"scene1/warp: {MARKUP}")
    with page.expect_download() as download:
        page.get_by_role("link", name="ratings.csv").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert {row["comment"] for row in rows} == {f"'{MARKUP}", "'=1+1"}

    page.get_by_role("button", name="Close or delete").click()
    page.get_by_label("type its id").fill(study.id)
    press(page, "Delete the study")
    expect(page.get_by_text("The study has been deleted")).to_be_visible()
    assert study.id not in [each.id for each in all_studies()]


@pytest.mark.parametrize(
    "message",
    [None, {"step": "sittings"}, {"step": "cast", "token": "t"}, {"step": "resume", "study_id": "\0", "token": ""}],
)
def test_a_bad_message_gets_a_sentence(message):
    assert list(answer(message)) == ["error"]
