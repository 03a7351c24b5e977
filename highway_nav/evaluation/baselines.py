"""The drivers that come with the package, to put beside your own."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.envs.base import CompiledEnv
from highway_nav.envs.policies import PRETRAINED
from highway_nav.envs.pretrained.network import WEIGHTS, SetNetwork
from highway_nav.envs.spaces.actions import controls_from, from_rows
from highway_nav.envs.vector import NavVectorEnv
from highway_nav.sim.engine.simulation import Simulation
from highway_nav.sim.tasks.blind_driver import BlindDriver
from highway_nav.sim.tasks.driving import DrivingTask

BASELINES = (PRETRAINED, "expert", "one-ray", "blind", "random")


def baseline(name: str, env: Any) -> Callable[..., Any]:
    """A function that gives the next argument of `env.step`. It ignores an observation, if given one.

    - "pretrained" is the network that ships with the package. It reads its own observation.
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
    if name == "random":
        return lambda _=None: inner.action_space.sample()
    driver = compiled_driver(name)
    if isinstance(inner, NavVectorEnv):
        return lambda _=None: from_rows(inner.single_action_space, driver(inner.simulation))

    def act(_: Any = None) -> Any:
        inner.synchronise()
        many = inner.settings.tupled_actions
        chosen = from_rows(inner.action_space[0] if many else inner.action_space, driver(inner.simulation))
        return tuple(chosen) if many else chosen[0]

    return act


def compiled_driver(name: str) -> Callable[[Simulation], NDArray[np.float64]]:
    """Any baseline but "random", as a function that gives each row's entry of `Batch.actions`."""
    if name == PRETRAINED:
        return partial(_pretrained_actions, SetNetwork.load(WEIGHTS))
    return Simulation.expert_actions if name == "expert" else BlindDriver(has_ray=name == "one-ray").actions


def suits_pretrained(simulation: Simulation) -> bool:
    return simulation.task is DrivingTask and simulation.controls.values == _usual_controls()


@cache
def _usual_controls() -> list[Any]:
    return controls_from({"type": "ContinuousAction"}).values


def _pretrained_actions(network: SetNetwork, simulation: Simulation) -> NDArray[np.float64]:
    if not suits_pretrained(simulation):
        raise ValueError(
            "the pretrained driver needs nav-city-v0, nav-random-road-v0 or nav-scenario-v0, "
            "with the default ContinuousAction"
        )
    observations = network.sensor.empty(len(simulation.seats()))
    simulation.observe(network.sensor, observations)
    return network(observations).astype(np.float64)
