"""Write requirements.txt and requirements-dev.txt: exact versions within the bounds of pyproject.toml.

uv resolves for every supported Python and platform at once. Versions that are already pinned are kept.
Nothing is written unless each pin has a wheel for each of them, so that no user needs a compiler.
Arguments are passed to `uv pip compile`, such as `--upgrade` or `--upgrade-package av==19.2.0`.
"""

import os
import re
import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
SUITE = ROOT / "requirements.txt"
DEVELOPMENT = ROOT / "requirements-dev.txt"
HEADER = "# Written by `make lock` from pyproject.toml. Do not edit."
COMPILE = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate"]
PYTHONS = ["3.12", "3.13", "3.14"]
PLATFORMS = ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"]
OLDEST_MACOS = "15.0"  # for OpenCV's wheel
# The right build of torch depends on the machine, and it chooses these packages. pip cannot replace itself on Windows.
UNPINNED = re.compile(r"torch|torchvision|triton|nvidia-.*|cuda-.*|setuptools|pip")
# A Space can add these to what it installs, so the pins must allow them. Gradio's `mcp` extra holds pydantic back.
SPACE_ADDITIONS = ["gradio[oauth,mcp]", "spaces"]


def is_pinned(requirement: str) -> bool:
    return not UNPINNED.fullmatch(Requirement(requirement).name)


def read_pins(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [line for line in lines if re.match(r"[\w.-]+==", line)]


def resolve(requirements: list[str], preferred: list[str], options: list[str]) -> list[str]:
    """Pin `requirements` and their dependencies, to the `preferred` pins where those fit."""
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "pins.txt")
        output.write_text("\n".join(preferred), encoding="utf-8")
        command = [*COMPILE, "--output-file", str(output), "--universal", "--python-version", PYTHONS[0], *options]
        subprocess.run(command, input="\n".join(requirements), text=True, check=True)
        return read_pins(output)


def require_wheels(requirements: list[str]) -> None:
    """Exit unless `requirements` can be installed from wheels alone on each supported Python and platform."""
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    for python, platform in product(PYTHONS, PLATFORMS):
        command = [*COMPILE, "--only-binary", ":all:", "--python-version", python, "--python-platform", platform]
        result = subprocess.run(command, input="\n".join(requirements), text=True, capture_output=True, env=environment)
        if result.returncode:
            advice = 'Choose another version: make lock ARGS="--upgrade-package NAME==VERSION"'
            sys.exit(f"Python {python} on {platform}:\n{result.stderr}{advice}")


def write(path: Path, lines: list[str]) -> None:
    path.write_text("\n".join([HEADER, *lines, ""]), encoding="utf-8", newline="\n")


def main(options: list[str]) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    tools = extras.pop("dev")
    suite = project["dependencies"] + [requirement for extra in extras.values() for requirement in extra]

    everything = resolve(suite + tools + SPACE_ADDITIONS, read_pins(SUITE) + read_pins(DEVELOPMENT), options)
    suite_pins = list(filter(is_pinned, resolve(suite, everything, [])))
    tool_pins = [pin for pin in resolve(suite + tools, everything, []) if is_pinned(pin) and pin not in suite_pins]
    ranges = [requirement for requirement in suite if not is_pinned(requirement)]
    require_wheels(ranges + suite_pins + tool_pins)
    write(SUITE, ranges + suite_pins)
    write(DEVELOPMENT, [f"-r {SUITE.name}", *tool_pins])


if __name__ == "__main__":
    main(sys.argv[1:])
