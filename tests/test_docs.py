"""The docs point at things that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def text(path):
    return path.read_text(encoding="utf-8")


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text(page))
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


def test_every_equation_and_table_is_mapped_to_its_code_test_and_notebook():
    mapped = {"Eq": set(), "Table": set()}
    for place, code, tests, notebook in re.findall(
        r"(?m)^\| (.*) \| (.*) \| (.*) \| (\d\d) \|$", text(ROOT / "docs/paper.md")
    ):
        for kind, numbers in re.findall(r"(Eq|Table)[s.]? ([\d, –]+)", place):
            for first, last in re.findall(r"(\d+)–?(\d*)", numbers):
                mapped[kind].update(range(int(first), int(last or first) + 1))
        for name in re.findall("`(.*?)`", code):
            if name.endswith((".py", "/")):
                file = ROOT / "afs" / name
            assert file.exists() and (file.match(name.rstrip("/")) or name in text(file)), name
        assert all((ROOT / "tests" / name).exists() for name in re.findall("`(.*?)`", tests)), tests
        assert list(ROOT.glob(f"notebooks/{notebook}_*.ipynb"))
    assert mapped == {"Eq": set(range(1, 18)), "Table": set(range(1, 7))}
