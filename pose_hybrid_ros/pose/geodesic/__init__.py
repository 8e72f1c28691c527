"""The geodesic graph of a body's surface, its extrema, and their assignment to body parts."""
