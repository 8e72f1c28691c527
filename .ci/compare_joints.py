"""Record the joints of the bundled clip, or compare them with those that another machine recorded.

python compare_joints.py record joints.npz
python compare_joints.py compare joints.npz
"""

import argparse
import platform
import sys
from importlib.resources import files

import numpy as np

from pose_hybrid_ros import PoseEstimator

TOLERANCE_MM = 1.0
#: For each case, the estimator's settings and the frames of the clip.
CASES = {
    "hybrid, tracked": ({"method": "hybrid"}, slice(0, 30)),
    "hybrid, stills": ({"method": "hybrid", "track": False}, slice(0, None, 15)),
    "votes, tracked": ({"method": "votes"}, slice(0, 10)),
}


def estimate_joints(settings, frames):
    """Return the (N, 17, 3) joints of all people in the frames, in order."""
    estimator = PoseEstimator(**settings)
    with np.load(files("pose_hybrid_ros") / "data" / "demo.npz") as clip:
        inputs = zip(clip["depth"][frames], clip["stamps"][frames].tolist())
        return np.array([person.joints for depth, stamp in inputs for person in estimator(depth, clip["K"], stamp)])


def compute_error_mm(actual, expected):
    """Return the largest distance between corresponding joints, or infinity unless the same people were found."""
    if actual.shape != expected.shape or not actual.size:
        return np.inf
    return 1000 * np.linalg.norm(actual - expected, axis=2).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("record", "compare"))
    parser.add_argument("path")
    args = parser.parse_args()
    joints = {name: estimate_joints(*case) for name, case in CASES.items()}
    if args.action == "record":
        np.savez(args.path, **joints)
        return
    with np.load(args.path) as expected:
        errors_mm = {name: compute_error_mm(joints[name], expected[name]) for name in CASES}
    for name, error_mm in errors_mm.items():
        print(f"{platform.machine()}, {name}: {len(joints[name])} poses, largest difference {error_mm:.4f} mm")
    if not all(error_mm <= TOLERANCE_MM for error_mm in errors_mm.values()):
        sys.exit(f"the joints differ by more than {TOLERANCE_MM} mm")


if __name__ == "__main__":
    main()
