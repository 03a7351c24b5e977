"""Generated towns: the road generator, then the layout step."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from highway_nav import checks
from highway_nav.generation.corridors import Corridors
from highway_nav.generation.generator import MAX_ATTEMPTS, STAGES, Phases, run_phases, seeded
from highway_nav.generation.lanes import corridors_from_lanes
from highway_nav.generation.params import checked_params, default_params, metre_budget
from highway_nav.generation.progress import Begin, progress_bar
from highway_nav.generation.twist import twist
from highway_nav.maps.layout import dimensions as dim
from highway_nav.maps.layout.build import LAYOUT_STAGES, lay_out
from highway_nav.maps.road_map import RoadMap

FULL_WIDTH = 2 * dim.MAX_LANES * dim.LANE_WIDTH
MAX_TOWN_METRES = 3e7  # The layout takes memory by the metre.
KEPT_DEAD_ENDS = 0.4
JUNCTIONS_PER_ENDPOINT = 0.25  # A town with fewer is grown again.


def default_town_params() -> dict[str, Any]:
    """The generator's parameters, with values that make town blocks."""
    overrides = {
        "target_num_endpoints": 50,
        "age_of_maturity": 11,
        "lane_width": FULL_WIDTH,
        "perlin_variation_params": {
            "jitteriness": {"upper": 0.025},
            "max_turn_speed": {"upper": 0.6},
            "replication_chance": {"upper": 0.7, "lower": 0.2},
        },
    }
    return checks.merged("generation_params", default_params(), overrides)


def town_params(overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`overrides` merged deeply into `default_town_params()`, or a ValueError that names the bad one."""
    params = checked_params(default_town_params(), overrides)
    if metre_budget(_roomy(params)) > MAX_TOWN_METRES:
        raise ValueError(
            f"the town may have over {MAX_TOWN_METRES / 1000:,.0f} km of road: "
            "lower target_num_endpoints, age_of_maturity or forward_speed"
        )
    return params


def generate_map(seed: int = 0, *, left_hand: bool = False, **generation_params: Any) -> RoadMap:
    """The town that `seed` names. `generation_params` override any of `default_town_params()`."""
    return generate_town(seed, left_hand, generation_params)[1]


def generate_town(seed: int, left_hand: bool, overrides: Mapping[str, Any]) -> tuple[Phases, RoadMap]:
    """`generate_map`, with the phases that led to the town."""
    rng, left_hand, params = seeded(seed), checks.flag("left_hand", left_hand), town_params(overrides)
    with progress_bar(params, STAGES + LAYOUT_STAGES) as begin:
        return _best_town(rng, params, left_hand, begin)


def _best_town(
    rng: np.random.Generator, params: Mapping[str, Any], left_hand: bool, begin: Begin
) -> tuple[Phases, RoadMap]:
    """The first with enough junctions, or else the one with the most."""
    forks = params["perlin_variation_params"]["replication_chance"]["upper"] > 0
    wanted = forks * int(JUNCTIONS_PER_ENDPOINT * min(params["target_num_endpoints"], 50))
    best, most = None, -1
    for _ in range(MAX_ATTEMPTS):
        phases = run_phases(rng, _roomy(params), begin)
        roads = _fewer_dead_ends(phases.valid, rng)
        widths = np.full(len(roads), params["lane_width"])
        roads = Corridors(roads.centres.resampled(dim.CENTRE_SPACING), roads.nodes, widths)
        town = lay_out(roads, rng, left_hand, begin)
        if town is not None and (junctions := town.lane_table["junction"].max() + 1) > most:
            best, most = (phases, town), junctions
        if most >= wanted:
            break
    if best is None:
        raise ValueError(f"no town fits these generation_params: {params}")
    return best


def town_from_lanes(lanes: Sequence[Any], seed: int = 0, left_hand: bool = False) -> RoadMap:
    """The town on given corridors, ours or highway-env's. Roads without room are narrowed or left out."""
    rng, left_hand = seeded(seed), checks.flag("left_hand", left_hand)
    roads = corridors_from_lanes(lanes)[0].merged()
    roads = replace(roads, centres=roads.centres.resampled(dim.CENTRE_SPACING))
    town = lay_out(twist(roads, dim.CENTRE_SPACING, dim.bend_radius(roads.centres.lengths)), rng, left_hand)
    if town is None:
        raise ValueError("the lanes have no room for a town: its roads need about 45 m from node to node")
    return town


def _roomy(params: Mapping[str, Any]) -> dict[str, Any]:
    """Corners and turning circles need the same room however narrow the roads are."""
    return checked_params(params, {"lane_width": max(params["lane_width"], FULL_WIDTH)})


def _fewer_dead_ends(roads: Corridors, rng: np.random.Generator) -> Corridors:
    """The swarm leaves a fringe of them. A network with fewer than two blocks keeps them all."""
    if len(roads) <= len(np.unique(roads.nodes)):
        return roads
    return roads.only(~roads.dead_ends | (rng.random(len(roads)) < KEPT_DEAD_ENDS))
