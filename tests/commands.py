"""Running the command line in the test's own process."""

import shlex

from typer.testing import CliRunner

from clearwell.cli import app
from clearwell.kernels.threads import one_thread


def run(line):
    """On one core, since starting processes would take longer than a test's small jobs."""
    with one_thread():
        return CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
