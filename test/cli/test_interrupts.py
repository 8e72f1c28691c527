import signal
import time

import numpy as np
import pytest
from demo_clip import DEPTH, K

from pose_hybrid_ros import PoseEstimator
from pose_hybrid_ros.core.interrupts import handle_interrupts, raise_if_interrupted


@pytest.fixture(autouse=True)
def handlers():
    previous = {
        number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)
    }
    yield previous
    for number, handler in previous.items():
        signal.signal(number, handler)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_at_any_moment_of_a_call_is_a_keyboard_interrupt_and_the_estimator_goes_on():
    estimator = PoseEstimator()
    estimator.warm_up()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    interrupted = 0
    for delay in np.random.default_rng(0).uniform(1e-4, 5e-3, 200):
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                estimator(DEPTH[20], K)
            time.sleep(0.01)
        except KeyboardInterrupt:
            interrupted += 1
    assert interrupted > 190  # Python drops one that is raised in a finaliser
    assert [len(estimator(DEPTH[20], K)) for _ in range(30)][-1] == 2


def signal_and_raise_another_error():
    try:
        signal.raise_signal(signal.SIGTERM)
    except KeyboardInterrupt:
        raise ImportError from None


def signal_in_a_finaliser():
    class Garbage:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    Garbage()


@pytest.mark.parametrize("send_signal", [signal_and_raise_another_error, signal_in_a_finaliser])
def test_an_interrupt_that_is_wrapped_or_dropped_still_ends_a_command(send_signal):
    steps = []
    with pytest.raises(KeyboardInterrupt), handle_interrupts():
        send_signal()
        for step in range(3000):
            steps.append(step)
            raise_if_interrupted()
    assert len(steps) <= 1


def test_a_second_signal_does_not_abort_the_cleanup():
    cleaned = False
    with pytest.raises(KeyboardInterrupt), handle_interrupts():
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            signal.raise_signal(signal.SIGINT)
            cleaned = True
    assert cleaned


def test_without_a_signal_errors_pass_and_the_handlers_are_restored(handlers):
    with pytest.raises(ZeroDivisionError), handle_interrupts():
        raise ZeroDivisionError
    assert {number: signal.getsignal(number) for number in handlers} == handlers


def test_sighup_stays_ignored_under_nohup():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with handle_interrupts():
        signal.raise_signal(signal.SIGHUP)
        assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
