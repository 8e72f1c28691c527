"""Labelled depth frames of people in furnished rooms.

The world's z axis is up. In its own frame, a body or an item of furniture faces -y and has its left at +x.
"""
