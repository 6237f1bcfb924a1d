"""Runs the benchmark programs side by side and reports on them."""
