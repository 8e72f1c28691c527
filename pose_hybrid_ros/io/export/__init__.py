"""Results for other programs: BVH for animation, TRC for OpenSim, and Rerun."""
