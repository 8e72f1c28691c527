import pytest

from pose_hybrid_ros.core.clock import FrameClock
from pose_hybrid_ros.detection.proposals import SEARCH_ROLL_ANGLES
from pose_hybrid_ros.detection.scheduler import SearchScheduler


@pytest.mark.parametrize("rate_hz", [0.4, 1, 5, 6, 10.5, 15, 30, 90])
def test_every_view_is_searched_and_a_high_rate_frame_has_at_most_one(rate_hz):
    clock = FrameClock()
    scheduler = SearchScheduler()
    plans = [scheduler.plan_searches(clock.advance(index / rate_hz)) for index in range(int(2 * rate_hz) + 2)]
    assert {angle for plan in plans for angle in plan.roll_angles} == {0, *SEARCH_ROLL_ANGLES}
    assert rate_hz < 10 or max(len(plan.roll_angles) for plan in plans) == 1
