"""Confidence intervals over episodes. Those with the same number in `starts` are one sample, repeated."""

import math

import numpy as np
from scipy import stats

CONFIDENCE = 0.95


def effective_count(starts: np.ndarray) -> float:
    """Kish's sample size: the number of distinct starts, or less if some are repeated more than others."""
    return float(len(starts) ** 2 / (np.bincount(starts) ** 2).sum())


def rate_interval(values: np.ndarray, starts: np.ndarray) -> tuple[float, float]:
    """Wilson's."""
    rate = float(values.mean())
    weight = float(stats.norm.ppf((1 + CONFIDENCE) / 2)) ** 2 / effective_count(starts)
    centre = (rate + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return (0.0 if rate == 0 else centre - margin), (1.0 if rate == 1 else centre + margin)


def share_interval(values: np.ndarray, starts: np.ndarray) -> tuple[float, float]:
    """Student's, for shares between 0 and 1. Where that would claim certainty, it is Wilson's."""
    if (interval := mean_interval(values, starts)) is None:
        return rate_interval(values, starts)
    return max(interval[0], 0.0), min(interval[1], 1.0)


def mean_interval(values: np.ndarray, starts: np.ndarray) -> tuple[float, float] | None:
    """Student's, or None if the values do not vary."""
    count, mean = effective_count(starts), float(values.mean())
    by_start = np.bincount(starts, values)[starts] / np.bincount(starts)[starts]
    if np.allclose(by_start, mean):
        return None
    error = by_start.std() / math.sqrt(count - 1)
    margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * error)
    return mean - margin, mean + margin


def count_interval(events: int, exposure: float) -> tuple[float, float]:
    """Garwood's exact one, for the rate of events that come independently."""
    low = float(stats.gamma.ppf((1 - CONFIDENCE) / 2, events)) if events else 0.0
    return low / exposure, float(stats.gamma.ppf((1 + CONFIDENCE) / 2, events + 1)) / exposure
