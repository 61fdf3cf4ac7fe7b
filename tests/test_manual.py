"""The recipes, and the examples in the README, the docs and the docstrings, all run."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import capcalc
import capcalc.tables.library

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RECIPES = sorted(ROOT.glob("recipes/*.[ps][yh]"))
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def output_of(command, folder):
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("recipe", RECIPES, ids=[recipe.name for recipe in RECIPES])
def test_a_recipe_gives_an_answer(recipe, tmp_path):
    text = output_of([sys.executable if recipe.suffix == ".py" else "bash", recipe, "--quick"], tmp_path)
    assert re.search(r"\d", text) or list(tmp_path.glob("*.png"))
    assert recipe.name in (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_commands_of_a_page_print_what_it_shows(page, tmp_path):
    for block in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            found = output_of(["bash", "-o", "pipefail", "-c", command], tmp_path)
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert not expected or doctest.OutputChecker().check_output(expected, found, flags), found


def test_the_python_examples():
    outcomes = [doctest.testfile(str(ROOT / "docs" / "library.md"), module_relative=False, encoding="utf-8")]
    outcomes += map(
        doctest.testmod,
        (
            capcalc,
            capcalc.tables.library,
            capcalc.commands.of_sets,
            capcalc.commands.of_capacities,
            capcalc.commands.of_phases,
            capcalc.commands.of_potentials,
        ),
    )
    assert all(attempted and not failed for failed, attempted in outcomes)
