import subprocess
import sys

import pytest


@pytest.mark.parametrize("module", ["IPython", "ipywidgets"])
def test_without_the_notebooks_extra_the_error_says_how_to_install_it(module):
    program = f"import sys; sys.modules[{module!r}] = None; import afs.course.samples"
    last = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.splitlines()[-1]
    assert f"AfsError: {module} is not installed. For the `notebooks` extra, run: " in last
