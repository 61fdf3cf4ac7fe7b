import os
import shlex
import subprocess
import sys

import pytest
from hypothesis import settings

from capcalc.tables.workers import SINGLE_THREADED

os.environ.update(SINGLE_THREADED, MPLBACKEND="Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


# Parts of the names of the slowest cases. With them the tests would take over five minutes.
SLOW = (
    "sharp_in_a_noisy_label",
    "leaves_zero_at_the_capacity[linear-spherical]",
    "leaves_zero_at_a_teachers_capacity",
    "negative_margin_is_isostatic",
    "--teacher 'exp(2*g)'",
    "--teacher 'g^2'",
    "--score 'x*y*(abs(y)<3.5)'",
    "--alphabet '{-1,0,1}' --set ufunc",
    "gives_random_labels[ising",
    "changed_by_1e_4_fails[mark]",
    "narrow_window_in_a_mark[<lambda>]",
    "just_above_the_reference_value[ising-options2",
    "shows_progress_on_a_terminal",
    "does_not_merge_a_torn_part",
    "least_squares_with_little_noise",
    "independent_truth[linear_score]",
    "each_switch[300]",
    "keeps_fractions_failures_and_branches",
    "answer[glass-lines.sh]",
    "no_worker[15-143]",
    "answer[phase-diagram.py]",
    "answer[cluster.sh]",
    "is_edited[ising-edit0]",
    "leaves_zero_at_the_capacity[count-spherical]",
    "above_rho_is_refused[-1]",
    "each_switch[30]",
    "changed_by_1e_4_fails[ground state]",
    "no_worker[9--9]",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(part in item.name for part in SLOW):
            item.add_marker(pytest.mark.slow)


class Shell:
    """Runs capcalc as a user does, in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def command(self, arguments):
        return [sys.executable, "-m", "capcalc", *shlex.split(arguments)]

    def __call__(self, arguments, code=0, stdin="", **options):
        done = subprocess.run(
            self.command(arguments), input=stdin, capture_output=True, encoding="utf-8", cwd=self.folder, **options
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        assert "Warning" not in done.stderr
        return done

    def start(self, arguments, **options):
        return subprocess.Popen(self.command(arguments), cwd=self.folder, stderr=subprocess.PIPE, **options)


@pytest.fixture
def capcalc_cli(tmp_path):
    return Shell(tmp_path)
