"""The notebooks' links and diagrams work in JupyterLab, started as the README says."""

import re
import shutil

from playwright.sync_api import expect

from tests.annotate.driving import LAB_CONFIG, PATIENCE, running_lab
from tests.course.notebooks import FOLDER, NOTEBOOKS, prose, read

ROOT = FOLDER.parent


def links(path):
    text = prose(read(path)) if path.suffix == ".ipynb" else path.read_text(encoding="utf-8")
    return re.findall(r"\]\((?!https:)([\w./-]+\.\w+)[#)]", text)


def test_the_readme_and_make_start_the_lab_above_the_notebooks():
    """In `jupyter lab notebooks`, docs/ and assets/ are out of reach."""
    for path in (ROOT / "README.md", ROOT / "Makefile", *ROOT.glob("docs/*.md")):
        commands = re.findall(r"jupyter lab([^`\n$]*)", path.read_text(encoding="utf-8"))
        assert {options.strip() for options in commands} <= {f"--config {LAB_CONFIG.name}"}, path.name


def test_the_lab_serves_every_link_and_shows_a_diagram_and_a_page(page, tmp_path):
    root = tmp_path / "checkout"
    for name in ("notebooks", "docs", "assets", "afs", "scripts"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("*.safetensors", "__pycache__"))
    for path in ROOT.glob("*.md"):
        shutil.copy(path, root)
    with running_lab(root) as address:
        page.goto(address)
        notebook = page.locator(".jp-Notebook")
        expect(notebook.get_by_role("heading", level=1)).to_contain_text("0. ", timeout=PATIENCE)
        for path in (*NOTEBOOKS, *FOLDER.glob("solutions/*.md")):
            for link in links(path):
                target = (path.parent / link).resolve().relative_to(ROOT).as_posix()
                reply = page.request.get(f"{address.partition('?')[0]}api/contents/{target}?content=0")
                assert reply.ok, f"{path.name}: {link}"

        notebook.locator("a[href*='docs/symbols.md']").first.click()
        expect(page.locator(".jp-MarkdownViewer h1")).to_contain_text("Symbols", timeout=PATIENCE)
        page.get_by_role("tab", name=NOTEBOOKS[0].name).click()
        page.wait_for_function("document.querySelector('.jp-Notebook img[src*=\"pipeline.svg\"]')?.naturalWidth > 0")
