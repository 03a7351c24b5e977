"""highway-env's own vehicles and viewer on our networks."""

import runpy
from pathlib import Path

import numpy as np
import pygame
import pytest
import shapely
from highway_env.road.graphics import RoadGraphics, WorldSurface
from highway_env.road.regulation import RegulatedRoad
from highway_env.road.road import Road
from highway_env.vehicle.behavior import IDMVehicle
from highway_env.vehicle.controller import MDPVehicle
from highway_env.vehicle.kinematics import Vehicle

from highway_nav import generate_map
from highway_nav.maps.networks import lane_indices


def drive(car, steps, until=lambda: False):
    """The car's path, and the roads that it followed."""
    car.road.vehicles.append(car)
    path, roads = [car.position.copy()], [car.target_lane_index[:2]]
    while len(path) < steps and not until():
        car.road.act()
        car.road.step(0.1)
        path.append(car.position.copy())
        if car.target_lane_index[:2] != roads[-1]:
            roads.append(car.target_lane_index[:2])
    return shapely.LineString(path), roads


def car_on(network, rng):
    car = IDMVehicle.make_on_lane(Road(network, np_random=rng), network.random_lane_index(rng), 3.0)
    car.target_speed = 30  # The speed limit decides.
    return car


@pytest.mark.parametrize("seed", range(8))
def test_a_stock_car_follows_its_planned_route_through_a_town(seed):
    road_map, rng = generate_map(seed=seed, target_num_endpoints=20), np.random.default_rng(seed)
    network = road_map.to_network()
    car = car_on(network, rng)
    goal = max(network.graph, key=lambda node: len(network.shortest_path(car.lane_index[1], node)))
    planned = [index[:2] for index in car.plan_route_to(goal).route]
    path, roads = drive(car, 4000, lambda: car.target_lane_index[0] == goal)
    assert len(planned) > 5
    assert roads[:-1] == planned
    assert path.distance(shapely.multilinestrings(road_map.curbs)) > car.WIDTH / 2


def test_a_stock_car_without_a_route_roams_on_the_road():
    road_map = generate_map(seed=9, target_num_endpoints=20)
    path, roads = drive(car_on(road_map.to_network(), np.random.default_rng(0)), 2000)
    assert len(set(roads)) > 10
    assert path.distance(shapely.multilinestrings(road_map.curbs)) > IDMVehicle.WIDTH / 2


def test_a_car_under_meta_actions_and_road_rules_follows_its_route_as_predicted():
    road_map, rng = generate_map(seed=0, target_num_endpoints=20), np.random.default_rng(0)
    network = road_map.to_network()
    road = RegulatedRoad(network, np_random=rng)
    start = max(network.lanes_dict(), key=lambda index: index[2])
    goal = max(network.graph, key=lambda node: len(network.shortest_path(start[1], node)))
    lane = network.get_lane(start)
    car = MDPVehicle(road, lane.position(3, 0), lane.heading_at(3), 8, target_speeds=[4, 8]).plan_route_to(
        goal
    )
    predicted, _ = car.predict_trajectory_constant_speed(np.arange(40.0))
    road.vehicles.append(Vehicle(road, [1e4, 1e4]))  # Road rules need a pair.
    path, _ = drive(car, 420)
    assert shapely.distance(path, shapely.points(predicted)).max() < 2 * lane.width
    assert path.distance(shapely.multilinestrings(road_map.curbs)) > car.WIDTH / 2


def test_lanes_keep_their_centrelines_and_run_left_to_right():
    road_map = generate_map(seed=1, target_num_endpoints=40)
    network, indices = road_map.to_network(), lane_indices(road_map)
    assert sorted(indices) == sorted(network.lanes_dict())
    for lane, (start, end, rank) in zip(road_map.lanes, indices, strict=True):
        assert np.array_equal(network.get_lane((start, end, rank)).points, lane.points)
        assert all(indices[successor][0] == end for successor in lane.successors)
        if rank and not lane.connector:
            left = network.get_lane((start, end, rank - 1))
            assert left.local_coordinates(lane.points[0])[1] == pytest.approx(lane.width, abs=0.3)


def test_the_stock_viewer_draws_a_town():
    network = generate_map(seed=1, target_num_endpoints=10).to_network()
    surface = WorldSurface((300, 300), 0, pygame.Surface((300, 300)))
    surface.move_display_window_to(network.lanes_list()[0].position(5, 0))
    RoadGraphics.display(Road(network), surface)
    assert (pygame.surfarray.array3d(surface) == 255).all(axis=2).sum() > 500


def test_the_example_environment_drives_on_generated_corridors():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_environment.py"))
    assert example["main"]() > 50
