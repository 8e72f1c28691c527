"""The `fusion_node` executable."""

from __future__ import annotations

import sys
from typing import Any

from ..main import run_node


def main() -> int:
    return run_node(_create_fusion_node, "fusion_node")


def _create_fusion_node(sections: dict[str, list[str]]) -> Any:
    from .node import FusionNode

    return FusionNode(sections)


if __name__ == "__main__":
    sys.exit(main())
