"""Flows between pixels or voxels.

`space` chooses among the methods.

- `discretised` is the plain discrete problem. On large open grids it is solved by `splitting`,
  with `poisson`.
- Without a mask, `tracing` turns that flow into a plan, and `point_masses` solves for masses at
  the centres.
- With a mask, `lattices` has the segments between centres and corners, and `segments` solves on
  them, for single pixels or blocks. `multilinear` gives a lower bound, and `equilibration` a flow.
"""
