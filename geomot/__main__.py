"""Runs the command as ``python -m geomot``."""

from geomot.cli.commands import app

if __name__ == "__main__":
    app(prog_name="geomot")
