"""`make site`. Sphinx fails on a link to a page, a heading or a picture that is missing."""

import json
import re
import shlex
import subprocess
import sys
from urllib.parse import unquote

import pytest

from tests.course.notebooks import FOLDER, NOTEBOOKS

ROOT = FOLDER.parent


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    recipe = re.search(r"sphinx-build (.*) \$\(ARGS\)", (ROOT / "Makefile").read_text(encoding="utf-8"))[1]
    arguments = [folder / word if word.endswith(("build/site", "out/site")) else word for word in shlex.split(recipe)]
    built = subprocess.run([sys.executable, "-m", "sphinx", "-q", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return folder / "out/site"


def test_every_page_is_there_and_loads_only_the_sites_own_files(site):
    sources = [*NOTEBOOKS, *FOLDER.glob("solutions/*.md"), *ROOT.glob("docs/*.md")]
    for page in [site / "index.html", *(site / path.relative_to(ROOT).with_suffix(".html") for path in sources)]:
        html = page.read_text(encoding="utf-8")
        for tag, address in re.findall(r'<(\w+)[^<>]*? (?:href|src)="([^"#]+)', html):
            if not (address.startswith("data:") or (tag == "a" and address.startswith("https://"))):
                assert (page.parent / unquote(address.partition("?")[0])).is_file(), f"{page.name}: {address}"


def test_the_copies_for_colab_hold_their_diagrams(site):
    for path in NOTEBOOKS:
        original = path.read_text(encoding="utf-8")
        copy = (site / "colab" / path.name).read_text(encoding="utf-8")
        assert copy.count("](data:image/svg+xml;base64,") == original.count("](../assets/")
        assert len(json.loads(copy)["cells"]) == len(json.loads(original)["cells"])


def test_a_browser_typesets_the_equations_with_no_network(site, browser):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((site / "docs/symbols.html").as_uri(), timeout=120_000)
        page.wait_for_function("window.MathJax?.startup?.promise?.then(() => true)", timeout=120_000)
        assert page.locator("mjx-container").count() == page.locator(".math").count() > 40
        assert page.locator("mjx-merror").count() == 0
