"""Linear algebra and optimisation kernels: multigrid, factorisation, L-BFGS, network simplex."""
