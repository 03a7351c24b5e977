"""Who goes first: priorities, signals and painted lines."""

import numpy as np
from numpy.typing import NDArray

from highway_nav.geometry.curves import Curves, Floats, Indices, spread
from highway_nav.maps.layout import dimensions as dim
from highway_nav.maps.layout.draft import Draft
from highway_nav.maps.road_map import PHASE, Light, Line

YELLOW_SECONDS, ALL_RED_SECONDS = 3.0, 2.0
GREEN_SECONDS = (12, 18)  # drawn for each signal
SIGNAL_LANES = 6  # A junction with this many incoming lanes may have signals.
SIGNAL_SHARE = 0.7


def major_arms(draft: Draft) -> NDArray[np.bool_]:
    """The arms of each junction's main road: the widest pair that runs straight on, else the widest arm."""
    moves, nodes = draft.plan.movements, draft.plan.roads.arm_nodes
    lanes = draft.arm_lanes
    scores = 10 * moves.straight + lanes[moves.entries] + lanes[moves.exits] + 0.1 * lanes[moves.entries]
    order = np.lexsort((-scores, nodes[moves.entries]))
    best = order[np.unique(nodes[moves.entries[order]], return_index=True)[1]]
    major = np.zeros(len(nodes), np.bool_)
    major[moves.entries[best]] = major[moves.exits[best[moves.straight[best]]]] = True
    return major


def priorities(draft: Draft, major: NDArray[np.bool_]) -> Indices:
    """By connector. Main road first; then straight on, the kerb-side turn, and the turn across traffic.

    Where a lane ends, it gives way to the one that runs on.
    """
    links = draft.connectors
    straight = np.abs(links.turns) < dim.STRAIGHT_ANGLE
    runs_on = draft.lane_ranks[links.sources] <= draft.lane_ranks[links.targets]
    manner = np.where(straight, 2 + runs_on, links.turns > 0)
    return 4 * major[draft.lane_arms[links.sources] ^ 1] + manner


def signals(
    draft: Draft, major: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[Indices, NDArray[np.void]]:
    """Each arm's signal, or -1, and the phases. A junction has one for its main road and one across."""
    moves, nodes = draft.plan.movements, draft.plan.roads.arm_nodes
    # Arms may share a green only if they face each other.
    askew = (major[moves.entries] == major[moves.exits]) & ~moves.straight
    large = np.bincount(nodes, draft.arm_lanes) >= SIGNAL_LANES
    large[nodes[moves.entries[askew]]] = False
    junctions = np.flatnonzero(large)
    junctions = junctions[rng.random(len(junctions)) < SIGNAL_SHARE]
    numbers = np.full(len(large), -1)
    numbers[junctions] = np.arange(len(junctions))
    arm_signals = np.where(numbers[nodes] >= 0, 2 * numbers[nodes] + ~major, -1)

    main, cross = rng.integers(*GREEN_SECONDS, (2, len(junctions)), endpoint=True)
    handover = main + YELLOW_SECONDS + ALL_RED_SECONDS
    cross_stops = handover + cross + YELLOW_SECONDS
    cycle = cross_stops + ALL_RED_SECONDS
    schedule = [
        (0, Light.GREEN, main),
        (0, Light.YELLOW, main + YELLOW_SECONDS),
        (0, Light.RED, cycle),
        (1, Light.RED, handover),
        (1, Light.GREEN, handover + cross),
        (1, Light.YELLOW, cross_stops),
        (1, Light.RED, cycle),
    ]
    phases = np.zeros((len(junctions), len(schedule)), PHASE)
    groups, phases["light"], untils = zip(*schedule, strict=True)
    phases["signal"] = 2 * np.arange(len(junctions))[:, None] + groups
    phases["until"] = np.column_stack(untils)
    return arm_signals, phases.ravel()


def painted_lines(draft: Draft) -> tuple[Floats, Indices]:
    """Segments and their kinds: a centre line, and broken lines that turn solid before the stop line."""
    centres = np.arange(0, len(draft.arm_lanes), 2)
    arms, ranks = spread(draft.arm_lanes - 1)
    begin, end = draft.span(arms)
    solid_from = end - dim.SOLID_LENGTH
    offsets = (ranks + 1) * dim.LANE_WIDTH
    parts = {
        Line.CENTRE: draft.beside(centres, np.zeros(len(centres))),
        Line.BROKEN: draft.beside(arms, offsets, (begin, solid_from)),
        Line.SOLID: draft.beside(arms, offsets, (solid_from, end)),
    }
    segments, curves = Curves.joined(*parts.values()).thinned(dim.CHORD_ERROR).segments()
    return segments, np.repeat(list(parts), [len(part) for part in parts.values()])[curves]
