"""The node's status reports."""
