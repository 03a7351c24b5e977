"""`Draft`: what a reader finds in its file, and the steps from there to a `Scenario` that all share."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from highway_nav.maps.links import Tips, check_jumps
from highway_nav.maps.readers.assembly.right_of_way import all_way_stops, infer_yields
from highway_nav.maps.readers.assembly.signals import Signals
from highway_nav.maps.readers.assembly.speeds import raised_to_traffic
from highway_nav.maps.readers.shapes.curbs import derive_curbs
from highway_nav.maps.readers.shapes.overpasses import find_overpasses
from highway_nav.maps.readers.shapes.seams import closed_seams, taper_links, tapered_tips
from highway_nav.maps.readers.shapes.strips import RADIUS, Floats, Indices, Strips, Z, unit
from highway_nav.maps.readers.shapes.surface import uncovered
from highway_nav.maps.road_map import LANE, Line, RoadMap, Sign, strips
from highway_nav.maps.scenario import Scenario, Track

TOWN_SPEED, COUNTRY_SPEED, MOTORWAY_SPEED = 13.9, 25.0, 33.3  # [m/s] where a source gives no limit
MPH, KMH = 0.44704, 1 / 3.6  # [m/s]
WALKING_SPEED = 2.0  # [m/s] in a living street
_STUB = 0.01  # [m] The length given to a lane that has none.
_STRIP_TOLERANCE, _NARROWEST_STRIP = 0.1, 0.5  # [m] of crossings, pavements and parking lanes
_WIDEST_LANE, _LONGEST_LANE, _HIGHEST_ROAD = 30.0, 200e3, 10e3  # [m]
MAJOR, MINOR = 1, -1  # the `priorities` of a priority road, and of a ramp or a driveway
MAX_SOURCE_METRES = 2e7  # of lanes, whose graph takes about 2 GB to build
_COLUMNS = (
    dict.fromkeys(["speed_limits", "usual_speeds", "stop_lines"], float)
    | dict.fromkeys(["roads", "junctions", "priorities", "signs", "lane_signals"], int)
    | {"roundabouts": bool}
)


def _no_strips() -> Strips:
    return Strips.of([])


def line_kind(from_left: bool, from_right: bool) -> Line:
    """The line that may be crossed from these sides."""
    if from_left:
        return Line.BROKEN if from_right else Line.CROSSABLE_FROM_LEFT
    return Line.CROSSABLE_FROM_RIGHT if from_right else Line.SOLID


@dataclass
class Draft:
    """A map in its file's frame, with y up. Columns hold a value for each lane, or one for all."""

    ids: Sequence[str]
    lanes: Strips  # simplified
    links: Any  # (K, 2) lane -> successor
    speed_limits: Any = np.nan  # NaN: that of the lane before, and failing that `usual_speeds`
    usual_speeds: Any = TOWN_SPEED
    roads: Any = -1
    junctions: Any = -1  # any label that a junction's connectors share
    priorities: Any = 0
    yields: Any = ()  # (K, 2) a lane, and one that it gives way to
    signs: Any = Sign.NONE
    stop_lines: Any = 0.0  # [m] before the lane's start
    lane_signals: Any = -1
    signals: Signals = field(default_factory=Signals)
    lines: Strips = field(default_factory=_no_strips)
    line_kinds: Any = ()
    borders: Strips = field(default_factory=_no_strips)  # solid lines, except where they run over a lane
    verges: Strips = field(default_factory=_no_strips)  # paved, but not for cars: bus lanes, hard shoulders
    areas: Strips = field(default_factory=_no_strips)  # the outlines of car parks and other paved ground
    crossings: Strips = field(default_factory=_no_strips)  # each from one curb to the other
    pavements: Strips = field(default_factory=_no_strips)
    parking_lanes: Strips = field(default_factory=_no_strips)  # List them among the verges too.
    curbs: Floats | None = None  # (m, 2, 4); None derives them
    left_hand: bool = False
    lists_all_junctions: bool = False  # so any other crossing is an overpass
    infers_right_of_way: bool = False  # between the lanes for which `yields` has no pair
    country: str = ""  # ISO code, whose rules that follows
    roundabouts: Any = False  # whether the source says that a lane is part of one, or leads into one
    unread: set[str] = field(default_factory=set)  # a warning for each kind of rule that was not honoured

    def scenario(self, name: str, dt: float = 0.1, tracks: Sequence[Track] = ()) -> Scenario:
        """In our frame. `tracks` are in the file's."""
        scenario = Scenario.from_source(name, self._road_map(tracks), dt, tracks)
        for fault in sorted(self.unread):
            warnings.warn(f"{name}: {fault}", stacklevel=4)
        return scenario

    def fill_columns(self, source: Indices | None = None) -> None:
        """Make each column an array with a value for each lane, or for each of the lanes in `source`."""
        for name, dtype in _COLUMNS.items():
            column = np.full(len(self.lanes), getattr(self, name), dtype)
            setattr(self, name, column if source is None else column[source])

    def _road_map(self, tracks: Sequence[Track]) -> RoadMap:
        self.check_sizes()
        links = np.unique(np.array(self.links, np.intp).reshape(-1, 2), axis=0)
        lanes = _with_stubs(self.lanes, links)
        table = self._lane_table(lanes, links, tracks)
        check_jumps(Tips.of(lanes.points, lanes.counts, table["width"]), links, self.ids)
        links = np.vstack([links, taper_links(lanes, links, table["road"], table["connector"])])
        table["priority"][tapered_tips(lanes)[:, 1] & ~table["connector"]] = MINOR
        lanes = closed_seams(lanes, links)
        verges, paint = self.verges, self.lines
        beside = {
            "crossings": self.crossings,
            "pavements": self.pavements,
            "parking_lanes": self.parking_lanes,
        }
        if self.lists_all_junctions and (
            bridges := find_overpasses(lanes, links, table["junction"], table["speed_limit"])
        ):
            lanes, verges, paint = bridges.lifted_lanes(), bridges.lifted(verges), bridges.lifted(paint)
            beside = {name: bridges.lifted(own, name != "crossings") for name, own in beside.items()}
        table["point_count"] = lanes.counts
        yields = np.array(self.yields, np.intp).reshape(-1, 2)
        if self.infers_right_of_way:
            table["sign"] = all_way_stops(lanes, links, table)
            roundabouts = np.full(len(lanes), self.roundabouts)
            yields = infer_yields(lanes, links, table, yields, roundabouts, self.left_hand, self.country)
        curbs = self._derived_curbs(lanes, verges, links, table) if self.curbs is None else self.curbs
        lines, line_kinds = self._line_pieces(paint, lanes)
        xy = lanes.points[:, :2]
        origin = np.round((xy.min(axis=0) + xy.max(axis=0)) / 2)

        def ours(points: Floats) -> Floats:
            return (points[..., :2] - origin) * (1, -1)

        def strip_rows(own: Strips) -> Any:
            pieces = own.simplified(_STRIP_TOLERANCE).pieces()
            pieces = pieces[pieces[..., RADIUS].mean(axis=1) > _NARROWEST_STRIP / 2]
            pieces[..., RADIUS] = np.minimum(pieces[..., RADIUS], _WIDEST_LANE / 2)
            return strips(ours(pieces), pieces[..., RADIUS].sum(axis=1), pieces[..., Z].mean(axis=1))

        return RoadMap(
            lane_table=table,
            points=np.column_stack([ours(xy), lanes.points[:, Z]]),
            links=links.astype(np.int32),
            yields=np.unique(yields, axis=0).astype(np.int32),
            lane_ids=np.array(self.ids, np.str_),
            curbs=ours(curbs),
            curb_heights=curbs[..., Z].mean(axis=1),
            lines=ours(lines),
            line_kinds=line_kinds,
            line_heights=lines[..., Z].mean(axis=1),
            phases=self.signals.phases(),
            left_hand=self.left_hand,
            origin=tuple(origin),
            flipped=True,
            **{name: strip_rows(own) for name, own in beside.items()},
        )

    def check_sizes(self) -> None:
        """Before anything is built whose cost grows with them."""
        if not len(self.lanes):
            raise ValueError("it has no lanes for cars")
        for own in (self.lanes, self.verges, self.lines, self.borders, self.areas):
            if (longest := own.lengths.max(initial=0.0)) > _LONGEST_LANE:
                raise ValueError(
                    f"it has a lane or line {longest / 1000:,.0f} km long: is a point misplaced?"
                )
            if np.abs(own.points[:, Z]).max(initial=0.0) > _HIGHEST_ROAD:
                raise ValueError(f"it has a lane or line over {_HIGHEST_ROAD:,.0f} m above or below the sea")
            if own.points[:, RADIUS].max(initial=0.0) > _WIDEST_LANE / 2:
                raise ValueError(f"it has a lane more than {_WIDEST_LANE:g} m wide")
        if self.lanes.lengths.sum() > MAX_SOURCE_METRES:
            raise ValueError(f"it is past the limit of {MAX_SOURCE_METRES / 1000:,.0f} km of lanes")

    def _lane_table(self, lanes: Strips, links: Indices, tracks: Sequence[Track]) -> np.ndarray:
        table = np.zeros(len(lanes), LANE)
        widths = lanes.points[:, RADIUS] + np.roll(lanes.points[:, RADIUS], -1)
        table["width"] = np.maximum(np.bincount(lanes.owner, widths * lanes.steps) / lanes.lengths, 0.1)
        speeds = inherited(np.full(len(lanes), self.speed_limits, np.float64), links)
        guesses = raised_to_traffic(np.where(np.isnan(speeds), self.usual_speeds, np.nan), lanes, tracks)
        table["speed_limit"] = np.clip(np.where(np.isnan(speeds), guesses, speeds), 0.1, 200)
        table["road"], table["priority"], table["signal"] = self.roads, self.priorities, self.lane_signals
        table["sign"], table["stop_line"] = self.signs, self.stop_lines
        labels = np.full(len(lanes), self.junctions)
        table["connector"] = labels >= 0
        table["junction"] = np.unique(np.append(labels, -1), return_inverse=True)[1][:-1] - 1
        return table

    def _line_pieces(self, paint: Strips, lanes: Strips) -> tuple[Floats, np.ndarray]:
        lines = paint.simplified().stepped()
        pieces, kinds = lines.pieces(), np.array(self.line_kinds, np.int8)[lines.owner[lines.piece_starts]]
        if len(self.borders):
            cores = Strips(lanes.points * (1, 1, 1, 0.7), lanes.counts)
            borders, _ = uncovered(self.borders.simplified().stepped().pieces(), cores)
            pieces, kinds = np.vstack([pieces, borders]), np.append(kinds, np.full(len(borders), Line.SOLID))
        return pieces, kinds

    def _derived_curbs(self, lanes: Strips, verges: Strips, links: Indices, table: np.ndarray) -> Floats:
        verges = verges.simplified()
        verges = verges.take(verges.counts > 1)
        return derive_curbs(lanes, verges, self.areas, links, table["road"], table["connector"])


def _with_stubs(lanes: Strips, links: Indices) -> Strips:
    """A lane of no length may still carry links and a signal: point it the way of its neighbours."""
    empty = lanes.lengths < _STUB / 2
    if not empty.any():
        return lanes
    headings = np.zeros(len(lanes))
    for stub, neighbour, ends in ((*links.T, lanes.first), (*links.T[::-1], lanes.last)):
        known = ~empty[neighbour]
        headings[stub[known]] = lanes.headings[ends[neighbour[known]]]
    wanted = ~empty[lanes.owner]
    wanted[lanes.first] = True
    lanes = lanes.keep(wanted)
    tips = lanes.points[lanes.last[empty]]
    tips[:, :2] += _STUB * unit(headings[empty])
    return Strips(np.insert(lanes.points, lanes.last[empty] + 1, tips, axis=0), lanes.counts + empty)


def inherited(speeds: Floats, links: Indices) -> Floats:
    """A speed limit holds until the next sign."""
    while len(links := links[np.isnan(speeds[links[:, 1]])]):
        ready = links[~np.isnan(speeds[links[:, 0]])]
        if not len(ready):
            break
        np.fmax.at(speeds, ready[:, 1], speeds[ready[:, 0]])
    return speeds
