"""The `cpu` device beside NumPy, PyTorch, Polars and PoCL. Read contest.py first."""
