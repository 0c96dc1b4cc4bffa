"""The package's shape: which way imports run, and what a fresh start may cost."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import afs
from afs.demo import PORTRAITS

ROOT = Path(afs.__file__).parent
# Each may import only from later rows. A module that is named here has its own row, apart from its package's.
LAYERS = [
    "__main__",
    "cli",
    "ui course",
    "__init__",
    "api",
    "study",
    "metrics",
    "demo",
    "training",
    "swap",
    "methods",
    "model",
    "segment",
    "training.loop",
    "training.augment training.optimiser training.processes",
    "model.checkpoint parts",
    "warp annotate presets",
    "faces",
    "nets tensors",
    "media",
    "consent downloads",
    "arrays files extras",
    "errors",
    "__version__",
]
DEPTH = {name: depth for depth, row in enumerate(LAYERS) for name in row.split()}
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}
HEAVY = {"torch", "cv2", "numpy", "gradio", "av"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def layer(module):
    parts = module.removeprefix("afs.").split(".")
    if module == "afs" or parts[0] in afs.__all__:
        return "__init__"
    return name if (name := ".".join(parts[:2])) in DEPTH else parts[0]


def imported_by(part):
    return {name for module, path in MODULES.items() if layer(module) == part for name in imports(path)}


def loaded_by(code):
    program = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return set(done.stdout.split())


@pytest.mark.parametrize("part", sorted(set(map(layer, MODULES))))
def test_imports_run_one_way(part):
    used = {layer(name) for name in imported_by(part) if name.split(".")[0] == "afs"}
    assert not {other for other in used - {part} if DEPTH[other] <= DEPTH[part]}


def test_nets_is_the_paper_in_plain_torch():
    outside = {name.split(".")[0] for name in imported_by("nets") if not name.startswith("afs.nets.")}
    assert outside <= {"torch", "collections", "dataclasses", "itertools", "math", "typing"}
    for path in (ROOT / "nets").glob("*.py"):
        text = path.read_text(encoding="utf-8").lower()
        assert not [word for word in ("guide", "ours:", "gradient_loss", "structure_loss") if word in text], path


def test_swapping_loads_nothing_from_training(pair, tmp_path):
    call = f"afs.load({str(pair.folder)!r}).swap({str(PORTRAITS[0])!r}, consent=True, face=1)"
    loaded = loaded_by(
        f"import afs; {call}.save({str(tmp_path / 'out.png')!r}); "
        "from afs.methods.registry import METHODS, find_method; [*map(find_method, METHODS)]"
    )
    assert (tmp_path / "out.png").exists()
    assert not [name for name in loaded if name.startswith(("afs.training", "accelerate"))]


def test_help_loads_no_heavy_library():
    loaded = loaded_by("import afs.cli; afs.cli.main(['--help'])")
    assert "afs.cli.train" in loaded
    assert not HEAVY & loaded


def test_importing_the_package_loads_no_heavy_library():
    assert not HEAVY & loaded_by("import afs")


def test_only_code_that_marks_them_reads_unmarked_frames():
    readers = {module for module, path in MODULES.items() if any("swap._frames" in name for name in imports(path))}
    assert readers == {"swap.pipeline"}


def parallel_assignments(source):
    """The lines with a tuple literal on the right of a tuple assignment, except those that only permute names."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple):
            values = sorted(map(ast.unparse, node.value.elts))
            tuples = [target for target in node.targets if isinstance(target, ast.Tuple | ast.List)]
            if any(sorted(map(ast.unparse, target.elts)) != values for target in tuples):
                yield node.lineno


def test_each_line_assigns_one_thing():
    sample = "a, b = x, y\na, b = b, a\na, b, c = b, c, a\na, b = pair\npair = a, b\na, b = b, a + b"
    assert list(parallel_assignments(sample)) == [1, 6]
    sources = {module: path.read_text(encoding="utf-8") for module, path in MODULES.items()}
    assert not [f"{module}:{line}" for module, source in sources.items() for line in parallel_assignments(source)]
