import copy
import json
import pickle
from itertools import pairwise, product

import numpy as np
import pytest
from highway_env.road import lane as stock
from highway_env.road.road import RoadNetwork
from scipy.sparse.csgraph import dijkstra

from highway_nav import PartitionedRoadNetwork, PolyLane


class Attractive(PolyLane):
    def distance_with_heading(self, position, heading, heading_weight=1.0):
        return super().distance_with_heading(position, heading) / 5


def every_lane_type(rng, cell=10, kinds=range(7)):
    network = PartitionedRoadNetwork(cell)
    for number, kind in enumerate(3 * list(kinds)):
        start = rng.uniform(-150, 150, 2)
        headings = rng.uniform(0, 7) + np.cumsum(rng.uniform(-0.8, 0.8, 6))
        points = start + np.cumsum(9 * np.c_[np.cos(headings), np.sin(headings)], axis=0)
        lane = [
            lambda p: PolyLane(p),
            lambda p: stock.StraightLane(p[0], p[-1]),
            lambda p: stock.SineLane(p[0], p[-1], 6, 0.2, 1),
            lambda p: stock.CircularLane(p[0], 25, 1, -1.5, clockwise=False),
            lambda p: stock.PolyLaneFixedWidth(p, line_types=(1, 1)),
            lambda p: stock.PolyLane(p, p - 2, p + 2, line_types=(2, 2)),
            lambda p: Attractive(p),
        ][kind](points)
        add = network.add_lane_bidirectional if number % 2 else network.add_lane
        add(str(number % 5), str(number % 7), lane)
    return network


@pytest.mark.parametrize("cell", [0.05, 5, 30, 1e4])
@pytest.mark.parametrize("kinds", [range(7), 4 * [0, 1]])
def test_the_closest_lane_is_the_exhaustive_answer_at_any_grid_size(cell, kinds):
    rng = np.random.default_rng(int(cell))
    network = every_lane_type(rng, cell, kinds)
    points = [*rng.uniform(-200, 200, (60, 2)), *rng.uniform(-1e4, 1e4, (5, 2))]
    points += [lane.position(rng.uniform(-5, 50), rng.normal()) for lane in network.lanes_list()]
    for point, heading in product(points, [None, rng.uniform(-7, 7)]):
        expected = RoadNetwork.get_closest_lane_index(network, point, heading)
        assert network.get_closest_lane_index(point, heading) == expected


def test_ties_go_to_the_first_lane_and_new_lanes_are_found():
    network = RoadNetwork.straight_road_network(3, net=PartitionedRoadNetwork())
    assert network.get_closest_lane_index((500, 6), 0) == ("0", "1", 1)
    network.add_lane("x", "y", PolyLane([(400, 6), (600, 6)]))
    assert network.get_closest_lane_index((500, 6), 0) == ("x", "y", 0)


def test_shortest_path_counts_metres_not_hops():
    network = PartitionedRoadNetwork()
    network.add_lane("a", "d", PolyLane([(0, 0), (15, 90), (30, 0)]))
    for step, (start, end) in enumerate(pairwise("abcd")):
        network.add_lane(start, end, PolyLane([(10 * step, 0), (10 * step + 10, 0)]))
    assert network.shortest_path("a", "d") == list("abcd")
    assert network.shortest_path("a", "a") == ["a"]
    assert network.shortest_path("d", "a") == network.shortest_path("nowhere", "a") == []


def test_shortest_paths_across_a_large_grid_equal_scipy():
    rng, size = np.random.default_rng(0), 12
    places = 50 * np.indices((size, size)).reshape(2, -1).T + rng.uniform(-20, 20, (size**2, 2))
    network, metres = PartitionedRoadNetwork(), np.zeros((size**2, size**2))
    for a, b in product(range(size**2), repeat=2):
        if b - a == size or (b - a == 1 and b % size):
            network.add_lane_bidirectional(str(a), str(b), PolyLane(places[[a, b]]))
            metres[a, b] = metres[b, a] = np.hypot(*(places[a] - places[b]))
    for goal, expected in enumerate(dijkstra(metres, indices=0)):
        path = map(int, network.shortest_path("0", str(goal)))
        assert sum(metres[a, b] for a, b in pairwise(path)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "restore",
    [
        copy.deepcopy,
        lambda network: pickle.loads(pickle.dumps(network)),
        lambda network: PartitionedRoadNetwork.from_config(json.loads(json.dumps(network.to_config()))),
    ],
)
def test_round_trips(restore):
    network = every_lane_type(np.random.default_rng(1), 17, range(6))
    network.get_closest_lane_index((0, 0))
    restored = restore(network)
    assert restored.partition_gridsize == 17
    assert restored.reversed_lane_indices == network.reversed_lane_indices
    assert list(restored.lanes_dict()) == list(network.lanes_dict())
    assert len(set(map(id, restored.lanes_list()))) == 18
    for index, lane in network.lanes_dict().items():
        middle = lane.position(lane.length / 2, 0)
        assert restored.get_lane(index).position(lane.length / 2, 0) == pytest.approx(middle, abs=0.15)
        assert restored.get_closest_lane_index(middle) == network.get_closest_lane_index(middle)


def test_reads_the_config_of_a_stock_network():
    network = PartitionedRoadNetwork.from_config(RoadNetwork.straight_road_network(2).to_config())
    assert network.get_closest_lane_index((5, 3.5)) == ("0", "1", 1)


def test_a_copy_shares_lanes_but_not_later_additions():
    network = PartitionedRoadNetwork()
    network.add_lane("a", "b", PolyLane([(0, 0), (9, 0)]))
    twin = copy.deepcopy(network)
    assert twin.graph is network.graph
    twin.add_lane_bidirectional("a", "b", PolyLane([(0, 4), (9, 4)]))
    network.add_lane("c", "d", PolyLane([(0, 9), (9, 9)]))
    assert network.get_closest_lane_index((1, 4)) == ("a", "b", 0)
    assert twin.get_closest_lane_index((1, 9)) == ("a", "b", 1)
    assert not network.reversed_lane_indices


def test_bad_input_is_refused_by_name():
    network = PartitionedRoadNetwork()
    with pytest.raises(ValueError, match="no lanes"):
        network.get_closest_lane_index((0, 0))
    with pytest.raises(ValueError, match="finite"):
        network.get_closest_lane_index((0, np.nan))
    with pytest.raises(ValueError, match="highway-env lane"):
        network.add_lane("a", "b", [(0, 0), (1, 1)])
    with pytest.raises(ValueError, match="partition_gridsize"):
        PartitionedRoadNetwork(0)
    with pytest.raises(ValueError, match="version"):
        PartitionedRoadNetwork.from_config(network.to_config() | {"version": 99})
    with pytest.raises(ValueError, match="not a lane class"):
        PartitionedRoadNetwork.from_config(network.to_config() | {"lanes": [{"class_path": "builtins.dict"}]})
