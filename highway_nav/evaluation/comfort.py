"""Whether a ride is within the comfort bounds of the nuPlan benchmark."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from highway_nav.geometry.curves import Floats

_LEAST_ACCELERATION, _MOST_ACCELERATION, _MOST_LATERAL = -4.05, 2.40, 4.89  # [m/s2]
_MOST_LONGITUDINAL_JERK, _MOST_JERK = 4.13, 8.37  # [m/s3]
_MOST_YAW_RATE, _MOST_YAW_ACCELERATION = 0.95, 1.93  # [rad/s], [rad/s2]
_ACCELERATION_WINDOW, _JERK_WINDOW, _YAW_WINDOW = 0.7, 1.5, 0.5  # [s]


def is_comfortable(speeds: Floats, headings: Floats, dt: float) -> NDArray[np.bool_]:
    """For each step between these samples, which are `dt` apart."""
    turns = (np.diff(headings) + np.pi) % (2 * np.pi) - np.pi
    yaw_rate, yaw_acceleration = (_filtered(turns / dt, dt, _YAW_WINDOW, order) for order in (0, 1))
    # Lengthwise is the real part, and sideways the imaginary one.
    raw = (np.diff(speeds) + 1j * speeds[:-1] * turns) / dt
    acceleration = _filtered(raw, dt, _ACCELERATION_WINDOW, 0)
    jerk = _filtered(acceleration, dt, _JERK_WINDOW, 1)
    return (
        (acceleration.real >= _LEAST_ACCELERATION)
        & (acceleration.real <= _MOST_ACCELERATION)
        & (np.abs(acceleration.imag) <= _MOST_LATERAL)
        & (np.abs(jerk.real) <= _MOST_LONGITUDINAL_JERK)
        & (np.abs(jerk) <= _MOST_JERK)
        & (np.abs(yaw_rate) <= _MOST_YAW_RATE)
        & (np.abs(yaw_acceleration) <= _MOST_YAW_ACCELERATION)
    )


def _filtered(values: np.ndarray, dt: float, seconds: float, derivative: int) -> np.ndarray:
    """By a quadratic Savitzky-Golay filter. The values are held beyond their ends."""
    reach = max(round((seconds / dt - 1) / 2), 1)
    padded = values.take(np.arange(-reach, len(values) + reach), mode="clip")
    return np.correlate(padded, _weights(reach)[derivative], "valid") / dt**derivative


@cache
def _weights(reach: int) -> Floats:
    """Row k gives the kth coefficient of the parabola that best fits a window of values."""
    return np.linalg.pinv(np.vander(np.arange(-reach, reach + 1.0), 3, increasing=True))
