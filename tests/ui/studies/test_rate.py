"""The rater's page, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from afs.errors import AfsError
from afs.study.create import create_study
from afs.study.ratings import study_ratings
from afs.study.scales import SCALES
from afs.study.sitting import sittings
from afs.ui.rate import answer
from tests.study.rig import generated_comparison
from tests.ui.driving import press
from tests.ui.studies.rig import MARKUP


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


def test_two_tabs_are_one_rater_whose_withdrawal_erases_everything(page, server, tmp_path):
    study, _ = create_study([generated_comparison(tmp_path, ".png")], consent=True)
    other = page.context.new_page()
    other.goto(f"{server.url}/rate?study={study.id}")
    expect(other.get_by_text("What is collected")).to_be_visible()
    begin(page, server, study)
    wait_for_item(page, 1), wait_for_item(other, 1)
    page.get_by_label("Comment").fill("from the first tab")
    page.locator("[data-text=count]").focus()
    page.keyboard.type("11111\n")
    wait_for_item(page, 2)
    other.keyboard.type("22222\n")
    expect(other.get_by_text("in another tab")).to_be_visible()
    assert len(sittings(study)) == 1 and list(study_ratings(study).score) == [1] * 5

    other.on("dialog", lambda dialog: dialog.accept())
    press(other, "Withdraw and erase my answers")
    expect(other.get_by_text("Your answers have been erased")).to_be_visible()
    expect(page.get_by_text("What is collected")).to_be_visible()
    assert sittings(study) == [] and study_ratings(study).empty


def test_a_vote_that_waits_takes_no_changes_but_can_be_withdrawn(page, server, tmp_path):
    study, _ = create_study([generated_comparison(tmp_path, ".png")], consent=True)
    begin(page, server, study)
    wait_for_item(page, 1)
    page.context.set_offline(True)
    page.keyboard.type("33333\n")
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    page.locator("[name=identity][value='5']").tap(force=True)
    page.locator("[data-text=count]").press("0")
    expect(page.get_by_label("Comment")).to_be_disabled()
    assert page.locator("[data-scale] :checked").evaluate_all("all => all.map(each => each.value)") == ["3"] * 5
    page.context.set_offline(False)
    wait_for_item(page, 2)
    assert list(study_ratings(study).score) == [3] * 5

    page.context.set_offline(True)
    page.keyboard.type("44444\n")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Withdraw and erase my answers")
    page.context.set_offline(False)
    expect(page.get_by_text("Your answers have been erased")).to_be_visible()
    assert sittings(study) == []


def test_the_apps_limit_can_refuse_a_join():
    def limit():
        raise AfsError("Too many")

    assert answer({"step": "join", "study_id": "x", "token": "t" * 32, "agreed": True}, limit) == {"error": "Too many"}


@pytest.mark.parametrize(
    "message",
    [
        None,
        {"step": "sittings"},
        {"step": "cast", "token": "t"},
        {"step": "resume", "study_id": "\0", "token": ""},
        {"step": "picture", "token": "\ud800", "position": 10**400, "role": "result"},
        {
            "step": "cast",
            "token": "t",
            "vote": {"position": 0, "scores": dict.fromkeys(SCALES, 1), "comment": "\ud800"},
        },
        {"step": "resume", "study_id": "\ud800" * 10**5, "token": ""},
    ],
)
def test_a_bad_message_gets_a_sentence(message):
    ((kind, text),) = answer(message).items()
    assert kind == "error" and len(text.encode()) < 200
