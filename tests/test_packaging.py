"""The bounds in pyproject.toml, the pins in requirements*.txt, the README and the imports agree."""

import ast
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from afs import extras
from afs.annotate import widget
from afs.errors import AfsError
from afs.faces.fan import FanFinder
from afs.faces.recognise import fetch_arcface
from afs.study.store import Store
from scripts import lock

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
GROUPS = {"core": PROJECT["dependencies"], **PROJECT["optional-dependencies"]}
README = (ROOT / "README.md").read_text(encoding="utf-8")


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("group", GROUPS)
def test_every_dependency_has_an_upper_bound_and_a_pin_within_it(group):
    pins = lock.read_pins(lock.SUITE) + (lock.read_pins(lock.DEVELOPMENT) if group == "dev" else [])
    versions = dict(pin.partition(" ;")[0].split("==") for pin in pins)
    for line in GROUPS[group]:
        requirement = Requirement(line)
        assert "<" in {clause.operator for clause in requirement.specifier}, line
        if lock.is_pinned(line):
            assert versions[requirement.name] in requirement.specifier, f"{line}: run `make lock`"
        else:
            assert line in lines(lock.SUITE), f"{line}: run `make lock`"


def test_a_space_can_install_the_pins_before_it_has_the_repository():
    requirements = [Requirement(line) for line in lines(lock.SUITE)[1:]]  # an option or a path would not parse
    assert not [requirement for requirement in requirements if requirement.url]
    assert all(map(lock.is_pinned, lock.read_pins(lock.SUITE)))
    assert f"gradio=={re.search(r'sdk_version: (.*)', README)[1]}" in lines(lock.SUITE)
    assert re.search(r'python_version: "(.*)"', README)[1] in lock.PYTHONS


def test_the_supported_pythons_are_those_whose_wheels_are_checked():
    allowed = SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(30))
    assert list(allowed) == lock.PYTHONS
    for name in ("README.md", "Makefile", "docs/install.md"):
        assert f"Python {lock.PYTHONS[0]} to {lock.PYTHONS[-1]}" in (ROOT / name).read_text(encoding="utf-8"), name


def test_the_package_declares_what_it_imports_and_imports_what_it_requires():
    modules = set()
    for path in (ROOT / "afs").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                modules.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.split(".")[0])
    modules -= {*sys.stdlib_module_names, "afs", "spaces"}  # a Space brings `spaces` itself
    providers = metadata.packages_distributions()
    imported = names(providers[module][0] for module in modules)
    assert imported <= names(line for group, required in GROUPS.items() if group != "dev" for line in required)
    assert names(GROUPS["core"]) - imported <= {"lpips", "pip", "torchvision"}  # pyproject.toml gives their reasons


@pytest.mark.parametrize(
    ("module", "extra", "use"),
    [
        ("face_alignment", "paper", lambda folder: FanFinder()),
        ("insightface.utils.storage", "paper", lambda folder: fetch_arcface()),
        ("psycopg", "postgres", lambda folder: Store(folder, f"postgresql:///afs?host={folder}")),
        ("anywidget", "notebooks", lambda folder: runpy.run_path(widget.__file__)),
    ],
)
def test_a_missing_extra_gives_one_line_with_the_command(module, extra, use, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr(sys, "executable", "/my env/python")
    with pytest.raises(AfsError, match=f"^{module} is not installed") as error:
        use(tmp_path)
    assert shlex.split(str(error.value).partition("run: ")[2]) == [
        "/my env/python",
        "-m",
        "pip",
        "install",
        *GROUPS[extra],
    ]


def test_an_installed_wheel_takes_the_command_from_its_metadata(tmp_path, monkeypatch):
    (tmp_path / "afs-1.dist-info").mkdir()
    required = ["av<20", 'box<2,>=1; extra == "paper"', 'other; extra == "dev"']
    (tmp_path / "afs-1.dist-info/METADATA").write_text(
        "Name: afs\n" + "".join(f"Requires-Dist: {r}\n" for r in required)
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(extras, "PYPROJECT", tmp_path / "pyproject.toml")
    with pytest.raises(AfsError, match=r'-m pip install "box<2,>=1"$'):
        extras.import_extra("a_missing_module", "paper")


def test_every_module_outside_the_course_imports_without_the_extras():
    optional = names(line for group, required in GROUPS.items() if group != "core" for line in required)
    optional -= {"httpx", "packaging"}  # the tests use these directly, and Gradio installs them anyway
    optional -= {"sphinx"}  # SciPy imports from it if sys.modules has its name, even as hidden
    hidden = [module for module, providers in metadata.packages_distributions().items() if names(providers) & optional]
    paths = [path.relative_to(ROOT).with_suffix("") for path in (ROOT / "afs").rglob("[!_]*.py")]
    modules = {".".join(path.parts) for path in paths if path.parts[1] != "course"} - {widget.__name__}
    assert {"onnx", "face_alignment", "IPython"} <= set(hidden)
    program = f"import sys; sys.modules.update(dict.fromkeys({hidden})); import {', '.join(sorted(modules))}"
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
