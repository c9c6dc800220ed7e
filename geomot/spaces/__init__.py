"""Spaces of nodes with masses on them, for flows: graphs and pixel grids."""
