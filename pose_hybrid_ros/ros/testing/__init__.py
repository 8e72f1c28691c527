"""Processes that exercise the real node, for the tests, the benchmark and the demo."""
