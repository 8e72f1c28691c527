"""The URDF of one body, from the kinematic tree."""

from __future__ import annotations

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .kinematic_tree import KINEMATIC_TREE, ROOT_LINK, ModelJoint, Y, Z

LIMB_RADIUS_M = 0.035
HEAD_RADIUS_M = 0.1
# The joints report measurements, so their limits are the range of the representation and not of anatomy.
_LIMITS = {"revolute": math.pi, "prismatic": 2.0}


def build_urdf(body_id: str | int, dimensions: Mapping[str, float]) -> str:
    """Return the URDF text for ``KinematicState.dimensions``. Every link and joint is named ``<name>_<body_id>``."""
    robot = Element("robot", name=f"human_{body_id}")
    SubElement(SubElement(robot, "material", name="body"), "color", rgba="0.3 0.6 0.9 1")
    links = {ROOT_LINK: SubElement(robot, "link", name=f"{ROOT_LINK}_{body_id}")}
    for joint in KINEMATIC_TREE:
        links[joint.child_link] = SubElement(robot, "link", name=f"{joint.child_link}_{body_id}")
        offset = dimensions[joint.name] if joint.kind == "prismatic" else 0.0
        element = SubElement(robot, "joint", name=f"{joint.name}_{body_id}", type=joint.kind)
        SubElement(element, "parent", link=f"{joint.parent_link}_{body_id}")
        SubElement(element, "child", link=f"{joint.child_link}_{body_id}")
        SubElement(element, "origin", xyz=_format_along_axis(joint, offset), rpy="0 0 0")
        if joint.kind != "fixed":
            limit = _LIMITS[joint.kind]
            SubElement(element, "axis", xyz=_format_along_axis(joint, 1.0))
            SubElement(element, "limit", lower=f"{-limit}", upper=f"{limit}", effort="0", velocity="30")
        if abs(offset) > LIMB_RADIUS_M and joint.axis_index in (Y, Z):
            rpy = "0 0 0" if joint.axis_index == Z else f"{math.pi / 2} 0 0"
            origin = {"xyz": _format_along_axis(joint, offset / 2), "rpy": rpy}
            _add_visual(links[joint.parent_link], "cylinder", origin, radius=LIMB_RADIUS_M, length=abs(offset))
    _add_visual(links["head"], "sphere", {"xyz": "0 0 0", "rpy": "0 0 0"}, radius=HEAD_RADIUS_M)
    indent(robot)
    return tostring(robot, encoding="unicode")


def _format_along_axis(joint: ModelJoint, distance: float) -> str:
    return " ".join(f"{joint.axis_sign * distance + 0.0:.6g}" if axis == joint.axis_index else "0" for axis in range(3))


def _add_visual(link: Element, shape: str, origin: dict[str, str], **sizes: float) -> None:
    visual = SubElement(link, "visual")
    SubElement(visual, "origin", origin)
    SubElement(SubElement(visual, "geometry"), shape, {name: f"{size:.4f}" for name, size in sizes.items()})
    SubElement(visual, "material", name="body")
