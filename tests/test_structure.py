import ast
from pathlib import Path

import capcalc

PACKAGE = Path(capcalc.__file__).parent
# Each part imports only from those before it.
ORDER = [
    "errors", "results", "arrays", "spelling", "options", "commands", "gaussian", "quadrature", "constraints", "case",
    "potentials", "parisi", "quantities", "checks", "tables", "cli", "__main__",
]  # fmt: skip


def test_imports_go_one_way():
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py", PACKAGE / "errors.py"}:
        own = ORDER.index(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("capcalc."):
                assert ORDER.index(node.module.split(".")[1]) <= own, f"{file.name} imports {node.module}"
