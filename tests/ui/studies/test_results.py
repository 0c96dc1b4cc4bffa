"""The teacher's page and the projector's, in a real browser."""

import csv
import json
import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from afs.study.create import create_study
from afs.study.studies import all_studies, find_study
from afs.ui.results.page import NOT_ALLOWED
from tests.study.rig import METHODS, generated_comparison, joined, sit
from tests.ui.driving import press, settle
from tests.ui.studies.rig import MARKUP

STRANGER = {"x-forwarded-for": "192.0.2.1"}  # a request through a proxy is not the owner's


@pytest.fixture(autouse=True)
def no_studies(page):
    for study in all_studies():
        study.delete()


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    return generated_comparison(tmp_path_factory.mktemp("comparison"), ".png")


def upload(page, folder):
    page.locator("input[type=file]").set_input_files(folder)
    expect(page.get_by_label(re.compile("Remove")).first).to_be_visible()


def test_a_study_is_made_once_outlives_a_reload_and_leaves_nothing(page, server, stills):
    page.goto(f"{server.url}/results")
    upload(page, stills)
    page.get_by_label("Title, shown to raters").fill(MARKUP)
    press(page, "Make the study")
    expect(page.get_by_text("Consent is needed")).to_be_in_viewport()
    expect(page.get_by_text("Consent is needed")).not_to_contain_text("--consent")
    expect(page.get_by_text("Error", exact=True)).to_have_count(0)
    page.get_by_label("Everyone shown is an adult").check()
    settle(page)
    page.get_by_role("button", name="Make the study").dblclick()
    results = page.locator("#afs-results")
    expect(results).to_contain_text("phones cannot reach it")
    assert not [path for path in Path(server.environment["GRADIO_TEMP_DIR"]).rglob("*.*") if path.is_file()]

    settle(page)
    page.get_by_text("Make a study").click()
    upload(page, stills)
    press(page, "Make the study")
    expect(page.get_by_text("was made earlier")).to_be_visible()
    (study,) = all_studies()

    sit(study, comment=MARKUP), sit(study, comment="=1+1")
    page.goto(f"{server.url}/results")
    expect(results).to_contain_text("3.00 ± 0.00 (2)")
    expect(results.locator("h2").first).to_have_text(MARKUP)
    settle(page)
    page.get_by_text("Comments (").click()
    expect(results.get_by_role("gridcell").filter(has_text=MARKUP).last).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    for _ in range(2):
        with page.expect_download() as download:
            press(page, "Download ratings.csv")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert {row["comment"] for row in rows} == {f"'{MARKUP}", "'=1+1"}
    with page.expect_download() as download:
        press(page, "Download report.json")
    assert json.loads(download.value.path().read_text("utf-8"))["table"]["warp"]["identity"]["mean"] == 3

    settle(page)
    page.get_by_text("Share or delete").click()
    press(page, "Delete the study")
    expect(page.get_by_text(f"type its id: {study.id}")).to_be_visible()
    settle(page)
    page.get_by_label("type its id").fill(study.id)
    press(page, "Delete the study")
    expect(page.get_by_text("has been deleted")).to_be_visible()
    expect(results).to_be_hidden()
    assert all_studies() == [] and not study.folder.exists()


def test_closing_acts_on_the_study_shown_and_says_so(page, server, stills):
    older, newer = (create_study([stills], consent=True, title=title)[0] for title in ("Monday", "Tuesday"))
    page.goto(f"{server.url}/results")
    heading = page.locator("#afs-results h2").first
    expect(heading).to_have_text("Tuesday")
    settle(page)
    page.get_by_label("Monday").check()
    expect(page).to_have_url(re.compile(older.id))
    page.reload()
    expect(heading).to_have_text("Monday")
    press(page, "Close to new raters")
    expect(page.get_by_text("The study “Monday” is closed")).to_be_in_viewport()
    assert [find_study(each.id).is_open for each in (older, newer)] == [False, True]
    press(page, "Reopen")
    expect(page.get_by_text("takes new raters again")).to_be_visible()
    assert find_study(older.id).is_open


def test_the_projector_counts_raters_and_names_no_method(page, server, stills):
    study, _ = create_study([stills], consent=True, title=MARKUP)
    sit(study)
    page.goto(f"{server.url}/results")
    expect(page.locator("#afs-results")).to_contain_text(study.id)
    expect(page.get_by_alt_text("QR code")).to_have_count(0)
    settle(page)
    with page.expect_popup() as opened:
        page.get_by_text("Project the QR code").click()
    projector = opened.value
    expect(projector.get_by_text("phones cannot reach it")).to_be_visible()

    def as_on_a_network(route):
        headers = route.request.headers | {"origin": "https://school.example"}
        route.fulfill(response=route.fetch(headers=headers))

    projector.route("**/gradio_api/run/**", as_on_a_network)
    expect(projector.get_by_text(f"https://school.example/rate?study={study.id}")).to_be_visible()
    expect(projector.get_by_alt_text("QR code")).to_be_in_viewport(ratio=0.99)
    expect(projector.locator("#afs-project h1")).to_have_text(MARKUP)
    joined(study)
    expect(projector.get_by_text("Raters so far: 2. Finished: 1.")).to_be_in_viewport()
    assert not [word for word in METHODS if word in projector.locator("body").inner_text()]
    projector.unroute_all(behavior="ignoreErrors")


def test_a_key_opens_one_study_for_someone_who_is_not_the_owner(page, server, stills):
    (theirs, key), (other, _) = (create_study([stills], consent=True, title=title) for title in ("Theirs", "Other"))
    page.set_extra_http_headers(STRANGER)
    page.goto(f"{server.url}/results?study={other.id}")
    page.get_by_label("A study's key").fill(other.id)
    press(page, "Open the study")
    expect(page.get_by_text("No study has this key")).to_be_visible()
    page.get_by_label("A study's key").fill(key)
    press(page, "Open the study")
    expect(page.locator("#afs-results h2").first).to_have_text("Theirs")
    settle(page)
    page.get_by_label("A study's key").fill("something else")
    press(page, "Close to new raters")
    expect(page.get_by_text("The study “Theirs” is closed")).to_be_visible()
    assert [find_study(each.id).is_open for each in (theirs, other)] == [False, True]
    expect(page.get_by_text("Other ·")).to_have_count(0)


def test_no_listener_gives_a_stranger_another_study(page, server, stills):
    (_, key), (study, _) = (create_study([stills], consent=True, title=title) for title in ("Theirs", "Private"))
    sit(study)
    with httpx.Client(base_url=server.url, headers=STRANGER, trust_env=False, timeout=120) as client:
        config = client.get("/config").json()
        parts = {each["id"]: each for each in config["components"]}
        (shown,) = (part for part, each in parts.items() if each["props"].get("elem_id") == "afs-shown")
        listeners = [each for each in config["dependencies"] if shown in each["inputs"] and each["backend_fn"]]
        replies = []
        for index, listener in enumerate(listeners):
            values = {shown: study.id, shown + 1: key}
            data = [values.get(i, study.id if parts[i]["type"] == "textbox" else None) for i in listener["inputs"]]
            client.post(
                "/gradio_api/queue/join", json={"fn_index": listener["id"], "data": data, "session_hash": f"s{index}"}
            )
            replies.append(client.get("/gradio_api/queue/data", params={"session_hash": f"s{index}"}).text)
    assert sum(NOT_ALLOWED[:18] in reply for reply in replies) == len(listeners) - 3 == 10  # not load, choose or open
    assert not [reply for reply in replies if "Private" in reply or "base64" in reply]
    assert all_studies()[1] == study and len(all_studies()) == 2
