"""`nav-city-v0`"""

from typing import Any

from highway_nav import checks
from highway_nav.envs.tasks.random_road import RandomRoadEnv

FULL_STREETS: dict[str, Any] = {
    "density": 1.0,
    "vehicles_count": 0,
    "hazard_rate": 7.0,
    "traffic_length": [3.9, 5.3],
    "traffic_width": [1.7, 2.15],
    "traffic_wander": [0.1, 0.8],
    "traffic_reaction_time": 0.4,
    "traffic_imperfection": 0.3,
    "vehicle_length": [4.2, 5.3],
    "vehicle_width": [1.8, 2.15],
    "initial_speed": None,
    "rolling_start": True,
    "start_offset": 0.5,
    "goal_distance": [40, 600],
    "short_trip_chance": 0.1,
    "duration": None,
    "route_time_factor": 2.0,
    "red_light_terminal": True,
}
"""The city's road users and trips. They work on any map, as a config of `nav-scenario-v0` too."""


class CityEnv(RandomRoadEnv):
    """Drive to a goal through a generated city, among cars, buses, cyclists, pedestrians and hazards.

    Observations: by default `CityDriving`, one flat Box whose parts `observation_type.slices` names.
    Actions and rewards: as in `RandomRoadEnv`.
    Ending: as there, and at a red light. The time limit follows from the route.
    Config: see docs/city.md.
    """

    @classmethod
    def default_config(cls) -> dict:
        own = {"generation_params": {"style": "mixed"}, "observation": {"type": "CityDriving"}}
        return super().default_config() | checks.plain(FULL_STREETS) | own
