"""`nav-scenario-v0`"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from highway_nav import checks
from highway_nav.envs.base import CompiledEnv
from highway_nav.envs.settings import NAVIGATION_KEY, Settings, navigation_of
from highway_nav.envs.spaces.actions import from_rows
from highway_nav.maps.loading import list_scenes
from highway_nav.maps.road_map import RoadMap
from highway_nav.maps.scenario import Scenario
from highway_nav.sim.engine.packed import PackedSimulation
from highway_nav.sim.keys import Key, flag, unchecked
from highway_nav.sim.scenes.sources import GivenScenes, Source
from highway_nav.sim.tasks.logged_driver import logged_actions


class ScenarioEnv(CompiledEnv):
    """Drive on real maps, among logged traffic or sampled traffic.

    Observations, actions and rewards: as in `RandomRoadEnv`.
    Ending: as there, and by default an episode on a log is truncated at the log's end.
    Config: `scenarios` is a file, folder, RoadMap or Scenario, or a list of those; see docs/environments.md.
    """

    source_keys = NAVIGATION_KEY | {
        "scenarios": unchecked(None),
        "replay": flag(True),
        "episodes_per_scene": Key(
            None, lambda name, count: count if count is None else checks.integer(name, count, 1, 1 << 30)
        ),
    }

    @classmethod
    def default_config(cls) -> dict:
        """None takes what the log has."""
        logged = ("duration", "vehicles_count", "initial_speed", "vehicle_length", "vehicle_width")
        return super().default_config() | dict.fromkeys(logged)

    @classmethod
    def updated_config(cls, config: Mapping[str, Any], changes: Any) -> dict[str, Any]:
        """Paths become absolute, so that a later `chdir` does not change what they name."""
        merged = super().updated_config(config, changes)
        return merged | {key: _absolute(merged[key]) for key in merged.keys() & {"scenarios"}}

    @classmethod
    def read_config(cls, config: dict[str, Any]) -> Settings:
        if config.get("controlled_vehicles") == "all":
            raise ValueError(
                'controlled_vehicles="all" needs a batch from gym.make_vec, whose rows it shares out'
            )
        return super().read_config(config)

    @classmethod
    def packed_simulation(cls, settings: Settings, rows: int) -> PackedSimulation:
        """For `controlled_vehicles="all"`."""
        if settings.spec.is_furnished:
            raise ValueError('controlled_vehicles="all" takes no density, hazards or route_time_factor')
        sizes = rows, 1, settings.max_map_bytes, settings.observer.memory
        return PackedSimulation(cls.task_class, settings.controls, settings.spec, *sizes)

    @classmethod
    def _source(cls, config: Mapping[str, Any]) -> Source:
        given = config["scenarios"]
        items: list[Any] = []
        for item in given if isinstance(given, list) else [given]:
            if not isinstance(item, str | RoadMap | Scenario) or item == "":
                raise ValueError(
                    f"config['scenarios'] must be a file, a folder or a list of them, not {item!r}"
                )
            items += list_scenes(item) if isinstance(item, str) else [item]
        if not items:
            raise ValueError("config['scenarios'] is empty")
        return GivenScenes(
            navigation_of(config["navigation"]), tuple(items), config["replay"], config["episodes_per_scene"]
        )

    @property
    def scenario(self) -> Scenario | None:
        """The current scene's log, unless it is a bare map or `replay` is off."""
        return self.simulation.scene().prepared.scenario

    @property
    def controlled_tracks(self) -> list[int]:
        """The positions in `scenario.tracks` of the cars that the agents took over."""
        return [track for track in self.simulation.tracks().tolist() if track >= 0]

    @property
    def controllable_tracks(self) -> list[int]:
        """The positions in `scenario.tracks` of the cars that can be taken over."""
        return self.simulation.scene().log.drivers.tolist()

    @property
    def log_time(self) -> float:
        """[s] since the log's first step. An episode starts when its car does."""
        return self.simulation.state.worlds["clock"].item(0) + self.time if self.scenario else self.time

    def logged_action(self) -> Any:
        """What the logged driver did now. A car that is on no track gets the reference driver's action."""
        self.synchronise()
        many = self.settings.tupled_actions
        space = self.action_space[0] if many else self.action_space  # type: ignore[index]
        chosen = from_rows(space, logged_actions(self.simulation))
        return tuple(chosen) if many else chosen[0]

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        observation, info = super().reset(seed=seed, options=options)
        info["unroutable_tracks"] = int(np.count_nonzero(self.simulation.scene().log.tracks["unroutable"]))
        return observation, info


def _absolute(given: Any) -> Any:
    if isinstance(given, str | os.PathLike):
        return str(Path(given).expanduser().absolute()) if given != "" else given
    listed = np.iterable(given) and not isinstance(given, bytes | Mapping)
    return [_absolute(item) for item in given] if listed else given
