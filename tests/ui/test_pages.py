"""The Swap, Compare, Annotate and Verify pages in a real browser. One visitor's swap serves several tests."""

import re
import secrets
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from afs.demo import PORTRAITS
from afs.media.verify import verify
from afs.presets import DEFAULT_METHOD
from tests.study.rig import generated_comparison
from tests.ui.rig import PORTRAIT, PROXIED, Guest

PATIENCE = 180_000
CAPTION = {"amazingfs": "AmazingFS, the paper's generator", "guided": "Guided: our method"}[DEFAULT_METHOD]
MARKUP = "<img src=x onerror=alert(1)> ${7*7}.mp4"
CAMERA = """navigator.mediaDevices.getUserMedia = async () => {
  const image = Object.assign(new Image(), { src: "%s" }), canvas = document.createElement("canvas");
  await image.decode();
  canvas.width = canvas.height = 240;
  setInterval(() => canvas.getContext("2d").drawImage(image, 40, 40), 80);
  return canvas.captureStream();
}"""


@pytest.fixture
def visit(browser, app):
    """Opens a page in a fresh browser, which can reach the app and nothing else."""
    expect.set_options(timeout=PATIENCE)
    contexts, faults = [], []

    def visit(path="", guest=None, **options):
        contexts.append(context := browser.new_context(reduced_motion="reduce", **options))
        context.set_default_timeout(PATIENCE)
        outside = re.compile(rf"^(?!{re.escape(app.url)}/)http")
        context.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
        if guest:
            context.add_init_script(f"localStorage['afs-visitor'] = '{guest.headers['afs-visitor']}'")
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
        page.goto(f"{app.url}/{path}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def swapped(app, clip):
    with Guest(app.url) as guest:
        guest.swap(PORTRAIT, clip, seconds=1).raise_for_status()
        guest.wait()
        yield guest


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, role, file):
    expect(page.locator('[data-part="keeping"]')).to_contain_text("Only this browser")
    page.locator(f'[data-slot="{role}"] input[type="file"]').set_input_files(file)
    return page.locator(f'[data-slot="{role}"]')


def download(page, name, folder):
    with page.expect_download() as started:
        press(page, name)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_upload_train_refresh_stop_play_download_verify_and_delete(visit, app, clip, tmp_path):
    page, others = visit(), set(app.folder.iterdir())
    bad = choose(page, "target", {"name": MARKUP, "mimeType": "video/mp4", "buffer": secrets.token_bytes(999)})
    expect(bad.get_by_role("alert")).to_contain_text(f"{MARKUP}: could not be read (it is damaged")
    expect(choose(page, "target", clip).get_by_alt_text("Face 1")).to_be_visible()
    Image.fromarray(np.hstack([Image.open(portrait) for portrait in PORTRAITS])).save(tmp_path / "two.jpg")
    choose(page, "source", tmp_path / "two.jpg").get_by_role("radio", name="Face 2").check()
    press(page, "Swap")
    expect(page.get_by_text("Tick the box")).to_be_visible()

    page.get_by_label("Everyone shown is an adult").check()
    press(page, "Swap")
    expect(page.get_by_text("First look")).to_be_visible()
    page.reload()
    expect(page.get_by_text(re.compile("Training, about .* left"))).to_be_visible()
    expect(page.get_by_alt_text("Faces of the target")).to_be_visible()
    expect(page.get_by_text(re.compile(r"total: \d"))).to_be_visible()
    press(page, "Stop")
    expect(page.get_by_role("button", name="Continue training")).to_be_visible()
    expect(page.get_by_text(CAPTION)).to_be_visible()

    page.get_by_label("Show the mask").check()
    expect(page.get_by_text("Blue is replaced")).to_be_visible()
    press(page, "Play")
    page.wait_for_function("document.querySelector('[data-part=after] video')?.currentTime > 0.2")
    press(page, "Pause")
    result = download(page, "Download the swap", tmp_path)
    marks = verify(result)
    assert marks.watermark and marks.c2pa == "valid" and marks.consent
    assert f"{DEFAULT_METHOD}.safetensors" in zipfile.ZipFile(download(page, "Download the model", tmp_path)).namelist()

    page.get_by_role("link", name="Verify").click()
    expect(page.get_by_text("No mark does not prove that a clip is real")).to_be_visible()
    for file, verdict in ((result, "marked as a face swap"), (clip, "No mark of afs")):
        with page.expect_file_chooser() as chooser:
            press(page, "Choose a file")
        chooser.value.set_files(file)
        expect(page.get_by_role("heading", name=verdict)).to_be_visible()

    page.go_back()
    (folder,) = (path for path in set(app.folder.iterdir()) - others if path.is_dir())
    expect(page.get_by_text(CAPTION)).to_be_visible()
    press(page, "Delete my data")
    expect(page.get_by_text("1. The new face")).to_be_visible()
    assert not folder.is_dir()


def test_recording_gives_a_face_and_the_sample_takes_one_click(visit, swapped):
    page = visit()
    slot = page.locator('[data-slot="source"]')
    expect(page.locator('[data-part="keeping"]')).to_contain_text("Only this browser")
    page.evaluate(f"() => {{ {CAMERA % swapped.state()['uploads']['source']['faces'][0]} }}")
    slot.get_by_role("button", name="Record").click()
    press(page, "Start recording")
    began = slot.locator("video").evaluate("video => video.currentTime")
    page.wait_for_function(f"document.querySelector('[data-slot=source] video').currentTime > {began + 1.5}")
    press(page, "Stop recording")
    expect(slot.get_by_alt_text("Face 1")).to_be_visible()

    press(page, "Try the sample")
    expect(page.get_by_text("Video by Wolfgang Langer")).to_be_visible()
    expect(page.locator('[data-part="after"] video')).to_have_js_property("videoWidth", 640)


def test_compare_with_another_tool_scrub_and_make_a_study(visit, swapped, clip):
    page = visit("compare", swapped)
    page.get_by_label(DEFAULT_METHOD).uncheck()
    expect(choose(page, "added", clip).get_by_alt_text("Face 1")).to_be_visible()
    page.get_by_label("The tool's name").fill("Mine")
    press(page, "Compare")
    expect(page.get_by_text("Consent is needed")).to_be_visible()
    page.get_by_label("Everyone shown is an adult").check()
    press(page, "Compare")
    expect(page.get_by_role("columnheader")).to_have_text(["Measure", "Unit", "warp", "Mine", "no swap"])
    expect(page.get_by_alt_text("Each measure with its interval")).not_to_have_js_property("naturalWidth", 0)

    page.get_by_label("Left of the divider").select_option(label="Mine")
    page.get_by_label("Divider", exact=True).fill("30")
    expect(page.locator('[data-part="right"]')).to_have_css("clip-path", "inset(0px 0px 0px 30%)")
    page.wait_for_function("document.querySelector('[aria-label=Frame]').max != 1")
    page.get_by_label("Frame", exact=True).fill("0.5")
    expect(page.locator(".screen video")).to_have_count(5)
    for video in page.locator(".screen video").all():
        expect(video).to_have_js_property("currentTime", 0.5)

    press(page, "Make a rating study")
    page.get_by_role("link", name="Open it").click()
    expect(page.get_by_text("There are no votes yet")).to_be_visible()


def test_annotate_and_fine_tune(visit, swapped):
    page, before = visit("annotate", swapped), swapped.get("files/mask").content
    expect(page.locator(".editor .status")).to_have_text("Proposed by the model")
    press(page, "Fine-tune")
    expect(page.get_by_text("There is nothing to learn from yet")).to_be_visible()
    press(page, "Accept and next")
    expect(page.get_by_text("1 of 12 done")).to_be_visible()
    press(page, "Fine-tune")
    expect(page.get_by_alt_text("Masks after fine-tuning")).to_have_js_property("naturalHeight", 256)
    swapped.wait()
    assert swapped.get("files/mask").raise_for_status().content != before


def test_behind_a_proxy_the_results_page_needs_the_secret(visit, tmp_path):
    page = visit("results", extra_http_headers=PROXIED)
    page.get_by_label("Owner's secret").fill("guess")
    press(page, "Sign in")
    expect(page.get_by_text("That is not the owner's secret")).to_be_visible()
    expect(page.get_by_text("Make a study")).to_be_hidden()
    page.get_by_label("Owner's secret").fill("open sesame")
    press(page, "Sign in")
    expect(page.get_by_text("Make a study")).to_be_visible()
    if page.get_by_text("Your studies").is_visible():
        page.get_by_text("Make a study").click()
    page.locator('input[type="file"]').set_input_files(generated_comparison(tmp_path, ".png", ["warp"]))
    expect(page.get_by_text("warp")).to_be_visible()
    page.get_by_label("Everyone shown is an adult").check()
    press(page, "Make the study")
    expect(page.get_by_text("There are no votes yet")).to_be_visible()
