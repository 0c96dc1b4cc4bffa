"""Sphinx's settings for `make site`: the README, docs/, and the notebooks with their shipped outputs."""

import base64
import json
import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

ROOT = Path(__file__).resolve().parents[2]
MENU = {
    "Course": ["notebooks/*", "docs/symbols", "docs/glossary", "docs/teaching", "docs/site/solutions"],
    "Manual": re.findall(r"\]\((docs/[\w-]+)\.md\)", (ROOT / "README.md").read_text("utf-8").partition("## Docs")[2]),
    "Project": ["CHANGELOG", "NOTICE"],
}
MENU["Manual"] = [page for page in MENU["Manual"] if page not in MENU["Course"]]
DOWNLOAD = '\n\n<a href="../colab/{name}.ipynb" download>Download this notebook</a> for Colab, diagrams included.'

project = html_title = "afs"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "NOTICE.md", "docs/**", "notebooks/*", "notebooks/solutions/*"]
exclude_patterns = [".*", "**/.*", "out", "build"]
extensions = ["myst_nb", "sphinx-mathjax-offline"]
highlight_language = "none"
smartquotes = False  # it would turn --consent into a dash

myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
nb_execution_mode = "off"
nb_render_markdown_format = "myst"  # outputs hold tables
mathjax3_config = {"chtml": {"matchFontHeight": False, "scale": 1.1}}

html_theme = "furo"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
html_use_index = False


def add_navigation(_app: Sphinx, page: str, source: list[str]) -> None:
    """Give the README the menu, and each notebook its download link."""
    if page == root_doc:
        for caption, pages in MENU.items():
            source[0] += "\n".join(["\n```{toctree}", ":hidden:", ":glob:", f":caption: {caption}", *pages, "```\n"])
    elif (ROOT / f"{page}.ipynb").exists():
        notebook = json.loads(source[0])
        opening = notebook["cells"][0]
        opening["source"] = "".join(opening["source"]) + DOWNLOAD.format(name=Path(page).name)
        notebook["metadata"]["language_info"]["pygments_lexer"] = "ipython3"
        source[0] = json.dumps(notebook)


def embedded(link: re.Match[str]) -> str:
    return f"](data:image/svg+xml;base64,{base64.b64encode((ROOT / link[1]).read_bytes()).decode()})"


def add_files(app: Sphinx, error: Exception | None) -> None:
    """Write index.html, and copies of the notebooks for Colab, which cannot show a picture by its relative path."""
    if error:
        return
    shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")
    (app.outdir / "colab").mkdir(exist_ok=True)
    for path in ROOT.glob("notebooks/*.ipynb"):
        text = re.sub(r"\]\(\.\./(assets/\w+\.svg)\)", embedded, path.read_text("utf-8"))
        (app.outdir / "colab" / path.name).write_text(text, "utf-8")


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_files)
