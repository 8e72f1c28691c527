"""Synthesis assets that need neither the body model nor motion capture: bodies of primitives that sway."""

import numpy as np

from pose_hybrid_ros.synthesis import rig
from pose_hybrid_ros.synthesis.assets import SynthesisAssets
from pose_hybrid_ros.synthesis.bodies import Bodies
from pose_hybrid_ros.synthesis.mocap import Motions
from pose_hybrid_ros.synthesis.shapes import CUSHION, make_segment, merge_meshes

_TRUNK_PIVOTS = [(0, 0, z) for z in (0.95, 1.0, 1.12, 1.25, 1.46, 1.5, 1.55)]
_LIMB_PIVOTS_XZ = [(0.03, 1.42), (0.18, 1.42), (0.45, 1.42), (0.7, 1.42), (0.1, 0.92), (0.1, 0.5), (0.1, 0.08)]
PIVOTS = np.array(_TRUNK_PIVOTS + [(sign * x, 0, z) for sign in (1, -1) for x, z in _LIMB_PIVOTS_XZ])
_LANDMARKS = np.array([(0, 0, 1.65), (0.77, 0, 1.42), (-0.77, 0, 1.42)])


def make_segment_mesh(segment):
    start = PIVOTS[segment]
    children = np.flatnonzero(rig.PARENTS == segment)
    if len(children):
        bone = PIVOTS[children[0]] - start
    else:
        bone = rig.normalize(start - PIVOTS[rig.PARENTS[segment]]) * (0.2 if segment == rig.SKULL else 0.12)
    width = 0.3 if segment < rig.NECK_BASE else 0.19 if segment == rig.SKULL else 0.11
    return make_segment(CUSHION, start - 0.15 * bone, start + 1.15 * bone, width)


def make_bodies(count=10):
    mesh = merge_meshes([make_segment_mesh(segment) for segment in range(len(PIVOTS))])
    scales = np.linspace(0.92, 1.08, count)[:, None, None]
    return Bodies(
        vertices=np.float32(mesh.vertices * scales),
        pivots=np.float32(PIVOTS * scales),
        to_t_pose=np.tile(np.eye(3, dtype=np.float32), (count, len(PIVOTS), 1, 1)),
        landmarks=np.float32(_LANDMARKS * scales),
        heights=np.float32(1.77 * scales.ravel()),
        weights=np.eye(len(PIVOTS), dtype=np.float32).repeat(len(CUSHION.vertices), axis=0),
        faces=mesh.faces,
        is_hair=np.zeros(len(mesh.faces), bool),
    )


def studio(testing=False):
    poses = np.repeat(rig.make_rotation("y", np.linspace(-8, 8, 20))[:, None], len(PIVOTS), axis=1)
    motions = Motions(np.float32(poses), clip_indices=np.arange(20) // 2)
    return SynthesisAssets(make_bodies(), motions, seed=0, testing=testing, pool_size=150)


def make_bvh_text(frame_count=4, elbow_angle=0.0):
    """Return a BVH file with the CMU joints, whose left forearm is at ``elbow_angle`` degrees about the file's y."""

    def format_joint(segment):
        x, y, z = PIVOTS[segment] - PIVOTS[max(rig.PARENTS[segment], 0)]
        children = (
            "".join(map(format_joint, np.flatnonzero(rig.PARENTS == segment))) or "End Site\n{\nOFFSET 0 0 0\n}\n"
        )
        keyword = "JOINT" if segment else "ROOT"
        channels = "CHANNELS 3 Zrotation Yrotation Xrotation"
        return f"{keyword} {rig.SEGMENTS[segment]}\n{{\nOFFSET {x} {z} {-y}\n{channels}\n{children}}}\n"

    hierarchy = format_joint(0)
    names = [line.split()[1] for line in hierarchy.splitlines() if line.startswith(("JOINT", "ROOT"))]
    frame = " ".join(f"0 {elbow_angle if name == 'LeftForeArm' else 0} 0" for name in names)
    return f"HIERARCHY\n{hierarchy}MOTION\nFrames: {frame_count}\nFrame Time: 0.1\n" + f"{frame}\n" * frame_count
