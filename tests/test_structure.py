import ast
from pathlib import Path

import capcalc
from capcalc.commands import COMMANDS
from capcalc.commands.options import PRIORS

PACKAGE = Path(capcalc.__file__).parent
# Each part imports only from those before it.
ORDER = [
    "basics", "constraints", "commands", "numerics", "quadrature", "formulas", "potentials", "channels", "parisi",
    "proofs", "quantities", "checks", "tables", "plots", "cli", "__main__",
]  # fmt: skip
FILES = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})
BRANCHES = (ast.If, ast.For, ast.While, ast.ExceptHandler, ast.IfExp, ast.match_case)


def parsed(file):
    return ast.parse(file.read_text(encoding="utf-8"))


def functions(file):
    return [node for node in ast.walk(parsed(file)) if isinstance(node, ast.FunctionDef)]


def test_imports_at_the_top_of_a_file_go_one_way():
    for file in FILES:
        own = ORDER.index(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in parsed(file).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("capcalc."):
                assert ORDER.index(node.module.split(".")[1]) <= own, f"{file.name} imports {node.module}"


def test_tables_and_the_command_line_name_no_command():
    for file in [*PACKAGE.glob("tables/*.py"), *PACKAGE.glob("cli/*.py"), *PACKAGE.glob("plots/*.py")]:
        texts = {node.value for node in ast.walk(parsed(file)) if isinstance(node, ast.Constant)}
        assert texts & {*COMMANDS, "verify"} <= {"threshold"}, file.name  # that one is a guarantee too


def test_nothing_asks_which_prior_it_has():
    for file in FILES:
        for node in ast.walk(parsed(file)):
            if isinstance(node, ast.Compare):
                assert not {each.value for each in ast.walk(node) if isinstance(each, ast.Constant)} & set(PRIORS), file


def test_functions_have_few_branches_and_few_unnamed_constants():
    unnamed = 0
    for file in FILES:
        found = set()
        for function in functions(file):
            assert sum(isinstance(node, BRANCHES) for node in ast.walk(function)) <= 15, (file.name, function.name)
            found |= {
                node for node in ast.walk(function) if isinstance(node, ast.Constant) and isinstance(node.value, float)
            }
        unnamed += len(found)
    assert unnamed < 150
