"""The drivers that need no training, to put beside a learned one."""

from collections.abc import Callable
from functools import partial
from typing import Any

from highway_nav import checks
from highway_nav.envs.base import CompiledEnv
from highway_nav.envs.spaces.actions import from_rows
from highway_nav.envs.vector import NavVectorEnv
from highway_nav.sim.tasks.blind_driver import BlindDriver

BASELINES = ("expert", "one-ray", "blind", "random")


def baseline(name: str, env: Any) -> Callable[..., Any]:
    """A function that gives the next argument of `env.step`. It ignores an observation, if given one.

    - "expert" is the reference driver.
    - "blind" drives as that would on an empty road. It sees no road user.
    - "one-ray" is "blind", but brakes for what one ray meets, straight ahead.
    - "random" samples `env.action_space`.

    :param env: one of our environments, or a native batch of them. Wrappers are looked through
    """
    checks.one_of("baseline", name, BASELINES)
    inner = getattr(env, "unwrapped", env)
    if not isinstance(inner, CompiledEnv | NavVectorEnv):
        raise ValueError(f"a baseline drives highway-nav's environments and native batches, not {env!r}")
    act: Callable[[], Any]
    if name == "random":
        return lambda _=None: inner.action_space.sample()
    if name == "expert":
        act = inner.expert_action if isinstance(inner, CompiledEnv) else inner.expert_actions
    else:
        act = partial(_blind_action, BlindDriver(has_ray=name == "one-ray"), inner)
    return lambda _=None: act()


def _blind_action(driver: BlindDriver, env: CompiledEnv | NavVectorEnv) -> Any:
    if isinstance(env, NavVectorEnv):
        return from_rows(env.single_action_space, driver.actions(env.simulation))
    env.synchronise()
    many = env.settings.tupled_actions
    chosen = from_rows(env.action_space[0] if many else env.action_space, driver.actions(env.simulation))
    return tuple(chosen) if many else chosen[0]
