"""Which roads are major, where each stops short of its junctions, and which ways lead on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from highway_nav.generation.corridors import Corridors, components
from highway_nav.geometry.curves import Floats, Indices, Mask, Points, spread, starts_of
from highway_nav.maps.layout import dimensions as dim
from highway_nav.maps.layout.shapes import CIRCLE_DEPTH

ARM_REACH = 15.0  # [m] An arm's direction is taken over about the size of a junction.
AVENUE_SHARE, MULTI_LANE_SHARE = 0.2, 0.75  # of a town's length: with three lanes, and with two or more


class Movements(NamedTuple):
    """Every way through a junction: in by one arm and out by another."""

    entries: Indices
    exits: Indices
    turns: Floats  # [rad] positive to the right

    @property
    def straight(self) -> Mask:
        return np.abs(self.turns) < dim.STRAIGHT_ANGLE


@dataclass(frozen=True, eq=False)
class Plan:
    """A town's roads, whose widths say how many lanes they have. Arrays are by arm unless marked."""

    roads: Corridors

    @cached_property
    def lanes(self) -> Indices:
        """By road: the number each way."""
        return dim.lanes_in(self.roads.widths)

    @cached_property
    def directions(self) -> Points:
        return self.roads.arm_directions(ARM_REACH)

    @cached_property
    def corners(self) -> tuple[Indices, Floats]:
        return self.roads.next_arms(self.directions)

    @cached_property
    def movements(self) -> Movements:
        nodes = self.roads.arm_nodes
        entries, ranks = spread(self.roads.arm_degrees)
        exits = nodes.argsort(kind="stable")[starts_of(np.bincount(nodes))[nodes[entries]] + ranks]
        entries, exits = entries[entries != exits], exits[entries != exits]
        return Movements(entries, exits, np.angle(-self.directions[exits] * self.directions[entries].conj()))

    @cached_property
    def _tangent_lines(self) -> tuple[Points, Points]:
        """Each arm's tangent near its stop line: where it passes the node, and its direction."""
        reach = np.minimum(ARM_REACH, self.roads.centres.lengths / 2).repeat(2)
        positions, directions = self.roads.along_arms(reach)
        return positions - reach * directions, directions

    def setbacks(self, lanes: Indices) -> Floats:
        """How far from its node each arm's lanes end, so that rounded corners fit on both sides."""
        following, gaps = self.corners
        origins, directions = self._tangent_lines
        own = dim.curb_offsets(lanes).repeat(2)
        other, onward = own[following], directions[following]
        between = (origins[following] - 1j * other * onward) - (origins + 1j * own * directions)
        angles = np.clip(np.abs(np.angle(onward * directions.conj())), np.pi / 6, 5 * np.pi / 6)
        rounding = dim.CORNER_RADIUS / np.tan(angles / 2)
        setbacks = (between.conj() * onward).imag / np.sin(angles) + rounding
        mirrored = (between.conj() * directions).imag / np.sin(angles) + rounding
        # No corner stands between arms that run on, but a change of width needs room to taper.
        runs_on = gaps > np.pi - dim.STRAIGHT_ANGLE
        setbacks[runs_on] = mirrored[runs_on] = dim.CORNER_RADIUS + 1.5 * np.abs(own - other)[runs_on]
        setbacks[following] = np.maximum(setbacks[following], mirrored)
        return np.where(self.roads.arm_degrees == 1, CIRCLE_DEPTH, np.maximum(setbacks, dim.CORNER_RADIUS))

    def lane_lengths(self, lanes: Indices) -> Floats:
        """By road: the length between its junctions."""
        setbacks = self.setbacks(lanes)
        return self.roads.centres.lengths - setbacks[0::2] - setbacks[1::2]

    def fitted_lanes(self) -> Indices:
        """By road: no more lanes than have a way in and out, and length enough to cross them all."""
        moves, arms = self.movements, 2 * len(self.roads)
        straight, left, right = (
            np.bincount(moves.entries[kind], minlength=arms) > 0
            for kind in (moves.straight, moves.turns < 0, moves.turns > 0)
        )
        served = np.where(straight, dim.MAX_LANES, 1 + (left & right))
        lanes = np.minimum(self.lanes, np.minimum(served[0::2], served[1::2]))
        while True:
            changes = (lanes - 1) * (dim.CHANGE_SECONDS * dim.SPEED_LIMITS[lanes] + 2.5)
            cramped = (lanes > 1) & (self.lane_lengths(lanes) < changes + dim.SOLID_LENGTH + 5.0)
            if not cramped.any():
                return lanes
            lanes = lanes - cramped

    def unbuildable(self, lanes: Indices) -> Mask:
        """By road: too short for its junctions, or the newer of two arms that are too close together."""
        following, gaps = self.corners
        hopeless = self.lane_lengths(lanes) < dim.MIN_LANE_LENGTH
        sharp = np.flatnonzero(gaps < dim.MIN_ARM_ANGLE)
        hopeless[np.maximum(sharp, following[sharp]) >> 1] = True
        return hopeless


def with_lanes(roads: Corridors, lanes: Indices) -> Corridors:
    return replace(roads, widths=lanes * (2 * dim.LANE_WIDTH))


def classify(roads: Corridors, rng: np.random.Generator) -> Corridors:
    """Give each street, a run of roads straight through junctions, one class. Long ones tend to be wide."""
    plan = Plan(roads)
    moves = plan.movements
    streets = components(np.column_stack([moves.entries, moves.exits])[moves.straight] >> 1, len(roads))
    lengths = np.bincount(streets, roads.centres.lengths)
    ranking = np.argsort(-lengths * rng.uniform(0.4, 1.0, len(lengths)), kind="stable")
    share = np.empty(len(lengths))
    share[ranking] = (lengths[ranking].cumsum() - lengths[ranking] / 2) / lengths.sum()
    lanes = 1 + (share < MULTI_LANE_SHARE) + (share < AVENUE_SHARE)
    return with_lanes(roads, np.minimum(lanes[streets], plan.lanes))
