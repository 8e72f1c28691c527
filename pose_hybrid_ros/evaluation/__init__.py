"""Accuracy against labels: run methods, match people, compute figures, report them."""
