"""Benchmarks of minimr against its peers. Run them from the repository's root: `python -m benchmarks.speed`."""
