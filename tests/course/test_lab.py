"""A student's clicks on one of the course's notebooks, in real JupyterLab."""

import shutil

from playwright.sync_api import expect

from afs.annotate.labels import Label
from afs.course.samples import workspace
from tests.annotate.driving import PATIENCE, Editor
from tests.course.notebooks import FOLDER


def test_a_slider_and_the_polygon_editor(jupyterlab, page, tmp_path):
    shutil.copy(FOLDER / "06_segmentation.ipynb", tmp_path)
    page.goto(jupyterlab.replace("annotate.ipynb", "06_segmentation.ipynb"))
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    page.locator(".editor").wait_for(state="attached")
    page.get_by_text("| Idle").wait_for()

    page.locator(".jp-Cell", has_text="Try it: which loss minds which mistake?").evaluate("c => c.scrollIntoView()")
    picture = page.locator("img.widget-image")
    before = picture.screenshot()
    address = picture.get_attribute("src")
    page.locator(".noUi-handle").press("ArrowRight")
    expect(page.locator(".widget-readout")).to_have_text("4")
    expect(picture).not_to_have_attribute("src", address, timeout=PATIENCE)
    picture.evaluate("image => image.decode()")
    assert picture.screenshot() != before

    editor, surface = Editor(page), page.locator(".surface image")
    page.locator(".editor").evaluate("editor => editor.scrollIntoView({block: 'center'})")
    surface.wait_for()
    editor.button("Occluder").click()
    editor.click((28, 12), (36, 12), (36, 18), (28, 18))  # in 64ths of the width and 48ths of the height
    editor.press("Enter")
    editor.shows("Saved")
    label = Label.load(workspace("labels") / "hand.json")
    assert not label.model_labelled and label.area("face")[80, 128] and not label.mask()[80, 128]
    label.path.unlink()  # the other tests expect this exercise undone
