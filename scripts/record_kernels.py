"""Regenerate pose_hybrid_ros/data/kernels.json, the signatures that a cold start compiles in parallel.

Run it after adding a kernel, renaming one, or changing the types of its arguments.
"""

import json
import subprocess
import sys

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.core.compilation import MANIFEST_PATH, resolve_entry
from pose_hybrid_ros.core.settings import METHODS

# In a new process with a warm cache, the loaded signatures are exactly those that Python calls.
RECORDER_CODE = """
import json, sys
from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.core.compilation import list_loaded_kernels
PoseEstimator(method=sys.argv[1]).warm_up()
print(json.dumps(list_loaded_kernels()))
"""


def record_entries():
    entries = {}
    for method in METHODS:
        PoseEstimator(method=method).warm_up()
        for entry in json.loads(subprocess.check_output([sys.executable, "-c", RECORDER_CODE, method])):
            entries.setdefault(json.dumps(entry), {**entry, "methods": []})["methods"].append(method)
    return list(entries.values())


if __name__ == "__main__":
    # The size of the compiled code stands for the compilation time. Starting with the longest balances the processes.
    entries = sorted(record_entries(), key=lambda entry: -resolve_entry(entry).get_cache_path().stat().st_size)
    MANIFEST_PATH.write_text("[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n")
    print(f"wrote {len(entries)} signatures to {MANIFEST_PATH}")
