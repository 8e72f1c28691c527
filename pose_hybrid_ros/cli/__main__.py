"""`python -m pose_hybrid_ros.cli` is `pose-hybrid`."""

import sys

from .main import main

sys.exit(main())
