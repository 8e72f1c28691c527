"""The weights and thresholds of the body fit. Kernels read them at run time, so another config needs no compilation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class ConfidenceWeights(NamedTuple):
    """Logistic regression on the features of confidence.py, in their order, fitted on synthetic frames."""

    bias: float = 0.46
    measured_logit: float = 0.29
    agreement: float = 0.49
    measured_logit_by_agreement: float = 0.39
    parent_agreement: float = 0.42
    prediction_agreement: float = 0.28
    support: float = 0.7
    parent_hidden: float = -0.1
    hidden: float = -0.59
    outside: float = -0.52
    free_space: float = -0.6
    facing_uncertainty: float = -7.2
    unexplained_points: float = -0.81


@dataclass(frozen=True)
class FitConfig:
    """Weights are relative to that of one depth point, which stands for 20 cm² of surface. Energies are in m²."""

    # The person's points.
    bone_margin_m: float = 0.05  #: around the networks' limbs, within which the forest's body parts are accepted
    max_region_size: int = 50  #: background points; a surface with more is furniture, floor or another person
    max_occluded_edges_per_point: float = 0.25  #: of a region that is in front of its surroundings
    max_depth_step_m: float = 0.1  #: between neighbouring points of one surface
    max_occlusion_step_m: float = 0.6  #: by which a partly hidden limb may be behind the body
    floor_margin_m: float = 0.03  #: lower points are floor
    unlabelled_weight: float = 0.6  #: of an accepted point that the forest calls background
    rejected_part_weight: float = 0.15  #: of a rejected point that the forest calls a body part

    # The robust loss is the sum of two Geman-McClure losses: a narrow one for accuracy, and a wide one for convergence.
    narrow_scale_m: float = 0.04
    wide_scale_m: float = 0.15
    wide_weight: float = 0.15

    # The other terms of the energy.
    measured_weight: float = 1.5  #: of a network's joint; it is multiplied by the square of the joint's confidence
    measured_torso_factor: float = 1.2  #: the depth hardly constrains the position of joints along the torso
    predicted_weight: float = 0.2  #: of a joint's position in the previous frame: steadiness against lag
    prediction_time_constant_s: float = 0.2  #: with which that weight decays between frames
    joint_loss_scale: float = 1.75  #: widens the robust loss of measured and predicted joints
    free_space_weight: float = 6.0  #: of an axis sample in front of the observed surface
    free_space_loss_scale: float = 1.5  #: widens the robust loss of free space, collisions and the floor
    collision_weight: float = 4.0
    collision_tolerance_m: float = 0.03  #: clothes and flesh yield by this much
    floor_weight: float = 10.0
    prior_noise_m: float = 0.03  #: the residual that costs as much as one standard deviation of a link's value

    # The search. Iterations and starts trade time against accuracy.
    rotation_damping: float = 0.01
    translation_damping: float = 0.5
    body_iterations: int = 1
    first_body_iterations: int = 3  #: in a still, and in the first frame of a track
    limb_iterations: int = 3
    final_iterations: int = 2
    min_torso_difference_m: float = 0.07  #: between two starts of the whole body
    min_start_difference_m: float = 0.09  #: between two starts of a limb
    min_unexplained_distance_m: float = 0.05  #: from a point to the body's surface
    min_limb_error: float = 8.0  #: points, unexplained or worth as much in free space, that give a limb more starts
    min_hidden_error: float = 3.0  #: of the free space alone, which gives it a start behind the body
    abandon_margin: float = 0.004  #: energy above the best, times the remaining iterations squared, that ends a start

    # The facing, in log-odds.
    max_facing_logit: float = 12.0  #: resistance to flips against the time to correct a wrong facing
    max_facing_step: float = 3.0  #: from the networks, and from the fit, in 0.1 s
    certain_facing_logit: float = 4.0  #: above it the opposite facing is not fitted
    facing_hysteresis: float = 0.5
    facing_logit_per_energy: float = 75.0
    walking_logit_per_m_s: float = 1.0  #: of forward speed, in 0.1 s

    # The body's dimensions. Their weights are numbers of confident frames.
    length_prior_weight: float = 8.0  #: of the reference proportions
    max_length_weight: float = 90.0
    length_gain: float = 3.0  #: 1 is a plain mean; more forgets the first frames sooner
    settling_time_s: float = 0.9  #: after which the reported limb lengths are constant
    resize_threshold: float = 0.15  #: relative error of a reported limb length at which it is corrected nevertheless

    # Smoothing, at the default of the ``smoothing`` setting.
    smoothing_noise_m: float = 0.022  #: the step that is followed by half: jitter against lag
    smoothing_doubt_factor: float = 1.5  #: additional noise of a joint of confidence 0
    min_smoothing_rate_hz: float = 3.5  #: at which even the smallest step is followed

    confidence_weights: ConfidenceWeights = ConfidenceWeights()
