"""`Actor`: any kind of policy, as the runs of an evaluation call it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from highway_nav import checks
from highway_nav.envs import normalization
from highway_nav.envs.policies import Policy
from highway_nav.evaluation.baselines import BASELINES


class Actor(NamedTuple):
    """Either a baseline, or a function of observations."""

    baseline: str | None = None
    function: Callable[[Any], Any] | None = None
    batched: bool = False  # It acts in many episodes at once. A function then gets a batch of observations.


def names_a_file(policy: Any) -> bool:
    """A bare word that is no file is taken for a baseline's name, misspelt."""
    if isinstance(policy, str) and Path(policy).stem == policy and not os.path.exists(policy):
        checks.one_of("baseline or file", policy, BASELINES)
    return isinstance(policy, str | os.PathLike) and policy not in BASELINES


def actor_for(policy: Any, batched: bool) -> Actor:
    if isinstance(policy, str):
        return Actor(baseline=policy, batched=policy != "random")  # That draws from each episode's own seed.
    if hasattr(policy, "predict"):
        if normalization.is_missing(policy):
            raise ValueError(normalization.MISSING)
        wrapper = policy.get_vec_normalize_env()
        scaled = (lambda observation: observation) if wrapper is None else wrapper.normalize_obs
        return Actor(function=lambda seen: policy.predict(scaled(seen), deterministic=True)[0], batched=True)
    if not callable(policy):
        names = ", ".join(map(repr, BASELINES))
        raise ValueError(f"policy must be one of {names}, a file, a model or a function, not {policy!r}")
    return Actor(function=policy, batched=batched or isinstance(policy, Policy))
