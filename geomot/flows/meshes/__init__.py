"""Flows on triangles and through tetrahedra.

- `space` solves the discrete problem on linear elements.
- `surfaces` and `solids` then bracket the true distance, each with its own distance transform.
- `column_generation` prices in the paths of such a transform.
- `conforming` gives a cheap upper bound that spares fine surfaces that search.
"""
