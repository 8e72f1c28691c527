"""The `pose-hybrid` command."""
