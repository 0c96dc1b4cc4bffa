"""The Swap, Compare, Annotate and Verify pages in a real browser."""

import re
import secrets
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from afs.demo import PORTRAITS
from afs.media.verify import verify
from afs.methods import weights
from afs.presets import DEFAULT_METHOD
from tests.ui.driving import PATIENCE, QUIET, press, see, settle
from tests.ui.rig import PORTRAIT, PROXIED, App, excerpt

MARKUP = "<img src=x onerror=alert(1)> ${7*7}"
CAMERA = """navigator.mediaDevices.enumerateDevices = async () => [{ kind: "videoinput", deviceId: "", label: "" }];
navigator.mediaDevices.getUserMedia = async () => {
  const image = Object.assign(new Image(), { src: document.querySelector("#source-faces img").src });
  const canvas = Object.assign(document.createElement("canvas"), { width: 240, height: 240 });
  await image.decode();
  setInterval(() => canvas.getContext("2d").drawImage(image, 40, 40), 80);
  return canvas.captureStream();
}"""
# A refusal leaves the page before a test gives up, so the test's output keeps it.
LOG_TOASTS = """new MutationObserver(() => {
  const text = document.querySelector(".toast-wrap")?.textContent.trim();
  if (text !== window.toasts && (window.toasts = text)) console.log(text);
}).observe(document, { childList: true, subtree: true })"""
# Holds back the end of Gradio's stream of answers until the next event has joined, as a slow network may.
LATE_CLOSE = r"""{
  const plainFetch = window.fetch;
  let open = 0;
  const transform = async (text, body) => {
    for (const message of text.split(/(?<=\n\n)/)) {
      open -= message.includes("process_completed");
      while (message.includes("close_stream") && open < 1) await new Promise((wake) => setTimeout(wake, 100));
      body.enqueue(new TextEncoder().encode(message));
    }
  };
  window.fetch = async (resource, options) => {
    const response = await plainFetch(resource, options);
    open += response.url.includes("queue/join");
    if (!response.url.includes("queue/data")) return response;
    const text = response.body.pipeThrough(new TextDecoderStream());
    return new Response(text.pipeThrough(new TransformStream({ transform })));
  };
}"""
VIDEOS = "[...document.querySelectorAll('.in-step video')]"
TIMES = f"{VIDEOS}.map((video) => video.currentTime)"


@pytest.fixture
def visit(browser, app):
    """Opens a page in a fresh browser, which can reach the app and nothing else."""
    expect.set_options(timeout=QUIET)
    contexts, faults = [], []

    def visit(path="", url=app.url, script="", **options):
        contexts.append(context := browser.new_context(reduced_motion="reduce", **options))
        context.set_default_timeout(PATIENCE)
        outside = re.compile(rf"^(?!{re.escape(url)}/)http")
        context.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: print(message.text))
        page.add_init_script(f"{LOG_TOASTS};{script}")
        page.goto(f"{url}/{path}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


def go(page, name):
    settle(page)
    with page.expect_event("load"):
        page.get_by_role("link", name=name, exact=True).click()


def drawn(page):
    see(page, "listed in this browser only")
    settle(page)


def choose(page, role, file):
    drawn(page)
    page.locator(f"#{role}-files input[type=file]").set_input_files(file)


def listed(page, text):
    """Wait until the server has taken a file. The upload box shows its name too, but sooner."""
    see(page.locator(".notice"), text)
    settle(page)


def download(page, name, folder, **options):
    with page.expect_download() as started:
        press(page, name, **options)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def warp(page, target):
    """Swap the example's face into `target`, with no training."""
    drawn(page)
    page.locator("button.gallery-item").click()
    listed(page, "portrait-smiling.jpg")
    choose(page, "target", target)
    listed(page, target.name)
    expect(page.locator("#target-faces")).to_contain_text("✓ Face 1")
    page.get_by_label("Method").click()
    page.get_by_role("option", name="warp").click()
    page.get_by_label("Everyone shown is an adult").check()
    press(page, "Swap")
    see(page, "Swap by warp")
    settle(page)


def test_upload_pick_train_reload_stop_play_download_verify_and_delete(visit, app, clip, tmp_path):
    page, others = visit(), app.files()
    choose(page, "target", {"name": f"{MARKUP}.mp4", "mimeType": "video/mp4", "buffer": secrets.token_bytes(999)})
    see(page, ".mp4: could not be read (it is damaged")
    choose(page, "target", clip)
    see(page, "✓ Face 1")
    Image.fromarray(np.hstack([Image.open(portrait) for portrait in PORTRAITS])).save(tmp_path / "two.jpg")
    choose(page, "source", tmp_path / "two.jpg")
    listed(page, "two.jpg")
    other = page.locator("#source-faces").get_by_text(re.compile(r"^Face \d")).inner_text()
    page.locator("#source-faces").get_by_text(other).click()
    expect(page.locator("#source-faces")).to_contain_text(f"✓ {other}")
    page.reload()
    drawn(page)
    expect(page.locator("#source-faces")).to_contain_text(f"✓ {other}")
    press(page, "Swap")
    see(page, "Consent is needed")

    page.get_by_label("Everyone shown is an adult").check()
    press(page, "Swap")
    assert download(page, "Download the first look", tmp_path, during_job=True).name == "first-look.mp4"
    page.reload()
    see(page, re.compile("Training, about .* left"))
    see(page, "the network's swap below")
    see(page, "total")  # in the plot's legend
    expect(page.get_by_text("Download the model")).to_be_hidden()
    press(page, "Stop", during_job=True)
    see(page, "Continue training")
    see(page, f"Swap by {DEFAULT_METHOD}")

    settle(page)
    page.get_by_label("Show the mask").check()
    see(page, "blue is replaced")
    settle(page)
    page.wait_for_function(f"{VIDEOS}.length == 2 && {VIDEOS}.every((video) => video.readyState > 1)")
    page.locator(".in-step video").last.click()
    page.wait_for_function(f"{TIMES}.every((time) => time > 0.2)")
    page.locator(".in-step video").last.click()
    page.wait_for_function(f"Math.max(...{TIMES}) - Math.min(...{TIMES}) < 0.002")
    result = download(page, "Download the swap", tmp_path)
    marks = verify(result)
    assert result.name == "face-swap.mp4" and marks.watermark and marks.c2pa == "valid" and marks.consent
    assert page.request.get(page.locator(".in-step video").last.get_attribute("src")).body() == result.read_bytes()
    assert f"{DEFAULT_METHOD}.safetensors" in zipfile.ZipFile(download(page, "Download the model", tmp_path)).namelist()

    go(page, "Verify")
    see(page, "No mark does not prove that a clip is real")
    for file, verdict in ((result, "marked as a face swap"), (clip, "No mark of afs")):
        settle(page)
        page.locator("input[type=file]").first.set_input_files(file)
        see(page, verdict)

    go(page, "Swap")
    see(page, f"Swap by {DEFAULT_METHOD}")
    press(page, "Delete my data")
    with page.expect_event("load"):
        press(page, "Yes, delete them")
    see(page, "1. The new face")
    assert app.files() == others


def test_the_webcam_adds_to_a_persons_files_and_the_sample_takes_one_click(visit):
    page = visit()
    choose(page, "source", PORTRAIT)
    see(page, "✓ Face 1")
    settle(page)
    page.evaluate(f"() => {{ {CAMERA} }}")
    page.get_by_role("tab", name="Record a clip").first.click()
    page.get_by_text("Click to Access Webcam").first.click()
    page.wait_for_function("document.querySelector('video')?.currentTime > 0")
    page.get_by_label("start recording").click()
    began = page.locator("video").evaluate("video => video.currentTime")
    page.wait_for_function(f"document.querySelector('video').currentTime > {began + 1.5}")
    page.get_by_label(re.compile("(start|stop) recording")).click()
    see(page, re.compile(rf"{PORTRAIT.name}, \w+\.(webm|mp4)"))

    press(page, "Try the sample")
    see(page, "The sample has no sound")
    settle(page)
    expect(page.get_by_text("1. The new face")).to_be_hidden()
    expect(page.locator(".in-step video").last).to_have_js_property("videoWidth", 640)


def test_a_click_neither_overtakes_an_upload_nor_is_lost_as_the_stream_closes(visit):
    page = visit(script=LATE_CLOSE)
    drawn(page)
    swap = page.get_by_role("button", name="Swap", exact=True)
    for role, route in (("source", "upload"), ("target", "queue/join")):  # as it is sent, and as it is checked
        pattern = re.compile(rf"/gradio_api/{route}\b(?!_)")
        page.route(pattern, lambda _: None)
        with page.expect_request(pattern):
            choose(page, role, PORTRAIT)
        expect(swap).to_be_disabled()
        page.unroute(pattern)  # which lets the request go
        see(page.locator(f"#{role}-faces"), "✓ Face 1")
    press(page, "Swap")
    see(page, "Consent is needed")


def test_compare_make_one_study_annotate_and_fine_tune(visit, tmp_path):
    page = visit()
    warp(page, excerpt(tmp_path / "short.mp4", 2, 0.4))
    result = download(page, "Download the swap", tmp_path)
    go(page, "Compare")
    drawn(page)
    page.get_by_text("Add more clips").click()
    choose(page, "added", result)
    listed(page, result.name)
    page.get_by_label("Everyone shown is an adult").check()
    page.get_by_label("The tool's name").fill(MARKUP)
    press(page, "Compare")
    see(page, "onerror=alert(1)")  # in the refusal, as text
    page.get_by_label("The tool's name").fill("Bob's tool")
    press(page, "Compare")
    see(page, "Structural similarity")
    settle(page)
    expect(page.get_by_role("columnheader", name="Bob's tool").first).to_be_visible()
    expect(page.locator(".in-step video")).to_have_count(3)
    expect(page.locator("a[download='measures.csv']")).to_be_visible()
    still = page.locator("#slider img").first.get_attribute("src")
    page.get_by_label("Left of the divider").click()
    page.get_by_role("option", name="Bob's tool").click()
    settle(page)
    expect(page.locator("#slider img").first).not_to_have_attribute("src", still)

    page.get_by_text("Have volunteers rate").click()
    page.get_by_label("Title, shown to raters").fill("Our class")
    page.get_by_label("Whom raters can ask").fill("The teacher")
    press(page, "Make a rating study")
    see(page, re.compile("Our class.* is ready"))
    press(page, "Make a rating study")
    see(page, "was made earlier")

    go(page, "Annotate")
    drawn(page)
    expect(page.locator(".editor .status")).to_have_text("Proposed by the model", timeout=PATIENCE)
    press(page, "Fine-tune")
    see(page, "There are no labels yet")
    press(page, "Accept and next")
    see(page, re.compile(r"1 of \d+ done"))
    page.get_by_text("Export or import labels").click()
    press(page, "Export as LabelMe, COCO and masks")
    with page.expect_download() as started:
        page.locator("a[download='labels-labelme.zip']").click()
    started.value.save_as(labels := tmp_path / "labels.zip")
    choose(page, "labels", labels)
    see(page, "Labels imported: 1")
    press(page, "Fine-tune")
    see(page, "now has the new masks")

    page.set_viewport_size({"width": 390, "height": 800})
    go(page, "Compare")
    see(page, "fine-tuned since this comparison")
    expect(page.locator("#measure-lines table").first).to_contain_text("Bob's tool")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_only_the_owner_downloads_a_published_method(visit, own_models, hub, tmp_path):
    for file in weights.files("blendswap"):
        hub.publish(file, b"weights")
    with App(AFS_MODELS=own_models, HF_ENDPOINT=hub.url, HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="0") as app:
        page = visit(url=app.url)
        warp(page, PORTRAIT)
        go(page, "Compare")
        drawn(page)
        page.get_by_text("Download a published method").click()
        page.get_by_role("radio", name="blendswap").check()
        see(page, "not under its licence")
        press(page, "Download the weights")
        see(page, "was not downloaded")
        page.get_by_label("I will use these weights").check()
        page.set_extra_http_headers(PROXIED)
        press(page, "Download the weights")
        see(page, "Only the app's owner can do this")
        assert not hub.requests
        settle(page)
        page.set_extra_http_headers({})
        press(page, "Download the weights")
        see(page, "blendswap is ready")
        expect(page.get_by_role("checkbox", name="blendswap –")).to_be_visible()


def test_behind_a_proxy_the_results_page_needs_the_secret(visit):
    page = visit("results", extra_http_headers=PROXIED)
    page.get_by_label("Owner's secret").fill("guess")
    press(page, "Sign in")
    see(page, "That is not the owner's secret")
    expect(page.get_by_text("Make a study")).to_be_hidden()
    page.get_by_label("Owner's secret").fill("open sesame")
    press(page, "Sign in")
    see(page, "Make a study")
