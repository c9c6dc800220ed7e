"""Runs the command as ``python -m geomot``."""

from geomot.cli.commands import main

if __name__ == "__main__":
    main()
