"""A student's notebook as source: which exercises it holds, and the few statements that each answer needs."""

import ast
import json
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager

from afs.errors import AfsError

LARGEST_FILE = 200  # MB; outputs can hold clips
LARGEST_CODE = 500_000  # characters
STATEMENT_START = re.compile(r"^(?![\s#)\]}]|el(?:se|if)\b|except\b|finally\b)", re.MULTILINE)
UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)  # what the parser raises


@dataclass(frozen=True)
class Statement:
    """A top-level statement, with the global names that it binds and reads."""

    source: str
    binds: frozenset[str]
    reads: frozenset[str]
    is_definition: bool  # of a function or a class
    is_import: bool

    @classmethod
    def of(cls, node: ast.stmt) -> "Statement":
        source = ast.unparse(node)
        table = symtable.symtable(source, "<cell>", "exec")
        binds = {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
        reads = {*_global_reads(table), *(binds if isinstance(node, ast.AugAssign) else ())}
        is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
        is_import = isinstance(node, ast.Import | ast.ImportFrom)
        return cls(source, frozenset(binds), frozenset(reads), is_definition, is_import)


class Submission:
    """The code of a notebook. Its outputs are ignored, and nothing here runs it."""

    def __init__(self, path: Path) -> None:
        self.cells = _code_cells(path)
        self.statements: list[Statement] = []
        self.broken: list[str] = []  # the statements that have a syntax error
        with warnings.catch_warnings(action="ignore"):
            for cell in self.cells:
                try:
                    self.statements += _parse(cell)
                except UNREADABLE:
                    self._salvage(cell)

    def mentions(self, name: str) -> bool:
        """Whether the notebook defines or checks the answer called `name`."""
        return any(_defines(cell, name) or f"check({name})" in cell for cell in self.cells)

    def has_syntax_error_in(self, name: str) -> bool:
        return any(_defines(source, name) for source in self.broken)

    def program(self, name: str) -> list[str]:
        """The last definition of `name` and the statements that it needs, in running order; or nothing."""
        found = [i for i, each in enumerate(self.statements) if each.is_definition and name in each.binds]
        if not found:
            return []
        checks = (i for i, each in enumerate(self.statements) if i > found[-1] and each.source == f"check({name})")
        checked_at = next(checks, found[-1])
        needed = {i for i, each in enumerate(self.statements) if each.is_import and each.source.endswith("*")}
        waiting = [found[-1]]
        while waiting:
            index = waiting.pop()
            needed.add(index)
            statement = self.statements[index]
            read_at = checked_at if statement.is_definition else index  # a function reads its globals when it is called
            for read in statement.reads - {name}:
                waiting += set(self._binders(read, read_at)) - needed
        order = sorted(needed, key=lambda i: (not self.statements[i].is_import, i))
        return [self.statements[i].source for i in order]

    def _binders(self, name: str, position: int) -> list[int]:
        """The last statement before `position` that binds `name`, or else the next, since cells run in any order."""
        binders = [i for i, each in enumerate(self.statements) if name in each.binds]
        imports = [i for i in binders if self.statements[i].is_import]  # `import a.b` and `import a.c` both bind `a`
        return imports + ([i for i in binders if i < position][-1:] or binders[:1])

    def _salvage(self, cell: str) -> None:
        for source in STATEMENT_START.split(cell):
            try:
                self.statements += _parse(source)
            except UNREADABLE:
                self.broken.append(source)


def _code_cells(path: Path) -> list[str]:
    try:
        if path.stat().st_size > LARGEST_FILE * 10**6:
            raise AfsError(f"The file is larger than {LARGEST_FILE} MB.")
        cells = json.loads(path.read_bytes())["cells"]
        sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except OSError as error:
        raise AfsError(f"The file could not be read ({error.strerror}).") from error
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise AfsError("The file is damaged, or is not a notebook.") from error
    if sum(map(len, sources)) > LARGEST_CODE:
        raise AfsError(f"The notebook has more than {LARGEST_CODE:,} characters of code.")
    return sources


def _parse(source: str) -> list[Statement]:
    """The statements of a cell, which may use IPython's syntax."""
    python = TransformerManager().transform_cell(re.sub(r"\A\s*%%(time|capture)\b.*", "", source))
    return [Statement.of(node) for node in ast.parse(python).body]


def _defines(source: str, name: str) -> bool:
    return bool(re.search(rf"^\s*(def|class) +{name}\b", source, re.MULTILINE))


def _global_reads(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global() and symbol.is_referenced())
    for child in table.get_children():
        yield from _global_reads(child)
