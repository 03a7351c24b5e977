import numpy as np
import pytest

from highway_nav.maps.road_map import Light, Line


class Probe:
    """A scenario's map, asked in the source file's own coordinates."""

    def __init__(self, scenario):
        self.scenario, self.map = scenario, scenario.road_map
        self.lanes = {lane.id: lane for lane in self.map.lanes}

    def points(self, lane):
        return self.map.to_source(self.lanes[lane].points)

    def after(self, lane):
        return {self.map.lanes[index].id for index in self.lanes[lane].successors}

    def light(self, lane, time):
        phases = self.map.phases[self.map.phases["signal"] == self.lanes[lane].signal]
        return Light(phases["light"][np.searchsorted(phases["until"], time % phases["until"][-1], "right")])

    def lines_at(self, x, y):
        starts, steps = self.map.lines[:, 0], self.map.lines[:, 1] - self.map.lines[:, 0]
        offsets = self.map.from_source((x, y)) - starts
        along = np.clip((offsets * steps).sum(axis=1) / (steps**2).sum(axis=1), 0, 1)
        near = np.hypot(*(offsets - along[:, None] * steps).T) < 0.1
        return {Line(kind) for kind in self.map.line_kinds[near]}


@pytest.fixture
def probe(load_source):
    return lambda *arguments: Probe(load_source(*arguments))
