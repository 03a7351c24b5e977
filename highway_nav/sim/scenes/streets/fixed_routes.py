"""The ways of those who cannot go everywhere: cyclists, and vehicles too long for a junction's turns."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import hot
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.tables import ENTRY, Table
from highway_nav.sim.scenes.links import lane_links, link_kinks

_MAIN_ROAD = 12.0  # [m/s] A slower street with one lane each way is none.
_TERMINUS_RUN = 45.0  # [m] past a halt, so that others can get round it


class _Needs(NamedTuple):
    radius: float  # of the tightest bend [m]
    kink: float  # [rad]
    width: float  # of a lane [m]
    speed_limit: float  # at most [m/s]
    main_roads: bool


# As `FOR_CYCLISTS` and the others. In a tighter bend, a vehicle's nose would swing into the next lane.
_NEEDS = (
    _Needs(0.01, math.pi, 0.0, 23.0, False),
    _Needs(22.0, 0.2, 2.8, math.inf, False),
    _Needs(50.0, 0.1, 3.1, math.inf, True),
    _Needs(85.0, 0.08, 3.2, math.inf, True),
)


def main_roads(graph: Graph, rules: NDArray[Any]) -> NDArray[np.bool_]:
    """By lane: whether trucks and buses may come."""
    limits = graph.segments["speed_limit"][graph.lanes["first"]]
    return (limits > _MAIN_ROAD) | (rules["road_lanes"] > 1) | graph.lanes["connector"]  # type: ignore[no-any-return]


def fixed_routes(graph: Graph, rules: NDArray[Any], room: NDArray[np.bool_]) -> list[Table]:
    """Each takes the longest way that fits. Its cost is the run to that way's end, or -1 if none fits."""
    segments, chains, (before, after) = graph.segments, graph.lanes, lane_links(graph).T
    curvatures = np.maximum.reduceat(np.abs(segments["turn"]) / segments["length"], chains["first"])
    firsts, kinks, lane = segments[chains["first"]], link_kinks(graph), segments["lane"]
    left = np.minimum(rules["next_line"], chains["length"])[lane] - segments["station"]
    stops, termini = np.flatnonzero(room & (left > _TERMINUS_RUN)), np.full(len(chains), -np.inf)
    np.maximum.at(termini, lane[stops], segments["station"][stops])
    termini[chains["successor_count"] == 0] = np.inf
    # A bus or a truck halts only where others have a lane to pass it on.
    may_halt = (rules["road_lanes"] > 1) | (chains["successor_count"] == 0)
    tables, tie_breaks = [], np.random.default_rng(0).random(len(before))
    for needs in _NEEDS:
        fits = (curvatures * needs.radius <= 1) & (2 * firsts["half_width"] >= needs.width)
        fits &= (
            (firsts["speed_limit"] <= needs.speed_limit)
            & (rules["exit_side"] == 0)
            & ~rules["is_passing_lane"]
        )
        fits &= main_roads(graph, rules) | (not needs.main_roads)
        is_open, runs = (
            fits[before] & fits[after] & (kinks <= needs.kink),
            np.where(fits & (may_halt | (not needs.main_roads)), termini, -np.inf),
        )
        links = np.flatnonzero(is_open)[np.argsort(after[is_open])]
        bounds = np.searchsorted(after[links], np.arange(len(chains) + 1))
        unsettled = np.bincount(before[links], minlength=len(chains))
        _longest_runs(graph, before[links], bounds, unsettled, np.empty(len(chains), np.int64), runs)
        order = np.lexsort((tie_breaks, np.where(is_open, runs[after], -np.inf)))
        entries = np.zeros(len(segments), ENTRY)
        entries["ahead"][chains["last"][before[order]]] = order - chains["first_successor"][before[order]]
        entries["cost"], entries["time"] = np.maximum(runs[lane] - segments["station"], -1.0), graph.horizon
        tables.append(Table(goal=-1, entries=entries))
    return tables


@hot
def _longest_runs(graph: Graph, sources: Any, bounds: Any, unsettled: Any, ready: Any, runs: Any) -> None:
    """From the dead ends backwards. A lane that this never settles leads onto a loop."""
    count = 0
    for lane in range(len(runs)):
        ready[count] = lane
        count += unsettled[lane] == 0
    while count > 0:
        count -= 1
        lane = ready[count]
        for source in sources[bounds[lane] : bounds[lane + 1]]:
            runs[source] = max(runs[source], graph.lanes[source].length + runs[lane])
            unsettled[source] -= 1
            if unsettled[source] == 0:
                ready[count] = source
                count += 1
    for lane in range(len(runs)):
        if unsettled[lane] > 0:
            runs[lane] = math.inf
