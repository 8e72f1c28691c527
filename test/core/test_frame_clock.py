import numpy as np
import pytest

from pose_hybrid_ros.core.clock import FrameClock

REGULAR_STAMPS = 1000 + np.arange(60) / 30


def run_clock(stamps):
    clock = FrameClock()
    return [clock.advance(stamp) for stamp in stamps]


def test_regular_stamps_and_dropped_frames_give_their_own_steps():
    stamps = np.delete(REGULAR_STAMPS, [10, 11, 30])
    np.testing.assert_allclose([tick.step_s for tick in run_clock(stamps)[1:]], np.diff(stamps))


@pytest.mark.parametrize("error_s", [-0.034, -1, -1000, 1, 60, 1e9])
def test_a_single_wrong_stamp_is_no_restart(error_s):
    stamps = REGULAR_STAMPS.copy()
    stamps[20] += error_s
    ticks = run_clock(stamps)
    assert not any(tick.is_restart for tick in ticks)
    np.testing.assert_allclose([tick.step_s for tick in ticks[23:]], 1 / 30, atol=0.002)


@pytest.mark.parametrize("jump_s", [-5, 60])
def test_a_lasting_jump_restarts_once_at_its_second_frame(jump_s):
    ticks = run_clock(REGULAR_STAMPS + jump_s * (np.arange(60) >= 20))
    assert [index for index, tick in enumerate(ticks) if tick.is_restart] == [21]


@pytest.mark.parametrize(("burst_size", "spacing_s"), [(2, 0), (3, 0), (3, 0.001), (5, 0.001)])
def test_duplicate_and_bursty_stamps_give_even_steps(burst_size, spacing_s):
    indices = np.arange(90)
    stamps = indices // burst_size * burst_size / 30 + indices % burst_size * spacing_s
    steps_s = np.array([tick.step_s for tick in run_clock(stamps)[30:]])
    assert steps_s.mean() == pytest.approx(1 / 30, rel=0.03)
    assert steps_s.min() > 0.5 / 30


@pytest.mark.parametrize("unit_s", [1e-3, 1e-6, 1e-9])
def test_stamps_in_another_unit_are_converted_without_a_restart(unit_s):
    clock = FrameClock()
    ticks = [clock.advance(stamp / unit_s) for stamp in REGULAR_STAMPS]
    assert clock.stamp_unit_s == unit_s
    assert ticks[-1].time_s == pytest.approx(59 / 30)
    assert not any(tick.is_restart for tick in ticks)
