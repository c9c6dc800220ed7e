"""Seeded degenerate and random problems, each checked by a route of its own."""
