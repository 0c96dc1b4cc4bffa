"""The package's shape: which way imports run, and what a fresh start may cost."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import afs

ROOT = Path(afs.__file__).parent
# Each may import only from later rows.
LAYERS = ["__main__", "cli", "ui course", "service", "study", "metrics", "swap", "training", "annotate presets"]
LAYERS += ["faces", "nets", "media", "consent downloads", "files", "errors", "__init__ __version__"]
DEPTH = {name: depth for depth, row in enumerate(LAYERS) for name in row.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


@pytest.mark.parametrize("part", sorted({path.relative_to(ROOT).parts[0] for path in ROOT.rglob("*.py")}))
def test_imports_run_one_way(part):
    own = Path(part).stem
    used = [name for path in [*(ROOT / part).rglob("*.py"), *ROOT.glob(f"{own}.py")] for name in imports(path)]
    assert not {name[1] for name in used if name[0] == "afs" and name[1] != own and DEPTH[name[1]] <= DEPTH[own]}
    if own == "nets":
        assert not {name[0] for name in used} & {"cv2", "pathlib", "safetensors"}


def test_help_loads_no_heavy_library():
    code = "import sys, afs.cli\ntry: afs.cli.main(['--help'])\nfinally: print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "afs.cli.train" in loaded
    assert not {"torch", "cv2", "numpy", "gradio", "av"} & set(loaded)
