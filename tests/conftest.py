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
