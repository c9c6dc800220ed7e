"""The `geomot` command."""
