"""Readers for ground-truth joints and for other tools' predictions."""
