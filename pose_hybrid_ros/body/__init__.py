"""The estimator's result, and the quantities that derive from a skeleton."""
