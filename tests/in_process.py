"""The command, run inside the test's own process, which saves starting Python."""

from simlab.cli.main import app


def status(line):
    """The exit status of a command line, which is split at spaces. Bad input raises its error."""
    return app(line.split(), standalone_mode=False) or 0
