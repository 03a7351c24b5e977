"""Generated towns, lane-level navigation and a numba simulator for highway-env."""

from functools import partial
from importlib import import_module
from typing import Any

from gymnasium.envs.registration import register

__version__ = "0.1.0"

# Imported on first use, so that `import highway_nav` loads neither numba nor highway-env.
_MODULE_OF = {
    "CityEnv": "envs.tasks.city",
    "FULL_STREETS": "envs.tasks.city",
    "HAZARDS": "sim.city.config",
    "LaneLidarObservation": "wrappers.lane_lidar",
    "NavigationWrapper": "wrappers.navigation",
    "Navigator": "navigation.navigator",
    "ParkingEnv": "envs.tasks.parking",
    "PartitionedRoadNetwork": "road.network",
    "PolyLane": "road.poly_lane",
    "RandomRoadEnv": "envs.tasks.random_road",
    "RoadMap": "maps.road_map",
    "ScenarioEnv": "envs.tasks.scenario",
    "evaluate": "evaluation.scores",
    "generate_map": "maps.town",
    "load_scenario": "maps.loading",
    "load_scenarios": "maps.loading",
    "parallel_env": "envs.pettingzoo",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'highway_nav' has no attribute {name!r}")
    return getattr(import_module(f"highway_nav.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


def _make_batch(env_id: str, **arguments: Any) -> Any:
    from highway_nav.envs.vector import NavVectorEnv

    return NavVectorEnv(env_id, **arguments)


# Gymnasium wants a name for each vector entry point, or else a spec cannot be saved as JSON.
_random_road_batch = partial(_make_batch, "nav-random-road-v0")
_city_batch = partial(_make_batch, "nav-city-v0")
_parking_batch = partial(_make_batch, "nav-parking-v0")
_scenario_batch = partial(_make_batch, "nav-scenario-v0")

for _id, _class, _batch in (
    ("nav-random-road-v0", "RandomRoadEnv", "_random_road_batch"),
    ("nav-city-v0", "CityEnv", "_city_batch"),
    ("nav-parking-v0", "ParkingEnv", "_parking_batch"),
    ("nav-scenario-v0", "ScenarioEnv", "_scenario_batch"),
):
    register(_id, f"highway_nav:{_class}", vector_entry_point=f"highway_nav:{_batch}")

# highway-env's own tasks. Their classes have its names, so they stay in a module of their own.
for _id, _class in (
    ("nav-highway-v0", "HighwayEnv"),
    ("nav-highway-fast-v0", "HighwayEnvFast"),
    ("nav-merge-v0", "MergeEnv"),
    ("nav-roundabout-v0", "RoundaboutEnv"),
    ("nav-intersection-v0", "IntersectionEnv"),
    ("nav-exit-v0", "ExitEnv"),
):
    globals()[f"_{_class}_batch"] = partial(_make_batch, _id)
    _module = "highway_nav.envs.tasks.stock.envs"
    register(_id, f"{_module}:{_class}", vector_entry_point=f"highway_nav:_{_class}_batch")
