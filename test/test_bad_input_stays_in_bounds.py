"""numba reads NUMBA_BOUNDSCHECK when it compiles, and its cache ignores it: hence a process and a cache of its own."""

import json
import os
import subprocess
import sys

import bad_input

from pose_hybrid_ros.core.settings import METHODS


def test_damaged_messages_calls_and_models_are_refused_or_answered_within_bounds(tmp_path):
    environment = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, bad_input.__file__, tmp_path, "3", "0", *METHODS]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    tallies = json.loads(done.stdout)
    for method in METHODS:  # the damage is neither so mild nor so gross that a branch goes untried
        assert min(tallies[method][outcome] for outcome in ("refused", "decoded", "people", "people in odd calls")) > 10
        assert method == "votes" or tallies[method]["models run"] and tallies[method]["models refused"]
