import copy
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from highway_env.envs.common import observation as stock
from highway_env.envs.racetrack_env import RacetrackEnv
from highway_env.road.lane import CircularLane
from highway_env.road.lane import PolyLane as StockPolyLane
from highway_env.road.partitioned_road import PartitionedRoadNetwork as StockNetwork
from highway_env.road.road import Road, RoadNetwork
from highway_env.vehicle.kinematics import Vehicle

from highway_nav import LaneLidarObservation, PartitionedRoadNetwork, PolyLane, RoadMap
from highway_nav.maps.road_map import MapLane


def scene(network, position, heading=0.0, speed=10.0):
    road = Road(network)
    return SimpleNamespace(road=road, vehicle=Vehicle(road, position, heading, speed))


def bend(lane_class, network):
    angles = np.linspace(0, 4, 15)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    network.add_lane_bidirectional("a", "b", lane_class(40 * circle, 46 * circle, 34 * circle))
    return network


@pytest.mark.parametrize("cell", [0.5, 5, 30, 1000])
def test_rays_equal_shapely_on_any_grid(cell):
    network, rng = bend(PolyLane, PartitionedRoadNetwork(cell)), np.random.default_rng(0)
    lane = network.lanes_list()[0]
    walls = shapely.MultiLineString([lane.left_boundary_points, lane.right_boundary_points])
    for position, heading in zip(rng.uniform(-90, 90, (40, 2)), rng.uniform(-4, 4, 40), strict=True):
        scan = LaneLidarObservation(scene(network, position, heading), 24, 70, normalize=False).observe()
        angles = heading + np.arange(24) * np.pi / 12
        rays = shapely.linestrings(
            [[position, position + 70 * np.array([np.cos(a), np.sin(a)])] for a in angles]
        )
        expected = shapely.distance(shapely.Point(position), shapely.intersection(rays, walls))
        assert scan[:, 0] == pytest.approx(np.nan_to_num(expected, nan=70), abs=2e-3)


@pytest.mark.parametrize("normalize", [True, False])
def test_space_and_layout_equal_highway_envs(normalize):
    options = {"type": "LaneLidarObservation", "cells": 12, "maximum_range": 40, "normalize": normalize}
    ours = LaneLidarObservation(scene(bend(PolyLane, PartitionedRoadNetwork()), (30, 28), 2.0), **options)
    theirs = stock.LaneLidarObservation(
        scene(bend(StockPolyLane, StockNetwork(500)), (30, 28), 2.0), **options
    )
    assert ours.space() == theirs.space()
    assert ours.observe().dtype == np.float32
    assert ours.observe() == pytest.approx(theirs.observe(), abs=1e-4)


def test_sees_lane_borders_or_curbs_of_a_stock_network():
    env = scene(RoadNetwork.straight_road_network(3), (100, 4.5))
    assert LaneLidarObservation(env, 4, 60, False).observe()[:, 0] == pytest.approx([60, 1.5, 60, 2.5])
    assert LaneLidarObservation(env, 4, 60, False, "curbs").observe()[:, 0] == pytest.approx(
        [60, 5.5, 60, 6.5]
    )


def test_sees_arcs_and_follows_a_new_road():
    env = scene(RoadNetwork.straight_road_network(1), (30, 0))
    lidar = LaneLidarObservation(env, 2, 60, normalize=False)
    assert lidar.observe()[:, 0] == pytest.approx([60, 60])
    env.road.network = RoadNetwork()
    env.road.network.add_lane("a", "b", CircularLane((0, 0), 30.5, -1, 1))
    assert lidar.observe()[:, 0] == pytest.approx([2.5, 1.5], abs=0.02)


def test_on_a_maps_network_sees_the_curbs_of_its_own_level():
    #      | |    a bridge, 6 m up
    # =====| |=====
    lanes = [
        MapLane("low", np.array([(-50, 0), (50, 0)])),
        MapLane("high", np.array([(0, -50), (0, 50)]), heights=[6, 6]),
    ]
    curbs = [[(-50, 7), (50, 7)], [(-50, -3), (50, -3)], [(4, -50), (4, 50)], [(-5, -50), (-5, 50)]]
    network = RoadMap.from_lanes(lanes, curbs=curbs, curb_heights=[0, 0, 6, 6]).to_network()
    for heading, expected in [(0, [30, 7, 30, 3]), (np.pi / 2, [30, 5, 30, 4])]:
        scan = LaneLidarObservation(scene(network, (0, 0), heading), 4, 30, normalize=False).observe()
        assert scan[:, 0] == pytest.approx(expected)


class LidarRacetrack(RacetrackEnv):
    def define_spaces(self):
        super().define_spaces()
        self.observation_type = LaneLidarObservation(self, maximum_range=5, walls="curbs")
        self.observation_space = self.observation_type.space()


def test_plugs_into_a_stock_environment_that_still_copies_and_renders():
    env = LidarRacetrack({"observation": {"type": "Kinematics"}}, render_mode="rgb_array")
    env.reset(seed=0)
    observation = env.step([0.0])[0]
    assert observation in env.observation_space  # The car is faster than the range.
    assert observation[:, 0].min() < 1
    for twin in copy.deepcopy(env), pickle.loads(pickle.dumps(env)):
        assert (twin.observation_type.observe() == observation).all()
    assert env.render().ndim == 3


@pytest.mark.parametrize("options", [{"cells": 0}, {"maximum_range": np.inf}, {"walls": "curb"}, {"cell": 4}])
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        LaneLidarObservation(None, **options)
