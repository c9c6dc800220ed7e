"""Meshes and polygons as plain arrays: welding, half-edges and repair."""
