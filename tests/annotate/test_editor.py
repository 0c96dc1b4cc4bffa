"""The editor in a real browser, through Gradio and through JupyterLab."""

import gradio as gr
import pytest
from playwright.sync_api import expect

from afs.annotate.labels import Label, Polygon
from afs.annotate.session import FIRST_RANKED, AnnotationSession
from afs.ui.editor import annotation_editor, reopen
from tests.annotate.driving import PATIENCE, Editor
from tests.annotate.helpers import HEIGHT, WIDTH, block, corners, iou, picture, propose


@pytest.fixture(scope="module")
def app():
    sessions = {}
    with gr.Blocks(analytics_enabled=False) as blocks:
        editor = annotation_editor(lambda request: sessions[request.query_params["visitor"]])
        gr.Button("Reopen").click(reopen, outputs=editor)
    _, url, _ = blocks.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)
    yield url, sessions
    blocks.close()


@pytest.fixture
def visit(app, page, tmp_path):
    def visit(model, status):
        url, sessions = app
        sessions[tmp_path.name] = AnnotationSession(tmp_path, model)
        page.goto(f"{url}?visitor={tmp_path.name}")
        editor = Editor(page)
        editor.shows(status)
        return editor

    return visit


def test_draw_drag_and_save(visit, tmp_path):
    picture(tmp_path / "<b>${a}.png"), picture(tmp_path / "b.png")
    editor = visit(None, "No label yet")
    face = block(10, 10, 50, 40)

    def saved():
        editor.shows("Saved")
        return Label.load(tmp_path / "<b>${a}.json")

    editor.click((10, 10), (50, 10), (35, 25), (10, 40), (10, 10))
    assert iou(saved().mask(), face) < 0.7
    editor.drag((35, 25), (50, 40))
    assert (saved().mask() == face).all()

    editor.drag((30, 10), (30, 2))  # inserts a point
    assert saved().mask()[5, 30] and len(saved().polygons[0].points) == 5
    editor.click((30, 2), button="right")
    assert (saved().mask() == face).all()
    editor.press("Control+z")
    assert saved().mask()[5, 30]

    width = editor.at(WIDTH, 0)[0] - editor.at(0, 0)[0]
    editor.press("Control+y", "+", "o")
    assert editor.at(WIDTH, 0)[0] - editor.at(0, 0)[0] == pytest.approx(1.5 * width, abs=1)
    editor.click(*corners(20, 20, 30, 30))
    editor.press("Enter", "n")
    editor.shows("No label yet")
    editor.press("a", "p")  # the key does not accept an image with no face
    assert (saved().mask() == face & ~block(20, 20, 30, 30)).all() and not saved().model_labelled
    assert not (tmp_path / "b.json").exists()
    dashes = "path => getComputedStyle(path).strokeDasharray"
    assert editor.page.locator(".face.line").last.evaluate(dashes) == "none"
    assert editor.page.locator(".occluder.line").last.evaluate(dashes) != "none"
    expect(editor.page.locator(".editor option").first).to_have_text("✓ <b>${a}.png")


def test_a_proposal_is_saved_only_once_changed_or_accepted(visit, tmp_path):
    picture(tmp_path / "a.png", 250), picture(tmp_path / "doubtful.png", 60)
    editor = visit(propose, "Proposed by the model")
    path = tmp_path / "doubtful.json"
    editor.click((30, 25))  # one point is no outline yet
    editor.press("Escape")
    editor.shows("Proposed by the model")
    assert not path.exists()
    editor.drag((30, 10), (30, 5))
    editor.shows("Saved")
    assert path.exists()
    editor.press("Control+z")
    editor.shows("Proposed by the model")
    assert not path.exists()
    editor.press("a")
    expect(editor.page.locator(".editor option:checked")).to_have_text("○ a.png", timeout=PATIENCE)
    assert iou(Label.load(path).mask(), block(10, 10, 50, 40)) > 0.95 and not Label.load(path).model_labelled
    assert not (tmp_path / "a.json").exists()
    editor.drag((30, 10), (30, 5))
    editor.button("Ask the model").click()
    editor.shows("Proposed by the model")
    assert not (tmp_path / "a.json").exists()


def test_images_that_are_ranked_later_move_up_but_never_past_the_open_one(visit, page, tmp_path):
    for number in range(FIRST_RANKED + 1):
        picture(tmp_path / f"{number:02}.png", 250 - number)
    picture(tmp_path / "doubtful.png", 60)
    editor = visit(propose, "Proposed by the model")
    expect(page.locator(".editor .progress")).to_have_text(f"0 of {FIRST_RANKED + 2} done", timeout=PATIENCE)
    editor.button("Next image").click()
    names = [f"○ {name}.png" for name in (FIRST_RANKED - 1, "doubtful", FIRST_RANKED)]
    expect(page.locator(".editor option:checked")).to_have_text(names[1], timeout=PATIENCE)
    assert page.locator(".editor option").all_text_contents()[:3] == names
    picture(tmp_path / "new.png")
    page.get_by_role("button", name="Reopen").click()
    expect(page.locator(".editor option")).to_have_count(FIRST_RANKED + 3, timeout=PATIENCE)


def test_touch_and_a_label_changed_elsewhere(visit, page, tmp_path):
    theirs = Label(picture(tmp_path / "a.png"), WIDTH, HEIGHT, [Polygon("face", corners(1, 1, 9, 9))])
    editor = visit(None, "No label yet")
    screen = page.context.new_cdp_session(page)

    def swipe(start, end):
        steps = [[dict(zip("xy", editor.at(*point), strict=True)) for point in points] for points in (start, end)]
        for kind, points in zip(("touchStart", "touchMove", "touchEnd"), (*steps, []), strict=True):
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    theirs.save()
    for point in (10, 10), (50, 10), (40, 30), (10, 40):
        page.touchscreen.tap(*editor.at(*point))
    editor.button("Finish").tap()
    editor.shows("Not saved")
    assert Label.load(theirs.path) == theirs
    editor.button("Save mine").tap()
    editor.shows("Saved")
    swipe([(40, 30)], [(50, 40)])
    width = editor.at(WIDTH, 0)[0] - editor.at(0, 0)[0]
    swipe([(25, 25), (35, 25)], [(20, 25), (40, 25)])
    editor.shows("Saved")
    assert editor.at(WIDTH, 0)[0] - editor.at(0, 0)[0] == pytest.approx(2 * width, rel=0.02)
    assert (Label.load(theirs.path).mask() == block(10, 10, 50, 40)).all()


def test_points_are_placed_chosen_and_moved_by_keyboard(visit, page, tmp_path):
    picture(tmp_path / "a.png"), picture(tmp_path / "b.png")
    editor = visit(None, "No label yet")

    def points():
        editor.shows("Saved")
        return Label.load(tmp_path / "a.json").polygons[0].points

    page.locator(".editor").focus()
    editor.press("Space", "Space", *["Shift+ArrowRight"] * 5, "Space", *["Shift+ArrowDown"] * 5, "Space", "Enter")
    first, second, third = points()
    assert first == pytest.approx((WIDTH / 2, HEIGHT / 2), abs=0.1)
    assert second[0] - first[0] == pytest.approx(third[1] - second[1], abs=0.1) and second[0] > first[0] + 5
    editor.press("Escape", ".", ".", "Shift+ArrowUp")
    assert points()[::2] == [first, third] and points()[1][1] < second[1] - 1
    editor.press("Control+z")
    assert points() == [first, second, third]
    editor.press("Escape", "ArrowRight")  # with no point chosen, the arrows change the image
    editor.shows("No label yet")


@pytest.mark.parametrize("lost", ["request", "reply"])
def test_an_outline_outlasts_a_network_cut_and_a_reload_opens_the_same_image(visit, page, tmp_path, lost):
    picture(tmp_path / "a.png"), picture(tmp_path / "b.png")
    editor = visit(None, "No label yet")
    page.route("**/*", lambda route: (lost == "reply" and route.fetch(), route.abort()))
    with page.expect_event("requestfailed"):
        editor.click(*corners(10, 10, 50, 40))
    editor.press("Enter")
    editor.shows("Saving…")
    page.unroute_all(behavior="wait")
    editor.shows("Saved")  # Gradio has reloaded the page
    assert (Label.load(tmp_path / "a.json").mask() == block(10, 10, 50, 40)).all()
    page.reload()
    editor.shows("Saved")
    expect(page.locator(".editor option:checked")).to_have_text("✓ a.png")


def test_the_widget_in_jupyterlab(jupyterlab, page, tmp_path):
    picture(tmp_path / "a.png"), picture(tmp_path / "b.png")
    page.goto(jupyterlab)
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-Cell .cm-content").click()
    editor = Editor(page)
    editor.press("Control+Enter")
    editor.shows("No label yet")
    editor.click(*corners(10, 10, 50, 40))
    editor.press("Enter", "m", "a")  # in a notebook, these keys would edit the cell, change its type and add another
    editor.shows("No label yet")
    assert (Label.load(tmp_path / "a.json").mask() == block(10, 10, 50, 40)).all()
    expect(page.locator(".jp-Cell")).to_have_count(1)
