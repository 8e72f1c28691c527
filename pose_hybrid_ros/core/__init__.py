"""Definitions that every layer shares: errors, settings, the skeleton, geometry and kernel compilation."""
