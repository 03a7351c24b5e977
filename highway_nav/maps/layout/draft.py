"""The lanes, connectors and curbs of a plan, for right-hand traffic, and the faults in them."""

from typing import NamedTuple

import numpy as np

from highway_nav.geometry.clearance import walls_in_the_way
from highway_nav.geometry.curves import Curves, Floats, Indices, Mask, Points, spread, starts_of
from highway_nav.maps.layout import dimensions as dim
from highway_nav.maps.layout.plan import Plan
from highway_nav.maps.layout.shapes import bridges, turning_circles

CONNECTOR_PIECES, CORNER_PIECES = 8, 6


class Connectors(NamedTuple):
    """Those of the junctions come first, then the turning circles."""

    curves: Curves
    sources: Indices  # lanes
    targets: Indices
    turns: Floats  # [rad] positive to the right


class Draft:
    """Arm a also names the lanes that lead out along it. Those that lead in are arm `a ^ 1`'s."""

    def __init__(self, plan: Plan, lanes: Indices) -> None:
        self.plan = plan
        self.arm_lanes = lanes.repeat(2)
        self.setbacks = plan.setbacks(lanes)
        self.outward: Points = plan.roads.along_arms(self.setbacks)[1]
        self.dead_ends = np.flatnonzero(plan.roads.arm_degrees == 1)
        self.first_lanes = starts_of(self.arm_lanes)
        self.lane_arms, self.lane_ranks = spread(self.arm_lanes)  # Rank 0 is beside the centre line.
        self._fine_lanes = self.beside(self.lane_arms, (self.lane_ranks + 0.5) * dim.LANE_WIDTH)
        self.lanes = self._fine_lanes.thinned(dim.CHORD_ERROR)
        self.connectors = self._connectors()
        self.curbs, self._curb_arms = self._curbs()

    def span(self, arms: Indices) -> tuple[Floats, Floats]:
        """How far from the arm's node its lanes begin and end."""
        return self.setbacks[arms], self.plan.roads.centres.lengths[arms >> 1] - self.setbacks[arms ^ 1]

    def beside(self, arms: Indices, offsets: Floats, span: tuple[Floats, Floats] | None = None) -> Curves:
        """Curves that lead out along these arms, `offsets` to the right of the centre line."""
        centres, backwards = self.plan.roads.centres, arms & 1 == 1
        begin, end = (np.where(backwards, centres.lengths[arms >> 1] - s, s) for s in span or self.span(arms))
        return centres.traced(
            arms >> 1, begin, end, np.where(backwards, -offsets, offsets), dim.TRACE_SPACING
        )

    def _connectors(self) -> Connectors:
        """Straight on from every lane; left from the left lane to the left lane, and right likewise."""
        moves = self.plan.movements
        arriving, leaving = self.arm_lanes[moves.entries], self.arm_lanes[moves.exits]
        move, ranks = spread(np.where(moves.straight, np.maximum(arriving, leaving), 1))
        ranks[(moves.turns >= dim.STRAIGHT_ANGLE)[move]] = dim.MAX_LANES
        entries, exits = moves.entries[move], moves.exits[move]
        sources = self.first_lanes[entries ^ 1] + np.minimum(ranks, arriving[move] - 1)
        targets = self.first_lanes[exits] + np.minimum(ranks, leaving[move] - 1)
        firsts, lasts = self.lanes.first, self.lanes.last
        through = bridges(
            lasts[sources], -self.outward[entries], firsts[targets], self.outward[exits], CONNECTOR_PIECES
        )
        ends = self.dead_ends
        arrivals, returns = self.first_lanes[ends ^ 1], self.first_lanes[ends]
        circles = turning_circles(lasts[arrivals], firsts[returns], -self.outward[ends], 0.0)
        return Connectors(
            Curves.joined(through.thinned(dim.CHORD_ERROR / 2), circles),
            np.concatenate([sources, arrivals]),
            np.concatenate([targets, returns]),
            np.concatenate([moves.turns[move], np.full(len(ends), -np.pi)]),
        )

    def _curbs(self) -> tuple[Curves, Indices]:
        """Curbs with the road on their left, and the two arms that each belongs to."""
        arms = np.arange(len(self.arm_lanes))
        sides = self.beside(arms, dim.curb_offsets(self.arm_lanes))
        firsts, lasts = sides.first, sides.last
        exits = np.flatnonzero(self.plan.roads.arm_degrees > 1)
        entries, ends = self.plan.corners[0][exits], self.dead_ends
        corners = bridges(
            lasts[entries ^ 1], -self.outward[entries], firsts[exits], self.outward[exits], CORNER_PIECES
        )
        outset = dim.LANE_WIDTH / 2 + dim.SHOULDER
        circles = turning_circles(lasts[ends ^ 1], firsts[ends], -self.outward[ends], outset)
        owners = np.column_stack([np.concatenate([arms, entries, ends]), np.concatenate([arms, exits, ends])])
        return Curves.joined(sides, corners, circles).thinned(dim.CHORD_ERROR), owners

    def faults(self) -> Indices:
        """(n, 4) The roads involved in each place where curbs cross, or a car could not follow a lane."""
        links = self.connectors
        sources = np.concatenate([self.lane_arms, self.lane_arms[links.sources]])
        targets = np.concatenate([self.lane_arms, self.lane_arms[links.targets]])
        path_arms = np.column_stack([sources, targets])
        paths, path_curves = Curves.joined(self.lanes, links.curves).segments()
        walls, wall_curves = self.curbs.segments()
        clashing, obstacles = walls_in_the_way(paths, walls, dim.CURB_CLEARANCE)
        culprits = np.concatenate([path_curves, wall_curves + len(path_arms)])[clashing]
        owners = np.concatenate([path_arms, self._curb_arms])
        clashes = np.hstack([owners[culprits], self._curb_arms[wall_curves[obstacles]]])
        tight = np.concatenate(
            [
                self._fine_lanes.owners[self._fine_lanes.curvatures > 1 / dim.MIN_LANE_RADIUS],
                np.flatnonzero(self.lanes.lengths < dim.MIN_LANE_LENGTH - 1),
                np.flatnonzero(self._awkward_connectors()) + len(self.lanes),
            ]
        )
        return np.concatenate([clashes, np.tile(path_arms[tight], 2)]) >> 1

    def _awkward_connectors(self) -> Mask:
        """Too tight, at an angle to a lane that they join, or nearly a U-turn in a junction."""
        lanes, (curves, sources, targets, _) = self.lanes, self.connectors
        tight = np.maximum.reduceat(curves.curvatures, curves.starts[:-1]) > 1 / dim.MIN_CONNECTOR_RADIUS
        arriving, leaving = lanes.steps[lanes.starts[sources + 1] - 2], lanes.steps[lanes.starts[targets]]
        first, last = curves.steps[curves.starts[:-1]], curves.steps[curves.starts[1:] - 2]
        kinked = np.abs(np.angle([first * arriving.conj(), last * leaving.conj()])).max(axis=0) > dim.MAX_KINK
        # Curved arms may be nearer to each other at their stop lines than at their node.
        hairpin = np.abs(np.angle(-leaving * arriving.conj())) < dim.MIN_MOUTH_ANGLE
        return tight | kinked | hairpin & (self.lane_arms[sources] ^ 1 != self.lane_arms[targets])
