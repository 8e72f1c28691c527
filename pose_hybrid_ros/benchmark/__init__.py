"""The measurements of `pose-hybrid benchmark`."""
